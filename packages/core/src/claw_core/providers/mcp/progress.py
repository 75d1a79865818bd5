"""Bringing a server's reports of progress to the caller's own thread or event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from claw_core.providers.mcp import sdk
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import Invoke, Operation

_T = TypeVar("_T")

_MOST_WAITING = 100

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class ToolProgress:
    """A server's report of how far a call has come.

    Attributes:
        tool: The provider's name for the tool, such as "notes.export".
        user_id: The user for whom the call is made.
        progress: How much is done, in a unit of the server's choice.
        total: How much there is to do, or None if the server does not say.
        message: The server's words, or an empty string. Treat them as untrusted text.
    """

    tool: str
    user_id: str | None
    progress: float
    total: float | None = None
    message: str = ""


#: It may be async.
Listener = Callable[[ToolProgress], object]

#: Hears of every server's progress in this context. `claw mcp serve` passes it on to its host.
current_listener: ContextVar[Listener | None] = ContextVar("claw_progress_listener", default=None)


def with_progress(work: Callable[[Listener], Awaitable[_T]], listeners: Sequence[Listener]) -> Operation[_T]:
    """Do work on the background loop, and call the listeners with each report that it makes."""
    reports: asyncio.Queue[ToolProgress | None] = asyncio.Queue()

    def report(progress: ToolProgress) -> None:
        if reports.qsize() >= _MOST_WAITING:  # A slow listener misses the oldest.
            reports.get_nowait()
        if listeners:
            reports.put_nowait(progress)

    async def run() -> _T:
        try:
            return await work(report)
        finally:
            reports.put_nowait(None)

    result: _T
    if not listeners:
        result = yield sdk.InBackground(run)
        return result
    running = sdk.submit(run())

    async def finish() -> _T:
        return await asyncio.wrap_future(running)

    try:
        while progress := (yield sdk.InBackground(reports.get)):
            for listener in listeners:
                try:
                    yield Invoke(listener, progress)
                except Exception:  # The call goes on, and its result matters more.
                    logger.error("on_progress failed.\n%s", redacted_traceback())
        result = yield sdk.InBackground(finish)
        return result
    finally:
        running.cancel()
