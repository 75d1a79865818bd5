import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import (
    Done,
    Failed,
    Held,
    NeedsConsent,
    Supervisor,
    Toolbox,
    Unconfirmed,
)
from claw_core.supervision.gate import idempotency
from claw_core.testing import Fault
from support.catalogs import MAIL, USER, executes
from support.secret_samples import CURSORS, WORKING_DATA
from support.supervision import replayed

SEND = "Gmail.SendEmail"
WORKER = """
import json, sys
from claw_core import Arcade, Toolbox
toolbox = Toolbox(Arcade(sys.argv[1], sys.argv[2]), allow=["Gmail.*"], user_id=sys.argv[3])
print(type(toolbox.call("Gmail.SendEmail", json.loads(sys.argv[4]), call_id="1")).__name__)
"""


def worker(sandbox):
    command = [sys.executable, "-c", WORKER, sandbox.api_key, sandbox.url, USER, str(MAIL).replace("'", '"')]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(params=[None, "memory"])
def toolbox(granted, request):
    return Toolbox(granted.arcade(), allow=["Gmail.*"], supervisor=Supervisor(store=request.param))


def send(toolbox, call_id="1", arguments=MAIL, user_id=USER, **options):
    return toolbox.call(SEND, arguments, user_id=user_id, call_id=call_id, **options)


def test_a_replay_gives_the_first_outcome(toolbox, granted):
    first = send(toolbox)

    assert send(toolbox, arguments=dict(reversed(MAIL.items()))) == first
    assert toolbox.call("arcade_gmail_send_email", MAIL, user_id=USER, call_id="1") == first
    assert len(granted.executions) == 1


def test_each_part_of_the_key_makes_a_new_call(toolbox, granted):
    granted.grant("other")

    send(toolbox)
    send(toolbox, "2")
    send(toolbox, arguments={**MAIL, "body": "Other."})
    send(toolbox, user_id="other")
    send(toolbox, session_id="another")
    send(toolbox, None)
    send(toolbox, None)

    assert len(granted.executions) == 7


def test_another_address_is_another_call(toolbox, granted):
    send(toolbox)
    with type(granted)() as production:
        production.grant(USER)
        send(Toolbox(production.arcade(), allow=["Gmail.*"], supervisor=toolbox.supervisor))

        assert len(production.executions) == 1


def test_a_tool_that_started_and_failed_keeps_its_claim(toolbox, granted):
    error = {"kind": "UPSTREAM_RUNTIME_AUTH_ERROR", "message": "No.", "status_code": 401}
    granted.inject(Fault.reply(200, {"success": False, "output": {"error": error}}, after_commit=True))

    assert send(toolbox) == send(toolbox)
    assert len(granted.executions) == 1


def test_a_read_is_never_answered_from_the_store(toolbox, granted):
    for _ in range(2):
        toolbox.call("Gmail.ListEmails", user_id=USER, call_id="1")

    assert len(granted.executions) == 2


def test_a_claim_is_released_when_nothing_was_carried_out(toolbox, granted):
    assert isinstance(send(toolbox, user_id="new"), NeedsConsent)
    granted.grant("new")

    assert isinstance(send(toolbox, user_id="new"), Done)


@pytest.mark.parametrize("call_id", ["1", None])
def test_after_unconfirmed_the_same_write_asks(toolbox, granted, call_id):
    granted.inject(Fault.reset(after_commit=True))
    first = send(toolbox, call_id, session_id="s")
    held = send(toolbox, "2", session_id="s")

    assert (type(first), type(held), len(executes(granted))) == (Unconfirmed, Held, 1)
    assert call_id is None or send(toolbox, session_id="s") == first
    assert isinstance(send(toolbox, "3", {**MAIL, "body": "Other."}, session_id="s"), Done)

    toolbox.supervisor.approve(held.approval_id)
    assert [type(send(toolbox, number, session_id="s")) for number in "45"] == [Done, Done]


def test_racing_threads_send_one_write(toolbox, granted):
    granted.inject(Fault.delay(0.1))

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: send(toolbox), range(8)))

    assert len(granted.executions) == 1
    assert all(isinstance(outcome, Done | Unconfirmed) for outcome in outcomes)


@pytest.mark.parametrize(("faults", "repeat"), [([], Done), ([Fault.reset(after_commit=True)], Held)])
def test_losing_the_race_for_a_claim_leaves_the_doubt_as_the_winner_left_it(
    toolbox, granted, monkeypatch, faults, repeat
):
    take, outcomes = idempotency.Claim.take, []
    for fault in faults:
        granted.inject(fault)

    def take_after_another_worker(claim):
        monkeypatch.setattr(idempotency.Claim, "take", take)
        with ThreadPoolExecutor(1) as pool:
            outcomes.append(pool.submit(send, toolbox).result())
        return take(claim)

    monkeypatch.setattr(idempotency.Claim, "take", take_after_another_worker)

    assert [send(toolbox)] == outcomes
    assert len(granted.executions) == 1
    assert isinstance(send(toolbox, "2"), repeat)


def test_racing_processes_send_one_write(granted):
    printed = [process.communicate()[0].strip() for process in [worker(granted) for _ in range(4)]]

    assert "Done" in printed
    assert set(printed) <= {"Done", "Unconfirmed"}
    assert len(granted.executions) == 1


def test_a_worker_killed_in_mid_write_leaves_it_unconfirmed(granted, monkeypatch):
    monkeypatch.setattr(idempotency, "_WAIT_FOR_FIRST", 0)
    granted.inject(Fault.delay(60, after_commit=True))
    with worker(granted) as process:
        until(lambda: granted.executions)
        process.kill()
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"])

    assert [type(send(toolbox, number)) for number in "12"] == [Unconfirmed, Held]
    assert len(granted.executions) == 1


@pytest.mark.parametrize("session_id", ["", "a new one"])
def test_after_a_kill_the_same_write_under_a_new_id_asks_at_once(granted, monkeypatch, session_id):
    monkeypatch.setattr(idempotency, "_WAIT_FOR_FIRST", 0)
    granted.inject(Fault.delay(60, after_commit=True))
    with worker(granted) as process:
        until(lambda: granted.executions)
        process.kill()

    assert isinstance(send(Toolbox(granted.arcade(), allow=["Gmail.*"]), "2", session_id=session_id), Held)
    assert len(granted.executions) == 1


def test_the_same_write_under_a_new_id_waits_for_one_that_is_about_to_end(toolbox, granted, monkeypatch):
    monkeypatch.setattr(idempotency, "_WAIT_FOR_FIRST", 30)
    granted.inject(Fault.delay(0.2, after_commit=True))

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(send, toolbox)
        until(lambda: granted.executions)
        second = send(toolbox, "2")

    assert (type(first.result()), type(second)) == (Done, Done)


async def test_a_cancelled_write_is_unconfirmed(toolbox, granted):
    granted.inject(Fault.delay(60, after_commit=True))
    task = asyncio.create_task(toolbox.acall(SEND, MAIL, user_id=USER, call_id="1"))
    await asyncio.to_thread(until, lambda: granted.executions)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)

    assert isinstance(send(toolbox), Unconfirmed)
    assert len(granted.executions) == 1


SECRET = "wJalrXUtnFEMIK7MDENG"


@pytest.fixture
def session():
    return Supervisor(store="memory").session("one")


def test_a_kept_result_has_no_secrets(session):
    value = {"id": 7, "password": SECRET, "key": f"sk-{SECRET}", "credentials": [{"value": SECRET}]}

    assert replayed(session, Done(value)).value == {
        "id": 7,
        "password": "[redacted]",
        "key": "[redacted]",
        "credentials": [{"value": "[redacted]"}],
    }
    assert SECRET not in repr(replayed(session, Failed(f"Bad: password={SECRET}")))


def test_an_ordinary_result_is_replayed_as_it_was(session):
    value = {
        "rows": list(range(500)),
        "body": "word " * 5_000,
        "secretary": "Kim",
        "has_password": False,
        "nextPageToken": "abc",
        "next_cursor": CURSORS[0],
        "notes": WORKING_DATA,
        "authorization_url": "https://example.org/grant",
    }

    assert replayed(session, Done(value)) == Done(value)
