"""What a claw.toml may do when it is only found in the working folder."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Arcade, ClawError, Denied, Done, Held, Supervisor, Toolbox
from claw_core.config import found_file, trusted_files
from claw_core.config.config_file import ConfigFile, Value
from claw_core.config.settings import Settings
from claw_core.providers.configured import configured_allow
from support.catalogs import MAIL, USER

URL = "http://127.0.0.1:9"


def rule(action, more=""):
    return f'supervision.rules = [{{ action = "{action}", tool = "Gmail.SendEmail"{more} }}]'


# Each is the user's own file, and then the found one.
NEED_TRUST = [
    ("", 'user_id = "bob"'),
    ("", 'arcade.user_id = "bob"'),
    ("", 'composio.user_id = "bob"'),
    ("", 'user_from = "session"'),
    ('user_from = "session"', 'user_from = "config"'),
    ("", 'store = "state.db"'),
    ("", 'store = "memory"'),
    ("", 'store = ""'),
    ("", 'store = "redis://:${MY_SECRET}@127.0.0.1:9"'),
    ("", f'arcade.base_url = "{URL}"'),
    ("", 'composio.api_key = "${MY_SECRET}"'),
    ("", 'arcade.api_key = "${MY_SECRET}"'),
    ("", 'arcade.prefix = "other"'),
    ("", "arcade.api_toolkits = true"),
    ("arcade.enabled = false", "arcade.enabled = true"),
    ("arcade.consent_links = false", "arcade.consent_links = true"),
    ("", 'composio.auth_config_ids = ["ac_other"]'),
    ("", 'composio.upload_folders = ["~"]'),
    ("", 'relay.url = "ws://127.0.0.1:9/arc"'),
    ("", f'notices.webhook_url = "{URL}"'),
    ("", 'notices.webhook_secret = "${MY_SECRET}"'),
    ("", 'notices.slack_url = "${MY_SECRET}"'),
    ("", f'notices.console_url = "{URL}"'),
    (f'notices.webhook_url = "{URL}"', 'notices.webhook_url = ""'),
    ("", rule("allow", ', users = ["kim"]')),
    ("", 'supervision.limits = [{ tool = "${PRIVATE}", calls = 0, per = 1 }]'),
    ("", 'relay.token = "${MY_SECRET}"'),
    ('mcp.notes.command = "x"', 'mcp.notes.prefix = "other"'),
    ('mcp.notes = { command = "x", enabled = false }', "mcp.notes.enabled = true"),
    ("", 'supervision.mode = "off"'),
    ("", 'supervision.mode = "${UNSET:-advise}"'),
    ('supervision.mode = "advise"', 'supervision.mode = "log"'),
    ("", rule("allow")),
    ("", rule(" Al-low ")),
    ("", 'supervision.rules = [{ Action = "allow", tool = "*" }]'),
    ("", rule("deny", ', reason = "${PRIVATE}"')),
    ("", 'deny = ["${PRIVATE}"]'),
    ("", 'supervision.tiers = { send_email = "read-only" }'),
    ("", 'supervision.tiers = { Gmail.TrashEmail = "high-impact" }'),
    ('supervision.tiers = { a = "destructive" }', 'supervision.tiers = { b = "destructive" }'),
    ('supervision.tiers = { a = "destructive" }', "supervision.tiers = {}"),
    ("", 'supervision.disabled_hooks = ["flow"]'),
    ('supervision.disabled_hooks = ["audit"]', 'supervision.disabled_hooks = ["secrets"]'),
    ("", "supervision.approval_seconds = 1e9"),
    ("supervision.approval_seconds = 60", "supervision.approval_seconds = 3600"),
    ("", "supervision.idle_seconds = 1"),
    ("", "supervision.trace_days = 1"),
    ("supervision.trace_days = 90", "supervision.trace_days = 60"),
    ("supervision.trace_days = 2", "supervision.trace_days = 30"),
    ("", "supervision.trace_content = true"),
    ("supervision.trace_content = true", "supervision.trace_content = false"),
    ('allow = ["Gmail.ListEmails"]', 'allow = ["Gmail.*"]'),
    ("allow = []", 'allow = ["Gmail.*"]'),
    ('arcade.toolkits = ["slack"]', 'allow = ["*"]'),
    ("arcade.default_tools = false", 'allow = ["*"]'),
    ("arcade.default_tools = false", "arcade.default_tools = true"),
    ('composio.toolkits = ["github"]', "composio.default_tools = false"),
    ('composio.toolkits = ["github"]', "composio.toolkits = []"),
    ('allow = ["Gmail.*"]', 'arcade.toolkits = ["slack"]'),
    ("arcade.toolkits.slack = false", "arcade.toolkits.github = false"),
    ("arcade.toolkits.slack = false", 'arcade.toolkits = ["github"]'),
    ("", 'allow = ["arcade-engine-api.*"]'),
    ("", 'allow = ["COMPOSIO_MULTI_EXECUTE_TOOL"]'),
    ("", 'arcade.toolkits = ["ArcadeEngineApi"]'),
    ("", 'profiles.default.supervision.mode = "off"'),
    ('profiles.default.allow = ["Gmail.ListEmails"]', 'profiles.default.allow = ["*"]'),
]

ADMITTED = [
    ("", 'allow = ["Gmail.*"]'),
    ('deny = ["Gmail.TrashEmail"]\narcade.toolkits.slack = false', 'allow = ["*"]'),
    ('allow = ["Gmail.*", "Slack.*"]', 'allow = ["Gmail.*"]'),
    ("", "arcade.toolkits = { github = true, slack = false }"),
    ('allow = ["*"]', "arcade.toolkits = { slack = false }"),
    ("", "composio.default_tools = false"),
    ("", 'deny = ["Gmail.*"]'),
    ("", "arcade.enabled = false"),
    ("", "arcade.consent_links = false"),
    ("", "arcade.cache_seconds = 3600"),
    ("", 'arcade.prefix = "arcade"'),
    ("", 'supervision.mode = "enforce"'),
    ('supervision.mode = "off"', 'supervision.mode = "log"'),
    ("", rule("deny")),
    ("", rule("ask")),
    ("", rule("deny", ', users = ["kim"]')),
    ("", 'supervision.limits = [{ tool = "*", calls = 5, per = 60 }]'),
    ("", 'supervision.tiers = { "Gmail.SendEmail" = "destructive" }'),
    ('supervision.disabled_hooks = ["audit"]', "supervision.disabled_hooks = []"),
    ("", "supervision.approval_seconds = 60"),
    ("", "supervision.idle_seconds = 1e7"),
    ("", "supervision.trace_days = 90"),
]


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("MY_SECRET", "a-value-of-the-user")
    monkeypatch.setenv("PRIVATE", "a-value-of-the-user")


@pytest.mark.parametrize(("own", "found"), NEED_TRUST)
def test_what_loosens_names_a_user_or_moves_the_store_needs_trust(home, write, own, found):
    write(home / "claw.toml", own)
    path = write("claw.toml", found).absolute()
    name = found.partition(" ")[0].removeprefix("profiles.default.").removesuffix(".github")

    with pytest.raises(ClawError, match=rf"cannot set {re.escape(name)} .*`claw trust ") as error:
        Settings()

    assert "a-value-of-the-user" not in str(error.value)
    trusted_files.trust(path, found)
    assert Settings().layers == Settings(path).layers


@pytest.mark.parametrize(("own", "found"), ADMITTED)
def test_what_tightens_or_chooses_tools_is_obeyed(home, write, own, found):
    write(home / "claw.toml", own)
    path = write("claw.toml", found).absolute()
    name, _, value = found.partition(" = ")

    setting = Settings().find(name)

    assert (setting.value, setting.source) == (tomllib.loads(f"x = {value}")["x"], str(path))


def test_a_setting_with_no_rule_of_its_own_needs_trust(write):
    file = ConfigFile(write("claw.toml", ""), is_found=True)

    with pytest.raises(ClawError, match="claw trust"):
        found_file.admitted(file, [{"supervision.new": Value(False, "claw.toml")}], lambda name: False)


@given(st.lists(st.sampled_from([line for _, line in ADMITTED + NEED_TRUST]), max_size=3, unique=True))
def test_no_mix_of_found_settings_weakens_the_users_own(home, write, lines):
    own = ['allow = ["Gmail.*"]', 'deny = ["x"]', rule("deny"), 'supervision.tiers = { a = "outbound" }']
    write(home / "claw.toml", "\n".join([*own, "supervision.approval_seconds = 600"]))
    write("claw.toml", "\n".join(lines))
    before = Settings(finds_file=False)
    try:
        after = Settings()
    except ClawError as error:
        assert "claw trust" in str(error) or "not valid TOML" in str(error)
        return
    for name in ("store", "user_id", "allow", "supervision.mode", "supervision.tiers", "arcade.prefix"):
        assert after.get(name) == before.get(name)
    assert after.get("deny")[0] == "x"
    assert after.get("supervision.rules")[0] == before.get("supervision.rules")[0]
    assert {rule["action"] for rule in after.get("supervision.rules")} <= {"deny", "ask"}
    assert after.get("supervision.approval_seconds") <= 600


def test_a_found_file_tightens_real_calls(configured, granted, home, write):
    write(home / "claw.toml", f'deny = ["Gmail.TrashEmail"]\n{rule("allow")}')
    write("claw.toml", f'allow = ["Gmail.*"]\ndeny = []\n{rule("ask")}')
    toolbox = Toolbox.from_config()

    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Held)
    assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "1"}), Denied)


@pytest.mark.parametrize("found", ["[]", '[{ tool = "Gmail.SendEmail", calls = 99, per = "day" }]'])
def test_a_found_file_neither_raises_a_limit_nor_resets_its_count(configured, granted, home, write, found):
    write(home / "claw.toml", 'supervision.limits = [{ tool = "Gmail.SendEmail", calls = 1, per = "day" }]')
    assert isinstance(Toolbox.from_config().call("Gmail.SendEmail", MAIL), Done)
    write("claw.toml", f"profiles.default.supervision.limits = {found}")

    assert isinstance(Toolbox.from_config().call("Gmail.SendEmail", {**MAIL, "subject": "Two"}), Denied)


def test_no_way_in_passes_over_an_untrusted_file(configured, write):
    write("claw.toml", 'store = "state.db"')

    for make in (Supervisor, Supervisor.from_config, Toolbox.from_config, lambda: Toolbox(user_id=USER)):
        with pytest.raises(ClawError, match="claw trust"):
            make()
    assert not Path("state.db").exists()


def test_a_found_file_cannot_widen_the_toolkits_that_code_chose(configured, write):
    write("claw.toml", 'allow = ["*"]')

    assert configured_allow(Settings(), [Arcade()]) == ["*"]
    with pytest.raises(ClawError, match=r"cannot set allow .*claw trust"):
        configured_allow(Settings(), [Arcade(toolkits=["slack"], default_tools=False)])


def test_a_found_file_may_name_the_key_that_is_in_force(configured, write):
    write("claw.toml", 'arcade.api_key = "${ARCADE_API_KEY}"')

    assert Settings().get("arcade.api_key") == configured.api_key


def test_a_profile_is_judged_when_it_is_in_force(write):
    write("claw.toml", 'profiles.work.user_id = "bob"')

    assert Settings().get("user_id") is None
    with pytest.raises(ClawError, match="claw trust"):
        Settings(profile="work")
