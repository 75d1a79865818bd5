"""Noticing that a server's stream of messages has ended."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio


@asynccontextmanager
async def watched(output: Any, on_end: Callable[[], None]) -> AsyncIterator[tuple[Any, Any]]:
    """Gives a stream of the same messages, and its sending end, through which claw can add its own.

    Noticing the end at once lets the next call start a new session, and not end unconfirmed.
    """
    forward, incoming = anyio.create_memory_object_stream[Any](0)

    async def watch() -> None:
        with forward, suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for message in output:
                await forward.send(message)
        on_end()

    with incoming, forward:
        watching = asyncio.create_task(watch())
        try:
            yield incoming, forward
        finally:
            watching.cancel()
