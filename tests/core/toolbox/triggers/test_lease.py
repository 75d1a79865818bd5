import asyncio
import copy
import dataclasses
import sqlite3
import threading
import time
from contextlib import suppress

import pytest

from claw_core import ClawError
from claw_core.toolbox.triggers import queue
from support.events import eventually, fail, mail, receiving_toolbox


@pytest.fixture
def toolbox():
    return receiving_toolbox()


def states(toolbox):
    return [event.state for event in toolbox.triggers.unfinished()]


def test_the_lease_is_renewed_inside_the_block_and_its_thread_ends_with_it(toolbox, monkeypatch):
    monkeypatch.setattr(queue, "LEASE_SECONDS", 0.2)

    def due():
        (record,) = toolbox.supervisor.store.items("events").values()
        return record["due"]

    before = set(threading.enumerate())
    with toolbox.triggers.receive(*mail()):
        (renewer,) = (one for one in set(threading.enumerate()) - before if one.name == "claw-lease")
        first = due()
        eventually(lambda: due() > first + 0.3)

    eventually(lambda: not renewer.is_alive())
    assert states(toolbox) == []


async def test_only_the_outermost_block_decides(toolbox):
    event = toolbox.triggers.receive(*mail())

    with suppress(KeyError):
        async with event:
            with copy.deepcopy(event), dataclasses.replace(event, data="shorter"):
                pass
            assert states(toolbox) == ["running"]
            raise KeyError
    assert states(toolbox) == ["waiting"]

    async with event:  # The caller tries again by itself.
        fail(event)
        assert states(toolbox) == ["running"]
    assert states(toolbox) == []

    fail(event)
    assert states(toolbox) == []


def test_a_worker_that_comes_too_late_may_not_start(toolbox, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queue, "LEASE_SECONDS", 0)
        late, unchallenged = (toolbox.triggers.receive(*mail(name)) for name in ("msg_1", "msg_2"))
    rival = toolbox.triggers.next_due()

    with rival, pytest.raises(ClawError, match="no longer this worker's"), late:
        pytest.fail("two workers ran one event")
    with pytest.raises(ClawError, match="no longer this worker's"), late:
        pytest.fail("a handled event ran again")
    with unchallenged:
        assert states(toolbox) == ["running"]


@pytest.mark.parametrize("turns", [1, 50])
async def test_a_cancelled_task_hands_the_event_back(toolbox, turns):
    """After one turn of the loop, the task is still entering."""
    event = toolbox.triggers.receive(*mail())

    async def handle():
        async with event:
            await asyncio.Event().wait()

    task = asyncio.create_task(handle())
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])

    assert task.cancelled()
    assert states(toolbox) == ["waiting"]


def test_a_store_that_fails_at_the_end_hides_no_error_and_loses_no_event(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("claw_core.store.sqlite._LOCK_WAIT", 0.01)
    toolbox = receiving_toolbox(tmp_path / "store")
    event = toolbox.triggers.receive(*mail())
    blocker = sqlite3.connect(tmp_path / "store", isolation_level=None)

    with pytest.raises(KeyError), event:
        blocker.execute("BEGIN IMMEDIATE")
        raise KeyError
    blocker.close()

    assert "will come again" in caplog.text
    later = time.time() + queue.LEASE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert toolbox.triggers.next_due().attempt == 2
