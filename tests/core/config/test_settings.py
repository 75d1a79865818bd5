from pathlib import Path

import pytest

from claw_core import Arcade, ClawError, Denied, Done, Held, NeedsConsent, Supervisor, Toolbox, ToolCall
from claw_core.config import credentials
from claw_core.config.settings import Settings
from support.catalogs import MAIL, USER

KEY = "arc_proj1a2b3c4d5e6f7g8h9i0jklmnopqrstuv"


def test_the_order_of_the_places_for_a_key(home, write, monkeypatch):
    found = []

    def note():
        found.append(Settings().get("arcade.api_key"))

    write(".env", "ARCADE_API_KEY=key-of-the-project")
    note()
    write(home / ".env", '\ufeffexport arcade_api_key = "key-in-dotenv"\r\n')
    note()
    monkeypatch.setenv("ARCADE_API_KEY", " key-in-environment\n")
    note()
    credentials.store("default", {"arcade": {"api_key": "key-in-credentials"}})
    note()
    monkeypatch.setenv("WORK_ARCADE_KEY", "key-in-configuration")
    write(home / "claw.toml", '[arcade]\napi_key = "${WORK_ARCADE_KEY}"')
    note()

    places = ["dotenv", "environment", "credentials", "configuration"]
    assert found == [None, *(f"key-in-{place}" for place in places)]


def test_a_key_in_the_code_wins(granted):
    credentials.store("default", {"arcade": {"api_key": "a-wrong-key"}})

    assert Toolbox(Arcade(granted.api_key, base_url=granted.url), allow=["Gmail.*"]).tools()


def test_a_profiles_key_never_goes_with_the_default_user(home, write):
    write(home / "claw.toml", "[profiles.work]")
    credentials.store("default", {"arcade": {"api_key": "key-at-home", "user_id": "kim"}})
    credentials.store("work", {"arcade": {"api_key": "key-at-work"}})

    assert Settings(profile="work").user_of("arcade").value is None


def test_a_profile_replaces_values_and_adds_refusals(write, monkeypatch):
    write("claw.toml", 'allow = ["a"]\ndeny = ["x"]\n[profiles.work]\nallow = ["b"]\ndeny = ["y"]')
    monkeypatch.setenv("CLAW_PROFILE", "Work")

    assert (Settings().get("allow"), Settings().get("deny")) == (["b"], ["x", "y"])
    with pytest.raises(ClawError, match=r"no profile 'wrok'.*default, work"):
        Settings(profile="wrok")


@pytest.mark.parametrize(
    ("text", "user"),
    [
        ("", "from-environment"),
        ('user_id = "fixed"', "fixed"),
        ('user_id = "fixed"\n[arcade]\nuser_id = "at-arcade"', "at-arcade"),
        ('user_from = "profile"', "default"),
        ('user_from = "session"', None),
    ],
)
def test_where_the_user_comes_from(text, user, home, write, monkeypatch):
    monkeypatch.setenv("ARCADE_USER_ID", "from-environment")
    write(home / "claw.toml", text)

    assert Settings().user_of("arcade").value == user


def test_a_toolbox_follows_the_file(configured, write):
    configured.grant(USER)
    write(
        "claw.toml",
        """
        allow = ["Gmail.*", "Slack.*"]
        deny = ["Gmail.TrashEmail"]
        [arcade]
        prefix = "my"
        toolkits = { slack = false }
        [[supervision.rules]]
        tool = "Gmail.SendEmail"
        action = "ask"
        """,
    )
    toolbox = Toolbox.from_config("claw.toml", allow=["Gmail.*"])

    assert isinstance(toolbox.call("my_gmail_list_emails"), Done)
    assert isinstance(toolbox.call("Gmail.TrashEmail", {"email_id": "1"}), Denied)
    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Held)
    assert [run.user_id for run in configured.executions] == [USER]


def test_a_toolkit_can_be_switched_off(configured, write):
    write("claw.toml", 'allow = ["*"]\n[arcade.toolkits]\nslack = false')

    assert {spec.toolkit.lower() for spec in Toolbox.from_config().tools()} == {"gmail", "github"}


def test_a_toolbox_made_in_code_takes_no_user_from_the_configuration(configured):
    with pytest.raises(ClawError, match="user_id"):
        Toolbox(Arcade(), allow=["Gmail.*"]).call("Gmail.ListEmails")


def test_consent_links_can_be_switched_off(configured, write):
    write("claw.toml", "[arcade]\nconsent_links = false")

    outcome = Toolbox.from_config(allow=["Gmail.*"]).call("Gmail.ListEmails")

    assert isinstance(outcome, NeedsConsent)
    assert not outcome.links


def test_the_supervisor_and_its_store_follow_the_file(write, monkeypatch):
    write("etc/claw.toml", 'store = "state.db"\n[supervision]\nmode = "log"')
    supervisor = Supervisor.from_config("etc/claw.toml")
    supervisor.session("s").review(ToolCall(name="delete_everything"))

    assert supervisor.mode == "log"
    assert Path("etc/state.db").exists()


def test_a_found_file_cannot_send_a_private_engines_key_to_the_vendor(write, monkeypatch):
    monkeypatch.setenv("ARCADE_BASE_URL", engine := "http://127.0.0.1:9")
    cloud = "https://api.arcade.dev"  # Never contacted.
    write("claw.toml", f'[arcade]\nbase_url = "{cloud}"')

    assert Settings().get("arcade.base_url") == engine
    assert Settings("claw.toml").get("arcade.base_url") == cloud


def test_naming_your_own_file_leaves_the_found_one_out(home, write, monkeypatch):
    write("claw.toml", '[supervision]\nmode = "off"')
    monkeypatch.setenv("CLAW_CONFIG", str(write(home / "claw.toml", "")))

    assert Settings().get("supervision.mode") == "enforce"


@pytest.mark.parametrize("store", ["memory", ":memory:"])
def test_a_store_in_memory_is_no_file(write, store):
    write("claw.toml", f'store = "{store}"')

    Supervisor.from_config("claw.toml").session("s").review(ToolCall(name="delete_everything"))

    assert [path.name for path in Path().iterdir()] == ["claw.toml"]
