"""Clocks for tests of time limits, so that a busy machine cannot decide whether a limit is reached."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from claw_core.providers.mcp import sdk
from support.events import eventually


class _LoopClock:
    skipped = 0.0

    def __call__(self):
        return time.monotonic() + self.skipped


def skip(loop, seconds):
    """Move an event loop's clock on for good. Any thread may call this."""
    if not isinstance(loop.time, _LoopClock):
        loop.time = _LoopClock()
    loop.time.skipped += seconds
    loop.call_soon_threadsafe(lambda: None)  # The loop may be asleep until its next timer.


async def outlast(seconds):
    """Never end, and make it seem at once that this many seconds have passed."""
    skip(asyncio.get_running_loop(), seconds)
    await asyncio.Event().wait()


def timed_out(call, has_arrived, seconds):
    """Make a call to an MCP server, and let this many seconds pass once the server has it."""
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(call)
        eventually(lambda: has_arrived() or outcome.done())
        skip(sdk.loop(), seconds)
        return outcome.result()


def without_stalls(clock, longest):
    """Give a clock that counts at most `longest` seconds between two readings."""
    lock = threading.Lock()
    last = shown = clock()

    def read():
        nonlocal last, shown
        with lock:
            now = clock()
            last, shown = now, shown + min(now - last, longest)
            return shown

    return read
