"""The way to a server that is a child process."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from claw_core.errors import ClawError
from claw_core.providers.mcp.address import StdioAddress, inherited_variables
from claw_core.providers.mcp.repair import ENCODING
from claw_core.providers.mcp.streams import watched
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

    async def wait_for_end(self) -> None:
        """Wait a moment for the last words of a child that has exited."""
        for _ in range(20):
            if not (self._reader and self._reader.is_alive()):
                return
            await asyncio.sleep(0.01)

    def last_lines(self) -> str:
        return " ".join(self._lines.copy())


def _child_depth() -> str:
    depth = os.environ.get(_DEPTH, "")
    if len(depth) >= _DEEPEST:
        raise ClawError("claw's servers start each other without end: take `claw mcp serve` out of [mcp]")
    return depth + "+"


@asynccontextmanager
async def stdio_streams(
    address: StdioAddress, errors: ErrorOutput, on_exit: Callable[[], None]
) -> AsyncIterator[Any]:
    """A server as a child process."""
    # The SDK adds only what a program needs to start, such as PATH and HOME.
    parameters = StdioServerParameters(
        command=address.command[0],
        args=address.command[1:],
        env={**inherited_variables(), **address.env(), _DEPTH: _child_depth()},
        cwd=address.cwd,
        encoding=ENCODING,
    )
    with os.fdopen(errors.open(), "w", encoding="utf-8") as log:
        async with (
            stdio_client(parameters, log) as (output, outgoing),
            watched(output, on_exit) as (incoming, _),
        ):
            log.close()  # The child has its own copy.
            yield incoming, outgoing
