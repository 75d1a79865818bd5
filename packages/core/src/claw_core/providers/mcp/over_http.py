"""Streamable HTTP, with a limit on size and a record of what was certainly not carried out."""

import inspect
import urllib.request
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

import httpx2
from mcp.client.streamable_http import streamable_http_client

from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp.address import Remote

_CONNECT_TIMEOUT = 10.0
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


class TurnedAway(httpx2.RequestError):
    """A message never reached the server's tools. The SDK's own errors do not tell that from a lost answer."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class TooLarge(httpx2.RequestError):
    pass


class _Limited(httpx2.AsyncByteStream):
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
                raise TurnedAway(f"it could not be reached ({str(error) or type(error).__name__})") from None
            raise
        if is_message and response.status_code in (401, 403, 429):
            await response.aclose()
            raise TurnedAway(f"it refused with HTTP {response.status_code}", response.status_code)
        response.stream = _Limited(cast(httpx2.AsyncByteStream, response.stream))
        return response


def _proxy(address: Remote) -> str | None:
    # A proxy would carry a loopback request, token and all, off this machine in clear.
    if address.is_local or urllib.request.proxy_bypass(httpx2.URL(address.url).host):
        return None
    return urllib.request.getproxies().get("https")


@asynccontextmanager
async def streams(address: Remote) -> AsyncIterator[Any]:
    http = httpx2.AsyncClient(
        transport=_Transport(proxy=_proxy(address)),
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
