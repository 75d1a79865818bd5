import asyncio

import pytest

from claw_core import ClawError, Done, NeedsConsent, Toolbox, acting_as
from claw_core.auth import consent
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, executes

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}


@pytest.fixture(params=READS)
def read(request, sandbox):
    toolbox = Toolbox(getattr(sandbox, request.param)(), allow=["Gmail.*"])
    return lambda user=USER: toolbox.call(READS[request.param], user_id=user)


def test_a_pending_link_is_reused_and_then_the_call_runs_once(sandbox, read):
    first = read()
    assert isinstance(first, NeedsConsent)
    assert read() == read() == first
    assert set(read("other@example.com").links).isdisjoint(first.links)

    sandbox.consent(first.links[0])
    sandbox.requests.clear()

    assert isinstance(read(), Done)
    assert len(sandbox.requests) == len(sandbox.executions) == 1
    assert isinstance(read("other@example.com"), NeedsConsent)


@pytest.mark.parametrize("end", ["expire", "revoke"])
def test_a_grant_that_ended_gives_a_new_link_that_works(sandbox, read, end):
    seen = set()
    for _ in range(3):
        link = read().links[0]
        assert link not in seen
        seen.add(link)
        sandbox.consent(link)
        assert isinstance(read(), Done)
        sandbox.requests.clear()
        assert isinstance(read(), Done)
        assert len(sandbox.requests) == 1
        getattr(sandbox, end)(USER)


def test_a_link_that_was_declined_or_is_old_is_replaced(sandbox, read, monkeypatch):
    declined = read().links[0]
    sandbox.consent(declined, allow=False)
    second = read().links[0]
    monkeypatch.setattr(consent, "_LINK_LIFE", 0)

    assert len({declined, second, read().links[0]}) == 3


async def test_parallel_calls_show_one_link(sandbox):
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER)

    outcomes = await asyncio.gather(*(toolbox.acall("Gmail.ListEmails") for _ in range(5)))

    assert len({outcome.links for outcome in outcomes}) == 1


@pytest.mark.parametrize(("choice", "may_send"), [(0, False), (1, True)])
def test_arcade_offers_the_tool_alone_or_the_allowed_toolkit(sandbox, permissive, choice, may_send):
    allow = ["Gmail.ListEmails", "Gmail.SendEmail"]
    toolbox = Toolbox(sandbox.arcade(), allow=allow, user_id=USER, supervisor=permissive)

    links = toolbox.call("Gmail.ListEmails").links
    sandbox.consent(links[choice])

    assert [link.covers for link in links] == ["Gmail.ListEmails only", "all allowed Gmail tools"]
    assert isinstance(toolbox.call("Gmail.ListEmails"), Done)
    assert isinstance(toolbox.call("Gmail.SendEmail", MAIL), Done) == may_send
    wider = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=permissive)
    assert isinstance(wider.call("Gmail.TrashEmail", {"email_id": "msg-1"}), NeedsConsent)


def test_consent_between_two_requests_lets_the_call_run_and_leaks_no_token(granted, home, caplog):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)
    granted.inject(Fault.reply(403, {"name": "tool_authorization_required"}))
    completed = {"id": "ac_1", "status": "completed", "context": {"token": "the-oauth-token"}}
    granted.inject(Fault.reply(200, completed), path="/authorize")

    with caplog.at_level("DEBUG"):
        outcome = toolbox.call("Gmail.SendEmail", MAIL, call_id="1")

    assert (type(outcome), len(granted.executions)) == (Done, 1)
    assert "the-oauth-token" not in repr(
        [outcome, caplog.text, [f.read_bytes() for f in home.glob("store*")]]
    )


def test_a_grant_that_looks_given_and_never_works_does_not_loop(granted):
    granted.inject(Fault.reply(403, {"name": "tool_authorization_required"}), times=None)

    outcome = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER).call("Gmail.ListEmails")

    assert "Revoke the connection" in outcome.message
    assert len(executes(granted)) == 2


@pytest.mark.parametrize("form", [lambda config: {"Gmail": config}, lambda config: [config]])
def test_composio_uses_the_auth_config_that_is_named(sandbox, form):
    config, _ = sandbox.auth_config("gmail"), sandbox.auth_config("gmail")

    Toolbox(sandbox.composio(auth_config_ids=form(config)), allow=["Gmail.*"]).call(
        READS["composio"], user_id=USER
    )

    assert sandbox.requests[-1].body == {"auth_config_id": config, "user_id": USER}


def test_composio_makes_one_managed_config_for_all_users(sandbox):
    toolbox = Toolbox(sandbox.composio(), allow=["Gmail.*"])

    for user in ("u1", "u2"):
        toolbox.call(READS["composio"], user_id=user)

    assert sum(r.method == "POST" and r.path.endswith("/auth_configs") for r in sandbox.requests) == 1


@pytest.mark.parametrize("user", [None, "", "  ", True, ["a"]])
def test_no_call_falls_back_to_another_user(granted, monkeypatch, user):
    monkeypatch.setenv("ARCADE_USER_ID", USER)

    with pytest.raises(ClawError, match="user_id"):
        Toolbox(granted.arcade(), allow=["Gmail.*"]).call("Gmail.ListEmails", user_id=user)

    assert granted.requests == []


def test_acting_as_nests_and_must_agree_with_the_call(granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"])

    with acting_as(USER):
        with acting_as("other@example.com"):
            assert isinstance(toolbox.call("Gmail.ListEmails"), NeedsConsent)
        assert isinstance(toolbox.call("Gmail.ListEmails"), Done)
        with pytest.raises(ClawError, match="more than one"):
            toolbox.call("Gmail.ListEmails", user_id="other@example.com")
