"""Room for a few tasks at once, given out by priority."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_POLL_SECONDS = 1.0


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def taken(self, rank: int, is_needed: Callable[[], bool]) -> AsyncIterator[None]:
        """It stops waiting, and takes none, once that is no longer needed."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-rank, next(self._arrivals), turn))
        self._give_out()
        try:
            while not turn.done() and is_needed():
                await asyncio.wait([turn], timeout=_POLL_SECONDS)
            yield
        finally:
            if not turn.cancel():
                self._free += 1
                self._give_out()

    def _give_out(self) -> None:
        while self._free and self._waiting:
            if not (turn := heapq.heappop(self._waiting)[2]).cancelled():
                self._free -= 1
                turn.set_result(None)
