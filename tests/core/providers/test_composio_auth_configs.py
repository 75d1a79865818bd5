import httpx
import pytest

from claw_core import Done, Failed, NeedsConsent, Toolbox
from claw_core.testing import Fault, cassette
from support.catalogs import USER

READ = "GMAIL_FETCH_EMAILS"


@pytest.fixture
def toolbox(sandbox):
    return Toolbox(sandbox.composio(), allow=["Gmail.*"])


def made(sandbox):
    posts = [r for r in sandbox.requests if r.method == "POST" and r.path.endswith("/auth_configs")]
    return [request.body["auth_config"] for request in posts]


def config_used(sandbox, toolbox, user=USER):
    assert isinstance(toolbox.call(READ, user_id=user), NeedsConsent)
    return sandbox.requests[-1].body["auth_config_id"]


@pytest.mark.parametrize("scheme", ["API_KEY", "BEARER_TOKEN", "BASIC"])
def test_a_toolkit_that_takes_a_key_gets_one_config_for_all_users(sandbox, toolbox, scheme):
    sandbox.auth_scheme("gmail", scheme)

    for user in ("u1", "u2"):
        sandbox.consent(toolbox.call(READ, user_id=user).links[0])
        assert isinstance(toolbox.call(READ, user_id=user), Done)

    assert made(sandbox)[1:] == [{"type": "use_custom_auth", "authScheme": scheme, "credentials": {}}]


def test_the_key_goes_to_composio_alone_and_a_bad_one_can_be_replaced(sandbox, toolbox, home):
    sandbox.auth_scheme("gmail", "API_KEY")
    sandbox.verifier_url = "https://app.example.com/verify"  # It covers only OAuth.
    outcomes = []

    for key in ("the-first-key", "the-second-key"):
        outcomes.append(toolbox.call(READ, user_id=USER))
        form = {"answer": "allow", "generic_api_key": key}
        httpx.post(outcomes[-1].links[0], data=form, trust_env=False, verify=False).raise_for_status()
        outcomes.append(toolbox.call(READ, user_id=USER))
        sandbox.revoke(USER)

    assert [type(outcome) for outcome in outcomes] == [NeedsConsent, Done] * 2
    assert "first-key" not in repr(
        [outcomes, sandbox.requests, [f.read_bytes() for f in home.glob("store*")]]
    )


def detail(mode, *needed):
    return {
        "mode": mode,
        "fields": {"auth_config_creation": {"required": [{"name": name} for name in needed]}},
    }


def test_a_scheme_is_chosen_that_needs_nothing_of_the_project_whatever_is_advertised(sandbox, toolbox):
    sandbox.auth_scheme("gmail", "BEARER_TOKEN")
    details = [detail("OAUTH2"), detail("API_KEY", "base_url"), detail("BASIC"), detail("bearer_token")]
    advertised = {"composio_managed_auth_schemes": ["OAUTH2"], "auth_config_details": details}
    sandbox.inject(Fault.reply(200, advertised), "/toolkits/gmail")

    assert isinstance(toolbox.call(READ, user_id=USER), NeedsConsent)
    assert made(sandbox)[-1]["authScheme"] == "BEARER_TOKEN"


def test_a_toolkit_that_needs_an_own_app_says_so_and_then_uses_it(sandbox, toolbox):
    sandbox.auth_scheme("gmail", "OAUTH2")

    outcome = toolbox.call(READ, user_id=USER)

    assert isinstance(outcome, Failed)
    assert all(words in outcome.message for words in ("own OAuth app", "auth_config_ids"))
    assert sandbox.auth_config("gmail") == config_used(sandbox, toolbox)


def test_an_outage_does_not_turn_a_toolkit_into_one_that_takes_a_key(sandbox, toolbox):
    sandbox.inject(Fault.reply(200, {"items": []}), "/auth_configs")
    sandbox.inject(Fault.reply(500), "/auth_configs")

    assert isinstance(toolbox.call(READ, user_id=USER), Failed)
    assert len(made(sandbox)) == 1


def test_the_projects_own_enabled_config_comes_before_a_managed_one(sandbox, toolbox):
    disabled = sandbox.auth_config("gmail", enabled=False)
    sandbox.auth_config("slack")
    managed = config_used(sandbox, toolbox, "u1")
    own = sandbox.auth_config("gmail")

    assert managed != disabled
    assert config_used(sandbox, toolbox, "u2") == own
    assert len(made(sandbox)) == 1


def test_the_newest_of_the_projects_own_configs_is_used(sandbox, toolbox):
    def config(id, day, **fields):
        return {"id": id, "toolkit": {"slug": "gmail"}, "created_at": f"2026-01-0{day}", **fields}

    own = sandbox.auth_config("gmail")
    items = [
        config("a", 1),
        config(own, 2),
        config("b", 3, status="DISABLED"),
        config("c", 4, is_composio_managed=True),
    ]
    sandbox.inject(Fault.reply(200, {"items": items}), "/auth_configs")

    assert config_used(sandbox, toolbox) == own


def test_connecting_with_a_key_replays_from_a_cassette(sandbox, toolbox, tmp_path):
    sandbox.auth_scheme("gmail", "API_KEY")
    for _ in ("record", "replay"):
        with cassette(tmp_path / "key.yaml"):
            assert isinstance(toolbox.call(READ, user_id=USER), NeedsConsent)
        sandbox.stop()
