"""The two ways to an MCP server: streamable HTTP, and a child process's standard streams."""

import asyncio
import inspect
import logging
import os
import threading
import urllib.request
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from claw_core.errors import ClawError
from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp.address import HttpAddress, StdioAddress
from claw_core.redaction import redact
from claw_core.threads import in_thread

_CONNECT_TIMEOUT = 10.0
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)

_logger = logging.getLogger("claw")

_DEPTH = "CLAW_MCP_DEPTH"
_DEEPEST = 3


class NotDelivered(httpx2.RequestError):
    """A message never reached the server's tools. The SDK's own errors do not tell that from a lost answer."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class TooLarge(httpx2.RequestError):
    pass


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise TooLarge("too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Transport(httpx2.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # Past any vcrpy cassette, which would keep the token and wait for an endless stream to end.
        send = inspect.unwrap(httpx2.AsyncHTTPTransport.handle_async_request)
        is_message = request.method == "POST"  # A GET resumes the answer to a message that did arrive.
        try:
            response: httpx2.Response = await send(self, request)
        except _BEFORE_SENDING as error:
            if is_message:
                raise NotDelivered(
                    f"it could not be reached ({str(error) or type(error).__name__})"
                ) from None
            raise
        if is_message and response.status_code in (401, 403, 429):
            await response.aclose()
            raise NotDelivered(f"it refused with HTTP {response.status_code}", response.status_code)
        response.stream = _LimitedStream(cast(httpx2.AsyncByteStream, response.stream))
        return response


def _proxy(address: HttpAddress) -> str | None:
    # A proxy would carry a loopback request, token and all, off this machine in clear.
    if address.is_local or urllib.request.proxy_bypass(httpx2.URL(address.url).host):
        return None
    return urllib.request.getproxies().get("https")


@asynccontextmanager
async def http_streams(address: HttpAddress) -> AsyncIterator[Any]:
    """Streamable HTTP, with a limit on size and a record of what was certainly not carried out."""
    http = httpx2.AsyncClient(
        transport=await in_thread(_Transport, proxy=_proxy(address)),  # It loads the certificates.
        headers={"user-agent": "claw", **address.headers(), "accept-encoding": "identity"},
        timeout=httpx2.Timeout(_CONNECT_TIMEOUT, read=None),  # Each request has a deadline of its own.
    )
    async with (
        http,
        streamable_http_client(
            address.url, http_client=http, max_sse_event_size=MAX_REPLY_BYTES, keep_open_on_network_error=True
        ) as pair,
    ):
        yield pair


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
        env={**address.env(), _DEPTH: _child_depth()},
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
