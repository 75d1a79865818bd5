import pytest

from claw_core import ClawError, Done, NeedsConsent, Toolbox
from claw_core.providers import problem
from claw_core.testing import Fault
from support.catalogs import USER

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}


@pytest.fixture(params=READS)
def vendor(request):
    return request.param


@pytest.fixture
def toolbox(sandbox, vendor):
    return Toolbox(getattr(sandbox, vendor)(), allow=["*"])


def test_login_status_and_revoke(sandbox, toolbox, vendor):
    auth, read = toolbox.auth, READS[vendor]
    assert not auth.status(read, user_id=USER).has_consent

    login = auth.login_toolkit("GMail", user_id=USER)
    assert auth.wait(login, 0).state == "pending"
    sandbox.consent(login.link.url)
    assert auth.wait(login, 5).state == "granted"
    assert auth.login(read, user_id=USER).link is None
    assert isinstance(toolbox.call(read, user_id=USER), Done)

    [connection] = auth.connections(user_id=USER)
    assert (connection.status, [kit.lower() for kit in connection.toolkits]) == ("active", ["gmail"])
    assert auth.revoke(connection.id, user_id=USER) is (vendor == "composio")
    assert isinstance(toolbox.call(read, user_id=USER), NeedsConsent)


@pytest.mark.parametrize("ending", ["declined", "expired"])
async def test_waiting_stops_when_the_link_has_ended(sandbox, toolbox, vendor, ending):
    login = await toolbox.auth.alogin(READS[vendor], user_id=USER)
    sandbox.consent(login.link.url, allow=False) if ending == "declined" else sandbox.expire(USER)

    assert (await toolbox.auth.await_login(login, 60)).state == "ended"
    assert (await toolbox.auth.alogin(READS[vendor], user_id=USER)).link.url != login.link.url


def test_one_user_cannot_see_or_revoke_anothers_connection(granted, toolbox, vendor):
    connection = toolbox.auth.connections(user_id=USER)[0]

    assert toolbox.auth.connections(user_id="other") == []
    for action in (toolbox.auth.revoke, toolbox.auth.use):
        with pytest.raises(ClawError, match="no connection"):
            action(connection.id, user_id="other")
    assert connection in toolbox.auth.connections(user_id=USER)


def test_a_user_picks_one_of_two_accounts(sandbox):
    toolbox = Toolbox(sandbox.composio(), allow=["*"], user_id=USER)
    for another in (False, True):
        sandbox.consent(toolbox.auth.login_toolkit("gmail", another=another).link.url)

    for connection in toolbox.auth.connections():
        toolbox.auth.use(connection.id)
        toolbox.call("GMAIL_FETCH_EMAILS")
        assert sandbox.requests[-1].body["connected_account_id"] == connection.id
    assert [connection.is_chosen for connection in toolbox.auth.connections()] == [False, True]


@pytest.fixture
def connected(sandbox, monkeypatch):
    monkeypatch.setattr(problem, "_FIRST_WAIT", 0)
    sandbox.grant(USER, "gmail")
    return Toolbox(sandbox.composio(), allow=["Gmail.*"], user_id=USER).auth


@pytest.mark.parametrize("tokens", [["access_token"], [], None])
def test_a_grant_whose_refresh_token_may_live_is_not_called_revoked(sandbox, connected, tokens):
    sandbox.inject(Fault.reply(200, {"revoked_tokens": tokens}), "/revoke")

    assert connected.revoke(connected.connections()[0].id) is False
    assert connected.connections() == []


def test_an_account_that_was_revoked_at_its_service_is_deleted(sandbox, connected):
    sandbox.revoke(USER)

    assert connected.revoke(connected.connections()[0].id) is False
    assert connected.connections() == []


@pytest.mark.parametrize("fault", [Fault.reset(), Fault.reply(429), Fault.reply(503)], ids=range(3))
def test_an_account_stays_until_revoking_it_has_been_tried(sandbox, connected, fault):
    sandbox.inject(fault, "/revoke", times=4)

    with pytest.raises(ClawError):
        connected.revoke(connected.connections()[0].id)

    assert connected.revoke(connected.connections()[0].id) is True
