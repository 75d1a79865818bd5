"""One HTTP exchange, sync or async, with limits on time and size."""

import asyncio
import functools
import ipaddress
import json
import os
import ssl
import threading
import time
import weakref
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any

import httpx

MAX_REPLY_BYTES = 64 * 1024 * 1024
_CONNECT_TIMEOUT = 10.0
_LIMITS = httpx.Limits(max_connections=200, max_keepalive_connections=64)
_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


@dataclass(slots=True)
class Reply:
    status: int
    headers: httpx.Headers
    content: bytes = field(repr=False)

    def json_object(self) -> dict[str, Any] | None:
        try:
            body = json.loads(self.content)
        except (ValueError, RecursionError):
            return None
        return body if isinstance(body, dict) else None


@dataclass(slots=True)
class NoReply:
    """An exchange that broke. It holds words only: httpx's errors carry the request, and so the key."""

    cause: str
    sent: bool = True
    transient: bool = True


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def is_private_channel(url: httpx.URL) -> bool:
    return bool(url.host) and (url.scheme == "https" or (url.scheme == "http" and is_loopback(url)))


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Connections:
    """The connection pools for one address: one for threads, and one for each event loop."""

    def __init__(self, url: httpx.URL) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._by_process: dict[int, httpx.Client] = {}
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, object]] = {}

    def _options(self) -> dict[str, Any]:
        return {
            "limits": _LIMITS,
            # Loading certificates is slow, and plain HTTP to loopback uses none.
            "verify": _certificates()
            if self._url.scheme == "https"
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # HTTP_PROXY would carry a loopback request, key and all, off this machine in clear.
            "trust_env": not is_loopback(self._url),
        }

    def client(self) -> httpx.Client:
        process = os.getpid()  # A forked child must not speak on its parent's sockets.
        with self._lock:
            if process not in self._by_process:
                self._by_process[process] = httpx.Client(**self._options())
                weakref.finalize(self, self._by_process[process].close)
            return self._by_process[process]

    async def async_client(self) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            client = httpx.AsyncClient(**self._options())
            closer = _close_with_loop(client)
            with self._lock:
                self._by_loop = {old: pool for old, pool in self._by_loop.items() if not old.is_closed()}
                self._by_loop[loop] = client, closer
            await anext(closer)
        return self._by_loop[loop][0]


async def _close_with_loop(client: httpx.AsyncClient) -> AsyncGenerator[None]:
    # A loop finishes its async generators before it closes: the one hook that it offers for that moment.
    try:
        yield
    finally:
        await client.aclose()


class _OverLimit(Exception):
    pass


class Exchange:
    """The step that sends a request, and gives a `Reply` or a `NoReply`. It follows no redirect."""

    def __init__(self, connections: Connections, request: httpx.Request, timeout: float) -> None:
        request.extensions["timeout"] = httpx.Timeout(
            timeout, connect=min(timeout, _CONNECT_TIMEOUT)
        ).as_dict()
        self.connections = connections
        self.request = request
        self._timeout = timeout
        self._body = bytearray()

    def run(self) -> Reply | NoReply:
        client = self.connections.client()
        deadline = time.monotonic() + self._timeout
        try:
            response = client.send(self.request, stream=True)
            try:
                for chunk in response.iter_bytes():
                    self._take(chunk, deadline)
            finally:
                response.close()
        except (httpx.HTTPError, _OverLimit) as error:
            return self._broken(error)
        return Reply(response.status_code, response.headers, bytes(self._body))

    async def arun(self) -> Reply | NoReply:
        client = await self.connections.async_client()
        deadline = time.monotonic() + self._timeout
        try:
            response = await client.send(self.request, stream=True)
            try:
                async for chunk in response.aiter_bytes():
                    self._take(chunk, deadline)
            finally:
                await response.aclose()
        except (httpx.HTTPError, _OverLimit) as error:
            return self._broken(error)
        return Reply(response.status_code, response.headers, bytes(self._body))

    def _take(self, chunk: bytes, deadline: float) -> None:
        self._body += chunk
        if len(self._body) > MAX_REPLY_BYTES:
            raise _OverLimit(f"its answer is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
        # httpx times each read, so a body that trickles would never time out.
        if time.monotonic() > deadline:
            raise _OverLimit(f"its answer did not end within {self._timeout:g} s")

    def _broken(self, error: Exception) -> NoReply:
        if isinstance(error, _OverLimit):
            return NoReply(str(error), transient=False)
        if isinstance(error, _BEFORE_SENDING):
            return NoReply(f"it could not be reached ({str(error) or type(error).__name__})", sent=False)
        if isinstance(error, httpx.TimeoutException):
            return NoReply(f"it timed out after {self._timeout:g} s")
        return NoReply(f"the connection broke ({type(error).__name__})")
