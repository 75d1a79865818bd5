"""Running the optional MCP SDK: the check that it is installed, and the event loop that it runs on.

Every session lives on that one background loop, so that any thread and any other loop can share it.
"""

import asyncio
import atexit
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from claw_core.errors import ClawError

_T = TypeVar("_T")

CLOSING_SECONDS = 10.0

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_held: dict["asyncio.Task[None]", Callable[[], None]] = {}
_lock = threading.Lock()


def require_sdk() -> None:
    try:
        from mcp import Client  # noqa: F401  Version 1 has none.
    except ImportError:
        raise ClawError(
            "MCP needs version 2.4 or later of the mcp package. Install claw-core with its mcp extra: "
            '"claw-core[mcp]".'
        ) from None


def loop() -> asyncio.AbstractEventLoop:
    process = os.getpid()  # A forked child has no thread of its parent's, and must not speak on its pipes.
    if process not in _loops:
        with _lock:
            if process not in _loops:
                started = asyncio.new_event_loop()
                threading.Thread(target=started.run_forever, name="claw-mcp", daemon=True).start()
                _loops[process] = started
                atexit.register(_at_exit)
    return _loops[process]


def submit(work: Coroutine[Any, Any, _T]) -> Future[_T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


def hold(work: Coroutine[Any, Any, None], stop: Callable[[], None]) -> "asyncio.Task[None]":
    """Run a session until `stop` is called, which happens at exit at the latest."""
    task = asyncio.create_task(work, context=contextvars.Context())  # It outlives its first caller.
    _held[task] = stop
    task.add_done_callback(_held.pop)
    return task


def _at_exit() -> None:
    async def stop_all() -> None:
        if tasks := [task for task in _held if task.get_loop() is loop()]:
            for task in tasks:
                _held[task]()
            await asyncio.wait(tasks)

    if os.getpid() in _loops:
        wait([submit(stop_all())], CLOSING_SECONDS)


@dataclass(slots=True)
class InBackground:
    """The step that waits for work on that loop. A caller that is interrupted cancels it."""

    start: Callable[[], Coroutine[Any, Any, Any]]

    def run(self) -> Any:
        future = submit(self.start())
        try:
            return future.result()
        finally:
            future.cancel()

    async def arun(self) -> Any:
        return await asyncio.wrap_future(submit(self.start()))
