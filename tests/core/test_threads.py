"""Nothing of claw's holds up an event loop, or the threads that it shares with the frameworks."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from claw_core import Supervisor, ToolCall, sans_io
from claw_core.adapter import Run, Turn, Twins, borrowed_thread, in_thread, note_running_loop


async def test_the_detector_notices_a_coroutine_that_uses_the_store(blocking_calls):
    source = "async def careless(session, call): session.review(call)"
    exec(compile(source, "application.py", "exec"), namespace := {})

    await namespace["careless"](Supervisor().session("s"), ToolCall(name="list_notes"))

    assert blocking_calls
    blocking_calls.clear()


async def test_the_loop_goes_on_while_the_store_does_not_answer(monkeypatch):
    supervisor, loop = Supervisor(store="memory"), asyncio.get_running_loop()
    execute = supervisor.store._execute

    def once_the_loop_has_run(*arguments, **options):
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(20)
        return execute(*arguments, **options)

    monkeypatch.setattr(supervisor.store, "_execute", once_the_loop_has_run)
    turn = Turn(Run("ada", "s", supervisor=supervisor))

    assert (await turn.aauthorize(ToolCall(id="1", name="delete_note"))).approval_id


async def test_a_cancelled_operation_finishes_its_step_and_then_hears_of_it():
    started, release, seen = threading.Event(), threading.Event(), []

    def operation():
        started.set()
        release.wait(20)
        try:
            yield sans_io.Sleep(60)
        except asyncio.CancelledError:
            seen.append("cancelled")
            raise

    task = asyncio.create_task(sans_io.arun(operation()))
    await in_thread(started.wait, 20)
    task.cancel()
    await asyncio.sleep(0)
    release.set()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert seen == ["cancelled"]


async def test_a_wait_sees_the_variables_that_its_operation_has_set_and_the_caller_does_not():
    variable = contextvars.ContextVar("variable", default="outside")

    async def read():
        return variable.get()

    def operation():
        variable.set("inside")
        return (yield Twins(variable.get, read))

    assert (await sans_io.arun(operation()), variable.get()) == ("inside", "outside")


async def test_waits_on_borrowed_threads_leave_the_pool_to_others():
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
    note_running_loop()
    everyone = threading.Barrier(6)

    def wait_for_the_others():
        with borrowed_thread():
            return everyone.wait(20)

    arrivals = await asyncio.gather(*(asyncio.to_thread(wait_for_the_others) for _ in range(6)))

    assert sorted(arrivals) == list(range(6))
