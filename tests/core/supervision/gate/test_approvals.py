"""An approval's secrets are in the store only while someone needs them."""

import time

import pytest

from claw_core import Supervisor, ToolCall
from claw_core.adapter import Run, Turn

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
