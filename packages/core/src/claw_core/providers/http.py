"""One HTTP exchange, sync or async, with limits on time and size."""

import asyncio
import functools
import ipaddress
import json
import mmap
import os
import ssl
import threading
import time
import weakref
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, field
from typing import Any

import httpx

MAX_REPLY_BYTES = 64 * 1024 * 1024
#: The request extension that holds the most bytes of an answer, in place of that.
SIZE_LIMIT = "claw_size_limit"
_CONNECT_TIMEOUT = 10.0
_MOST_CONNECTIONS = 200
_MOST_KEPT_OPEN = 64
_PER_ASYNC_CLIENT = 2
_BLOCK_BYTES = 1024 * 1024
_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


@dataclass(slots=True)
class HttpReply:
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
def certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class _NoCookies(httpx.Cookies):
    """No request takes a cookie from its client, so reading them from each answer would be wasted work."""

    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class _Client(httpx.Client):
    cookies: Any = _NoCookies()


class _AsyncClient(httpx.AsyncClient):
    cookies: Any = _NoCookies()


class _AsyncClients:
    """One event loop's connections, a few to each client.

    httpx looks over a whole pool for each waiting request, at each event. With one pool, a burst of fifty
    calls spends longer on that than on the calls.
    """

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._requests: dict[httpx.AsyncClient, int] = {}
        self.closer = _close_with_loop(self._requests)

    def take(self) -> httpx.AsyncClient:
        """The first with room, so that calls made one by one keep to one connection."""
        requests = self._requests
        client = next((client for client in requests if requests[client] < _PER_ASYNC_CLIENT), None)
        if client is None:
            taken = len(requests) * _PER_ASYNC_CLIENT
            client = (
                self._add(taken) if taken < _MOST_CONNECTIONS else min(requests, key=requests.__getitem__)
            )
        requests[client] += 1
        return client

    def give_back(self, client: httpx.AsyncClient) -> None:
        if client in self._requests:
            self._requests[client] -= 1

    def _add(self, taken: int) -> httpx.AsyncClient:
        kept = _PER_ASYNC_CLIENT if taken < _MOST_KEPT_OPEN else 0
        limits = httpx.Limits(max_connections=_PER_ASYNC_CLIENT, max_keepalive_connections=kept)
        client = _AsyncClient(limits=limits, **self._options)
        self._requests[client] = 0
        return client


async def _close_with_loop(clients: Iterable[httpx.AsyncClient]) -> AsyncGenerator[None]:
    # A loop finishes its async generators before it closes: the one hook that it offers for that moment.
    try:
        yield
    finally:
        for client in list(clients):
            await client.aclose()


def _close_all(clients: Iterable[httpx.Client]) -> None:
    for client in clients:
        client.close()


class Connections:
    """The connections to one address: those for threads, and those for each event loop."""

    def __init__(self, url: httpx.URL) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._by_process: dict[int, list[httpx.Client]] = {}
        self._by_loop: dict[asyncio.AbstractEventLoop, _AsyncClients] = {}

    def _options(self) -> dict[str, Any]:
        # Loading certificates is slow, and plain HTTP to loopback uses none.
        tls = certificates() if self._url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return {
            "verify": tls,
            # HTTP_PROXY would carry a loopback request, key and all, off this machine in clear.
            "trust_env": not is_loopback(self._url),
        }

    def client(self) -> httpx.Client:
        """A client for one request. Pass it to `put_back` afterwards.

        Threads share none: httpx's pool may take a connection for idle, and close it, just as another thread uses it.
        """
        with self._lock:
            idle = self._idle_clients()
            client = idle.pop() if idle else None
        return client or _Client(**self._options())

    def put_back(self, client: httpx.Client) -> None:
        with self._lock:
            if len(idle := self._idle_clients()) < _MOST_KEPT_OPEN:
                idle.append(client)
                return
        client.close()

    def _idle_clients(self) -> list[httpx.Client]:
        process = os.getpid()  # A forked child must not speak on its parent's sockets.
        if process not in self._by_process:
            self._by_process[process] = []
            weakref.finalize(self, _close_all, self._by_process[process])
        return self._by_process[process]

    async def async_client(self) -> httpx.AsyncClient:
        """A client for one request. Pass it to `give_back` afterwards."""
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            clients = _AsyncClients(self._options())
            with self._lock:
                self._by_loop = {old: pool for old, pool in self._by_loop.items() if not old.is_closed()}
                self._by_loop[loop] = clients
            await anext(clients.closer)
        return self._by_loop[loop].take()

    def give_back(self, client: httpx.AsyncClient) -> None:
        # Not by the running loop: a task that is dropped ends with none, or with another.
        for clients in list(self._by_loop.values()):
            clients.give_back(client)


class _OverLimit(Exception):
    pass


class _Body:
    """An answer as it arrives. A long one is kept off the heap, which would not give that memory back."""

    def __init__(self) -> None:
        self.size = 0
        self._blocks: list[mmap.mmap] = []
        self._rest = bytearray()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._rest += chunk
        if len(self._rest) >= _BLOCK_BYTES:
            self._blocks.append(mmap.mmap(-1, len(self._rest)))
            self._blocks[-1].write(self._rest)
            self._rest.clear()

    def content(self) -> bytes:
        return b"".join([*self._blocks, self._rest])


class Exchange:
    """The step that sends a request, and gives a `HttpReply` or a `NoReply`. It follows no redirect."""

    def __init__(self, connections: Connections, request: httpx.Request, timeout: float) -> None:
        request.extensions["timeout"] = httpx.Timeout(
            timeout, connect=min(timeout, _CONNECT_TIMEOUT)
        ).as_dict()
        self.connections = connections
        self.request = request
        self._timeout = timeout
        self._body = _Body()

    def run(self) -> HttpReply | NoReply:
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
        finally:
            self.connections.put_back(client)
        return self._reply(response)

    async def arun(self) -> HttpReply | NoReply:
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
        finally:
            self.connections.give_back(client)
        return self._reply(response)

    def _reply(self, response: httpx.Response) -> HttpReply:
        # A catalog's page is megabytes, and this step lives on while it is parsed.
        content, self._body = self._body.content(), _Body()
        return HttpReply(response.status_code, response.headers, content)

    def _take(self, chunk: bytes, deadline: float) -> None:
        self._body.add(chunk)
        limit = self.request.extensions.get(SIZE_LIMIT, MAX_REPLY_BYTES)
        if self._body.size > limit:
            size = f"{limit >> 20} MiB" if limit and not limit % 2**20 else f"{limit:,} bytes"
            raise _OverLimit(f"its answer is over the limit of {size}")
        # httpx times each read, so a body that trickles would never time out.
        if time.monotonic() > deadline:
            raise _OverLimit(f"its answer did not end within {self._timeout:g} s")

    def _broken(self, error: Exception) -> NoReply:
        self._body = _Body()
        if isinstance(error, _OverLimit):
            return NoReply(str(error), transient=False)
        if isinstance(error, _BEFORE_SENDING):
            return NoReply(f"it could not be reached ({str(error) or type(error).__name__})", sent=False)
        if isinstance(error, httpx.TimeoutException):
            return NoReply(f"it timed out after {self._timeout:g} s")
        return NoReply(f"the connection broke ({type(error).__name__})")
