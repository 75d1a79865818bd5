"""A server as a child process."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.client.stdio import StdioServerParameters, stdio_client

from claw_core.errors import ClawError
from claw_core.providers.mcp.address import Child
from claw_core.redaction import redact

_logger = logging.getLogger("claw")

_DEPTH = "CLAW_MCP_DEPTH"
_DEEPEST = 3


class ErrorOutput:
    """Reads a child's stderr into the log. In a notebook, sys.stderr is no file that a child could share."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=3)
        self._reader: threading.Thread | None = None

    def open(self) -> int:
        source, sink = os.pipe()
        self._reader = threading.Thread(target=self._read, args=(source,), name="claw-mcp-log", daemon=True)
        self._reader.start()
        return sink

    def _read(self, source: int) -> None:
        with os.fdopen(source, encoding="utf-8", errors="replace") as file:
            while line := file.readline(10_000):
                if line := redact(line.strip()):
                    self._lines.append(line[:300])
                    _logger.debug("MCP server: %s", line)

    def last_words(self) -> str:
        if self._reader:
            self._reader.join(0.2)
        return " ".join(self._lines.copy())


def _deeper() -> str:
    depth = os.environ.get(_DEPTH, "")
    if len(depth) >= _DEEPEST:
        raise ClawError("claw's servers start each other without end: take `claw mcp serve` out of [mcp]")
    return depth + "+"


@asynccontextmanager
async def streams(address: Child, errors: ErrorOutput, on_exit: Callable[[], None]) -> AsyncIterator[Any]:
    # The SDK adds only what a program needs to start, such as PATH and HOME.
    parameters = StdioServerParameters(
        command=address.command[0],
        args=address.command[1:],
        env={**address.env(), _DEPTH: _deeper()},
        cwd=address.cwd,
    )
    forward, incoming = anyio.create_memory_object_stream[Any](0)

    async def watch(output: Any) -> None:
        # Noticing an exit at once lets the next call start a new child, and not end unconfirmed.
        with forward, suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for message in output:
                await forward.send(message)
        on_exit()

    with incoming, forward, os.fdopen(errors.open(), "w", encoding="utf-8") as log:
        async with stdio_client(parameters, log) as (output, outgoing):
            log.close()  # The child has its own copy.
            watching = asyncio.create_task(watch(output))
            try:
                yield incoming, outgoing
            finally:
                watching.cancel()
