"""An approval holds for one call, and its secrets are in the store only while someone needs them."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import ClawError, Denied, Done, Held, Supervisor, ToolCall
from claw_core.adapter import Run, Turn
from support.catalogs import USER
from support.supervision import TRASH, gmail

SECRET = "correct horse battery"
CALL = ToolCall(id="1", name="delete_account", arguments={"password": SECRET})


@pytest.fixture
def turn():
    return Turn(Run(user_id="ada", session_id="s", supervisor=Supervisor()))


@pytest.fixture
def is_on_disk(home):
    return lambda: any(SECRET.encode() in path.read_bytes() for path in home.glob("store*"))


@pytest.mark.parametrize("end", ["approve", "reject", "session", "expiry", "expiry, and a new process"])
def test_the_arguments_are_erased_from_the_files(turn, is_on_disk, monkeypatch, end):
    supervisor, held = turn.supervisor, turn.authorize(CALL)
    assert ([approval.arguments for approval in Supervisor().pending()], is_on_disk()) == (
        [CALL.arguments],
        True,
    )

    if end in ("approve", "reject"):
        getattr(supervisor, end)(held.approval_id)
    elif end == "session":
        supervisor.session("s", "ada").end()
    else:
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 2 * 86_400)
        supervisor.pending() if end == "expiry" else Supervisor().store.get("anything", "else")

    assert (is_on_disk(), supervisor.pending()) == (False, [])


def test_a_persons_own_secret_is_kept_until_the_call_has_run(turn, is_on_disk):
    call = ToolCall(id="1", name="delete_account")
    Supervisor().approve(turn.authorize(call).approval_id, arguments={"password": SECRET})

    permit = turn.authorize(call, revise=dict)
    assert permit.arguments == {"password": SECRET}
    permit.succeeded("Gone.")

    assert not is_on_disk()


def test_a_held_call_waits_under_one_approval_for_its_own_user_and_arguments(granted):
    granted.grant("other")
    toolbox = gmail(granted)
    held = toolbox.call(*TRASH, user_id=USER, call_id="1")

    assert toolbox.call(*TRASH, user_id=USER, call_id="2") == held
    assert [(a.id, a.arguments) for a in Supervisor().pending(user_id=USER)] == [(held.approval_id, TRASH[1])]
    Supervisor().approve(held.approval_id)

    assert isinstance(toolbox.call(*TRASH, user_id="other"), Held)
    assert isinstance(toolbox.call(TRASH[0], {"email_id": "msg-2"}, user_id=USER), Held)
    assert granted.executions == []
    assert isinstance(toolbox.call(*TRASH, user_id=USER, call_id="1"), Done)
    assert isinstance(toolbox.call(*TRASH, user_id=USER, call_id="2"), Held)


def test_racing_calls_spend_an_approval_once(granted):
    toolbox = gmail(granted)
    toolbox.supervisor.approve(toolbox.call(*TRASH, user_id=USER).approval_id)

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda n: toolbox.call(*TRASH, user_id=USER, call_id=str(n)), range(8)))

    assert sum(isinstance(outcome, Held) for outcome in outcomes) == 7
    assert len(granted.executions) == 1


def test_a_rejected_call_stays_rejected(granted):
    toolbox = gmail(granted)
    held = toolbox.call(*TRASH, user_id=USER, call_id="1")
    toolbox.call(*TRASH, user_id=USER, session_id="second")
    toolbox.supervisor.reject(held.approval_id, "Not that one.")

    assert isinstance(toolbox.call(*TRASH, user_id=USER, session_id="second"), Denied)
    for call_id in ("1", "2", None):
        assert toolbox.call(*TRASH, user_id=USER, call_id=call_id) == Denied(
            "A person rejected this call: Not that one."
        )
    with pytest.raises(ClawError, match="rejected"):
        toolbox.supervisor.approve(held.approval_id)
    with pytest.raises(ClawError, match="no approval"):
        toolbox.supervisor.approve("ap_unknown")


def test_an_answered_approval_keeps_no_secret_and_its_call_runs_whole(granted):
    toolbox, arguments = gmail(granted), {"email_id": "password=hunter2hunter2"}
    held = toolbox.call(TRASH[0], arguments, user_id=USER)
    assert toolbox.supervisor.pending()[0].arguments == arguments

    toolbox.supervisor.approve(held.approval_id)
    toolbox.call(TRASH[0], arguments, user_id=USER)

    assert "hunter2" not in str(toolbox.supervisor.store.items("approvals"))
    assert [execution.arguments for execution in granted.executions] == [arguments]


def test_an_approval_expires(granted, monkeypatch):
    toolbox = gmail(granted)
    first = toolbox.call(*TRASH, user_id=USER, call_id="1")
    toolbox.supervisor.approve(first.approval_id)
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)

    second = toolbox.call(*TRASH, user_id=USER, call_id="1")

    assert isinstance(second, Held)
    assert second != first
