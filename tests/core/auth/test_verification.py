from urllib.parse import parse_qsl, urlsplit

import pytest

from claw_core import ClawError, Done, NeedsConsent, Toolbox, Verification
from claw_core.testing import Fault, Sandbox, cassette
from support.catalogs import USER

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}
ROUTES = {"arcade": "/confirm_user", "composio": "/complete_auth"}
CHAT, SETTINGS = "https://app.example.com/chat", "https://app.example.com/settings"
VICTIM = "victim@example.com"


@pytest.fixture(params=READS)
def vendor(request):
    return request.param


@pytest.fixture
def toolbox(sandbox, vendor):
    sandbox.verifier_url = "https://app.example.com/verify"
    return Toolbox(getattr(sandbox, vendor)(), allow=["Gmail.*"], return_url=CHAT)


def allowed(sandbox, toolbox, **options):
    """The query with which the user's browser reaches the verifier."""
    link = toolbox.auth.login_toolkit("gmail", user_id=USER, **options).link
    return dict(parse_qsl(urlsplit(sandbox.consent(link)).query))


async def test_consent_counts_once_its_own_user_is_confirmed(sandbox, toolbox, vendor):
    query = allowed(sandbox, toolbox, return_url=SETTINGS)
    assert isinstance(toolbox.call(READS[vendor], user_id=USER), NeedsConsent)

    verified = await toolbox.auth.averify(query, user_id=USER)

    assert (verified.state, verified.toolkit.lower(), verified.return_url) == ("granted", "gmail", SETTINGS)
    assert isinstance(toolbox.call(READS[vendor], user_id=USER), Done)
    assert toolbox.auth.verify(query, user_id=USER) == Verification("ended", vendor.title(), None, CHAT)


def test_a_forwarded_link_connects_nobody(sandbox, toolbox, vendor, caplog):
    query = allowed(sandbox, toolbox, return_url=SETTINGS)

    with caplog.at_level("DEBUG"):
        verified = toolbox.auth.verify({**query, "user_id": USER}, user_id=VICTIM)

    assert (verified.state, verified.return_url) == ("wrong_user", CHAT)
    assert toolbox.auth.verify(query, user_id=USER).state == "ended"
    for user in (USER, VICTIM):
        assert isinstance(toolbox.call(READS[vendor], user_id=user), NeedsConsent)
    assert "made for another user" in caplog.text
    assert not any(secret in caplog.text for secret in query.values())


@pytest.mark.parametrize(("next_uri", "expected"), [("https://example.net/", CHAT), (SETTINGS, SETTINGS)])
def test_arcades_next_address_only_picks_among_the_applications_own(sandbox, next_uri, expected):
    auth = Toolbox(sandbox.arcade(), allow=["Gmail.*"], return_url=CHAT).auth
    auth.login_toolkit("gmail", user_id=USER, return_url=SETTINGS)
    sandbox.inject(Fault.reply(200, {"auth_id": "ac_new", "next_uri": next_uri}), "/confirm_user")
    sandbox.inject(Fault.reply(200, {"status": "completed", "context": {"token": "t"}}), "/auth/status")

    verified = auth.verify({"flow_id": "f"}, user_id=USER)

    assert (verified.state, verified.return_url) == ("granted", expected)


def test_arcade_may_name_a_mismatch_in_its_usual_envelope(sandbox):
    sandbox.inject(Fault.reply(400, {"name": "user_mismatch", "message": "No."}), "/confirm_user")

    assert Toolbox(sandbox.arcade()).auth.verify({"flow_id": "f"}, user_id=USER).state == "wrong_user"


def test_a_confirmed_user_is_not_failed_by_a_lost_status(sandbox):
    sandbox.verifier_url = "https://app.example.com/verify"
    toolbox = Toolbox(sandbox.arcade(retries=0), allow=["Gmail.*"])
    query = allowed(sandbox, toolbox, return_url=SETTINGS)
    sandbox.inject(Fault.reset(), "/auth/status")

    assert toolbox.auth.verify(query, user_id=USER) == Verification("pending", "Arcade", "Gmail", SETTINGS)


def test_a_secret_is_sent_once_and_never_quoted(sandbox, toolbox, vendor):
    query = allowed(sandbox, toolbox)
    (secret,) = query.values()
    sandbox.inject(Fault.reply(500, {"message": f"Broke on {secret}."}), ROUTES[vendor])

    with pytest.raises(ClawError, match="Broke on") as raised:
        toolbox.auth.verify(query, user_id=USER)

    assert secret not in str(raised.value)
    assert sum(ROUTES[vendor] in request.path for request in sandbox.requests) == 1


def test_an_answer_that_names_no_consent_is_not_a_success(sandbox, toolbox, vendor):
    query = allowed(sandbox, toolbox)
    sandbox.inject(Fault.reply(200, {}), ROUTES[vendor])

    with pytest.raises(ClawError, match="cannot be read"):
        toolbox.auth.verify(query, user_id=USER)


@pytest.mark.parametrize("secret", ["", "a b", "\ud800", "x" * 2_001], ids=range(4))
def test_what_cannot_be_a_secret_is_not_sent(sandbox, toolbox, secret):
    assert toolbox.auth.verify({"flow_id": secret, "session_uri": secret}, user_id=USER).state == "ended"
    assert sandbox.requests == []


@pytest.mark.parametrize(
    ("query", "user", "cause"),
    [
        ({}, USER, "nothing to verify"),
        ({"session_uri": "s"}, USER, "nothing to verify"),
        ("flow_id=f", USER, "mapping"),
        ({"flow_id": ["f"]}, USER, "must be text"),
        ({"flow_id": "f"}, None, "user_id"),
        ({"flow_id": "f"}, VICTIM, "more than one"),
    ],
)
def test_mistakes_are_named_and_the_toolboxs_user_is_never_assumed(sandbox, query, user, cause):
    with pytest.raises(ClawError, match=cause):
        Toolbox(sandbox.arcade(), user_id=USER).auth.verify(query, user_id=user)
    assert sandbox.requests == []


def test_of_two_projects_the_one_that_made_the_link_is_asked(sandbox, toolbox, vendor):
    query = allowed(sandbox, toolbox)
    with Sandbox() as other:
        both = Toolbox(getattr(other, vendor)(prefix="other"), *toolbox.providers)

        assert both.auth.verify(query, user_id=USER).state == "granted"
        assert other.requests == []


def test_a_cassette_keeps_no_secret_and_replays(sandbox, toolbox, tmp_path):
    query, path = allowed(sandbox, toolbox), tmp_path / "verify.yaml"
    with cassette(path):
        assert toolbox.auth.verify(query, user_id=USER).state == "granted"
    sandbox.stop()

    assert not any(secret in path.read_text(encoding="utf-8") for secret in query.values())
    with cassette(path):
        assert toolbox.auth.verify(dict.fromkeys(query, "another"), user_id=USER).state == "granted"
