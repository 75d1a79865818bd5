import time

import pytest

from claw_core import ClawError, Supervisor, ToolCall
from claw_core.adapter import Run, Turn
from support.stores import store_location


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def supervisor(request):
    with store_location(request.param, request) as location:
        yield Supervisor(store=location, approval_seconds=100)


def ask(supervisor, user_id, name):
    call = ToolCall(id=name, name="delete_account", arguments={"password": f"the secret of {name}"})
    return Turn(Run(user_id=user_id, session_id=name, supervisor=supervisor)).authorize(call).approval_id


def names(listed):
    return "".join(item.session_id for item in listed)


def wait(monkeypatch, seconds):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_approvals_are_listed_by_user_and_state(supervisor):
    ids = {name: ask(supervisor, "bob" if name == "c" else "ann", name) for name in "abcde"}
    supervisor.approve(ids["a"])
    supervisor.reject(ids["d"])

    assert [names(supervisor.pending(user)) for user in (None, "ann", "bob", "eve")] == ["bce", "be", "c", ""]
    assert names(supervisor.list_approvals("ann")) == "abde"
    assert names(supervisor.list_approvals(state="rejected")) == "d"
    assert [approval.arguments["password"] for approval in supervisor.list_approvals(limit=3)] == [
        "[redacted]",
        "the secret of b",
        "the secret of c",
    ]


def test_answering_a_page_makes_the_next_skip_nothing(supervisor):
    for name in "abcde":
        ask(supervisor, "ann", name)
    pages, after = [], None

    while page := supervisor.pending("ann", limit=2, after=after):
        pages.append(names(page))
        after = page[-1].cursor
        supervisor.reject(page[-1].id)

    assert pages == ["ab", "cd", "e"]


def test_approvals_that_have_expired_leave_no_page_short(supervisor, monkeypatch):
    for name in "abc":
        ask(supervisor, "ann", name)
    supervisor.approve(ask(supervisor, "ann", "d"))
    wait(monkeypatch, 101)
    for name in "efg":
        ask(supervisor, "ann", name)

    assert names(supervisor.pending("ann", limit=2)) == "ef"
    assert names(supervisor.list_approvals("ann", state="expired")) == "abcd"


def test_sessions_are_listed_by_user_and_time(supervisor, monkeypatch):
    for name in "abcd":
        supervisor.session(name, "bob" if name == "c" else "ann").message("Hello.")
    wait(monkeypatch, 50)
    supervisor.session("b", "ann").message("Hello again.")

    first = supervisor.sessions("ann", limit=2)

    assert [names(supervisor.sessions()), names(first)] == ["bdca", "bd"]
    assert names(supervisor.sessions("ann", after=first[-1].cursor)) == "a"
    assert names(supervisor.sessions(since=first[0].updated)) == "b"


@pytest.mark.parametrize("option", [{"limit": 0}, {"limit": "2"}, {"after": "ap_1"}, {"state": "open"}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(ClawError, match=f"{next(iter(option))} must be"):
        Supervisor(store="memory").list_approvals(**option)
