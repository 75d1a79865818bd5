"""An approval's secrets are in the store only while someone needs them."""

import time

import pytest

from claw_core import Done, Supervisor, ToolCall, sans_io
from claw_core.supervision.gate.clearing import clear

SECRET = "correct horse battery"
CALL = ToolCall(id="1", name="delete_account", arguments={"password": SECRET})


@pytest.fixture
def session():
    return Supervisor().session("s", "ada")


@pytest.fixture
def is_on_disk(home):
    return lambda: any(SECRET.encode() in path.read_bytes() for path in home.glob("store*"))


@pytest.mark.parametrize("end", ["approve", "reject", "session", "expiry", "expiry, and a new process"])
def test_the_arguments_are_erased_from_the_files(session, is_on_disk, monkeypatch, end):
    supervisor, held = session.supervisor, sans_io.run(clear(session, CALL))
    assert ([approval.arguments for approval in Supervisor().pending()], is_on_disk()) == (
        [CALL.arguments],
        True,
    )

    if end in ("approve", "reject"):
        getattr(supervisor, end)(held.approval_id)
    elif end == "session":
        session.end()
    else:
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 2 * 86_400)
        supervisor.pending() if end == "expiry" else Supervisor().store.get("anything", "else")

    assert (is_on_disk(), supervisor.pending()) == (False, [])


def test_a_persons_own_secret_is_kept_until_the_call_has_run(session, is_on_disk):
    call = ToolCall(id="1", name="delete_account")
    Supervisor().approve(sans_io.run(clear(session, call)).approval_id, arguments={"password": SECRET})

    cleared = sans_io.run(clear(session, call, revise=dict))
    assert cleared.call.arguments == {"password": SECRET}
    cleared.ran(Done("Gone."))

    assert not is_on_disk()
