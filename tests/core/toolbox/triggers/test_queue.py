import multiprocessing
import os
import signal
import time
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw_core import NotFound, flush_notices
from claw_core.toolbox.triggers import queue
from support.events import ANN, BOB, eventually, fail, mail, receiving_toolbox
from support.stores import store_location
from support.workers import forks, race


@pytest.fixture(params=["sqlite", "redis", "postgres"])
def location(request):
    with store_location(request.param, request) as location:
        yield location


@pytest.fixture
def skip(monkeypatch):
    """Moves this process's clock on by so many seconds."""

    def skip(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return skip


def drained(triggers):
    handled = []
    while event := triggers.next_due():
        with event:
            handled.append(event.id)
    return handled


@forks
def test_racing_workers_get_each_event_once_and_each_retry_once(location, monkeypatch):
    monkeypatch.setattr(queue, "RETRY_WAITS", (0, 0))
    ids = [f"msg_{number:02}" for number in range(20)]
    triggers = receiving_toolbox(location).triggers

    def receive_all(number):
        events = [event for event_id in ids if (event := triggers.receive(*mail(event_id)))]
        barrier.wait(60)  # A redelivery after a failure is rightly passed on again.
        for event in events:
            fail(event)
        return [event.id for event in events]

    barrier = multiprocessing.get_context("fork").Barrier(8)
    assert sorted(chain(*race(receive_all))) == ids
    assert sorted(chain(*race(lambda number: drained(triggers)))) == ids
    assert triggers.unfinished() == []


@forks
def test_a_killed_workers_event_comes_again_whole(location, monkeypatch):
    data = {"text": "nul \x00, half an emoji \ud83d, é", "number": 2**70, "list": [None, 0.1]}
    triggers = receiving_toolbox(location).triggers
    if (child := os.fork()) == 0:
        try:
            monkeypatch.setattr(queue, "LEASE_SECONDS", 0.3)
            with triggers.receive(*mail(data=data)):
                os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL

    with eventually(triggers.next_due) as event:
        assert (event.data, event.attempt) == (data, 2)
    assert triggers.receive(*mail(data=data)) is None


def test_forget_erases_a_users_events_and_no_others(location):
    toolbox = receiving_toolbox(location)
    store = toolbox.supervisor.store
    with toolbox.triggers.receive(*mail("done")):
        fail(toolbox.triggers.receive(*mail("failed")))
    fail(toolbox.triggers.receive(*mail("bobs", BOB)))

    with toolbox.triggers.receive(*mail("running")):
        toolbox.supervisor.forget(ANN)

    assert [record["user_id"] for record in store.items("events").values()] == [BOB]
    assert len(store.items("event-payloads")) == 1


def test_a_handled_or_discarded_payload_leaves_the_files(tmp_path):
    triggers = receiving_toolbox(tmp_path / "store").triggers

    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.glob("store*"))

    with triggers.receive(*mail(data="a private word")):
        assert b"a private word" in stored()
    assert b"a private word" not in stored()
    fail(triggers.receive(*mail("msg_2", data="a private word")))
    triggers.discard("msg_2")
    assert b"a private word" not in stored()


def test_attempts_are_spaced_and_bounded_and_a_dead_event_can_be_retried(skip):
    notices = []
    triggers = receiving_toolbox(notify=notices.append).triggers
    fail(triggers.receive(*mail()))
    for wait in queue.RETRY_WAITS:
        assert triggers.next_due() is None
        skip(wait + 1)
        fail(triggers.next_due())
    skip(86_400)

    (dead,) = triggers.unfinished()
    assert (dead.state, dead.attempts, dead.error) == ("dead", 5, "Its handler raised ZeroDivisionError.")
    assert triggers.next_due() is triggers.receive(*mail()) is None
    flush_notices()
    assert [(notice.type, notice.subject_id, notice.user_id) for notice in notices] == [
        ("event.dead", "msg_1", ANN)
    ]

    triggers.retry(" msg_1 ")
    assert drained(triggers) == ["msg_1"]
    with pytest.raises(NotFound):
        triggers.retry("msg_1")


def test_an_event_that_kills_each_worker_dies_too(skip):
    triggers = receiving_toolbox().triggers
    entered = [triggers.receive(*mail())]
    while entered[-1]:
        entered[-1].__enter__()
        skip(queue.LEASE_SECONDS + 1)
        entered.append(triggers.next_due())

    (dead,) = triggers.unfinished()
    assert (dead.state, dead.attempts) == ("dead", 5)
    for event in entered[:-1]:  # An end that comes too late changes nothing.
        event.__exit__(ValueError, ValueError(), None)
    assert triggers.unfinished() == [dead]


def test_a_redelivery_of_a_failed_event_is_passed_on_at_once():
    triggers = receiving_toolbox().triggers
    fail(triggers.receive(*mail()))

    assert triggers.receive(*mail()).attempt == 2


def test_an_event_that_is_never_entered_is_not_received_again_and_is_due_only_once(skip, caplog):
    triggers = receiving_toolbox().triggers
    triggers.receive(*mail())
    skip(queue.LEASE_SECONDS + 1)

    assert triggers.receive(*mail()) is None
    assert triggers.next_due().attempt == 2
    assert "with event:" in caplog.text
    skip(queue.LEASE_SECONDS + 1)
    assert triggers.next_due() is None
    assert [event.state for event in triggers.unfinished()] == ["dead"]


def test_a_past_of_unentered_events_is_not_run_again(skip):
    notices = []
    triggers = receiving_toolbox(notify=notices.append).triggers
    for number in range(250):
        triggers.receive(*mail(f"msg_{number}"))
    skip(2 * queue.UNENTERED_SECONDS)

    assert triggers.next_due() is None
    assert [event.state for event in triggers.unfinished()] == ["dead"] * 250
    flush_notices()
    assert notices == []


def test_projects_that_share_a_store_keep_apart_but_a_new_key_or_secret_is_no_new_project(tmp_path, skip):
    store = tmp_path / "store"
    for event_id in ("msg_1", "msg_2"):
        fail(receiving_toolbox(store).triggers.receive(*mail(event_id)))
    skip(60)
    other = receiving_toolbox(store, key="ak_another", secret="another-secret").triggers

    assert other.next_due() is None
    with pytest.raises(NotFound):
        other.discard("msg_1")
    assert receiving_toolbox(store, key="ak_another").triggers.next_due().id == "msg_1"
    assert receiving_toolbox(store, secret="another-secret").triggers.next_due().id == "msg_2"


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["receive", "due", "succeed", "fail", "wait"]), max_size=30))
def test_in_any_order_of_steps_an_event_is_neither_lost_nor_run_beside_itself_nor_run_after_success(steps):
    triggers, now = receiving_toolbox().triggers, [time.time()]
    running, attempts, has_succeeded, has_arrived = None, 0, False, False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: now[0])
        for step in steps:
            if step in ("receive", "due"):
                has_arrived |= step == "receive"
                if event := triggers.receive(*mail()) if step == "receive" else triggers.next_due():
                    assert not running and not has_succeeded
                    running, attempts = event.__enter__(), attempts + 1
            elif step == "wait":
                now[0] += 0 if running else 2000
            elif running:
                running.__exit__(None, None if step == "succeed" else ValueError(), None)
                running, has_succeeded = None, step == "succeed"

        assert attempts <= 5
        assert len(triggers.unfinished()) == (has_arrived and not has_succeeded)
        if running:
            running.__exit__(None, None, None)
