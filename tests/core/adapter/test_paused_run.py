import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import ClawError, Supervisor, ToolCall, flush_notices
from claw_core.adapter import Pause, PausedRun, Run, Turn, digest, note_paused, paused_run, run_operation
from support.clocks import without_stalls
from support.stores import store_location


class Stop(Pause):
    def ask(self, question):
        note_paused(question)
        raise InterruptedError(question.approval.id)


def approved_in(supervisor):
    turn = Turn(Run("ann", "chat", supervisor=supervisor))
    with pytest.raises(InterruptedError) as stop:
        turn.authorize(ToolCall(id="1", name="delete_page", arguments={"page": 1}), pause=Stop())
    supervisor.approve(*stop.value.args)
    return stop.value.args[0]


def resume(supervisor, approval_id, work=lambda: None, timeout=30):
    run = PausedRun.of(supervisor, approval_id)

    def attempt():
        yield from ()
        work()
        return (run.claim(),)

    return run_operation(run.in_turn(attempt, timeout))


@pytest.mark.parametrize("kind", ["sqlite", "redis", "postgres"])
def test_of_many_workers_one_resumes_and_one_announces(kind, request):
    heard = []
    with store_location(kind, request) as store:
        workers = [Supervisor(store=store, notify=heard.append) for _ in range(4)]
        approval_id = approved_in(workers[0])
        for worker in workers:
            worker._notifier.announce(worker.approval(approval_id))

        with ThreadPoolExecutor(4) as pool:
            results = list(
                pool.map(lambda worker: resume(worker, approval_id, lambda: time.sleep(0.1)), workers)
            )
        flush_notices()

    assert [result for result in results if result is not None] == [True]
    assert sorted(notice.type for notice in heard) == ["approval.answered", "approval.waiting"]


def test_a_long_run_keeps_the_others_out_past_the_lease(monkeypatch):
    monkeypatch.setattr(paused_run, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(time, "time", without_stalls(time.time, 0.25))
    supervisor = Supervisor(store="memory")
    approval_id = approved_in(supervisor)

    def another_tries():
        with pytest.raises(ClawError, match="still running"):
            resume(supervisor, approval_id, timeout=1.5)

    assert resume(supervisor, approval_id, another_tries) is True


def test_a_worker_that_failed_or_died_does_not_keep_the_others_out():
    supervisor = Supervisor(store="memory")
    approval_id = approved_in(supervisor)
    with pytest.raises(ZeroDivisionError):
        resume(supervisor, approval_id, lambda: 1 / 0)

    assert supervisor.store.add(paused_run._LEASES, digest("chat"), "a dead worker's", 0.3)
    assert resume(supervisor, approval_id) is True
