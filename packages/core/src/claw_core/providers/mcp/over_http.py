"""The ways to a server at a URL: streamable HTTP, and the older HTTP with SSE."""

import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx
import httpx2
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp.address import REPEAT_ELSEWHERE, HttpAddress, proxy_for
from claw_core.providers.mcp.repair import MessageDecoder
from claw_core.providers.mcp.streams import watched
from claw_core.threads import in_thread

_CONNECT_TIMEOUT = 10.0
_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
#: A gateway's errors, and a message that is too large. These say more than any error in the body.
_TELLING_STATUSES = (413, 502, 503, 504)
#: How a server that knows only SSE answers a message that is posted to its address.
_NOT_STREAMABLE = (400, 404, 405)


class NotDelivered(httpx2.RequestError):
    """A message never reached the server's tools. The SDK's own errors do not tell that from a lost answer."""

    def __init__(self, cause: str, status: int | None = None, challenge: str = "") -> None:
        super().__init__(cause)
        self.status, self.challenge = status, challenge


class SessionForgotten(NotDelivered):
    """The server refused a message because it does not know the session, as after a restart."""


class BadStatus(httpx2.RequestError):
    """The server, or a proxy before it, answered with an HTTP error. Only the status shows what became of it."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}")
        self.status, self.headers = response.status_code, httpx.Headers(response.headers.raw)


class TooLarge(httpx2.RequestError):
    pass


class _RepairedStream(httpx2.AsyncByteStream):
    """`is_endless` is for a stream of events, of which only each line is limited."""

    def __init__(self, response: httpx2.Response, *, is_endless: bool) -> None:
        self._response = response
        self._is_endless = is_endless

    async def __aiter__(self) -> AsyncIterator[bytes]:
        decoder, size = MessageDecoder(), 0
        async for chunk in self._response.aiter_bytes():
            size = len(chunk) + (len(decoder.unfinished) if self._is_endless else size)
            if size > MAX_REPLY_BYTES:
                raise TooLarge("too large")
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()

    async def aclose(self) -> None:
        await self._response.aclose()


def _repaired(response: httpx2.Response, *, is_endless: bool) -> httpx2.Response:
    """The body comes decompressed, so the headers that describe its encoding go."""
    stale = ("content-encoding", "content-length")
    return httpx2.Response(
        response.status_code,
        headers=[pair for pair in response.headers.multi_items() if pair[0] not in stale],
        stream=_RepairedStream(response, is_endless=is_endless),
        extensions=response.extensions,
    )


class _Transport(httpx2.AsyncHTTPTransport):
    #: The status of the answer to the latest message.
    last_status: int | None = None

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
        response = _repaired(response, is_endless=not is_message)
        if is_message:
            self.last_status = response.status_code
            if refusal := await _refusal(request, response):
                await response.aclose()
                raise refusal
        return response


async def _refusal(request: httpx2.Request, response: httpx2.Response) -> httpx2.RequestError | None:
    status = response.status_code
    if status in (401, 403, 429):
        return NotDelivered(
            f"it refused with HTTP {status}", status, response.headers.get("www-authenticate", "")
        )
    if status in REPEAT_ELSEWHERE:  # The SDK follows one that stays on this server.
        target = request.url.join(response.headers.get("location", ""))
        if target.netloc != request.url.netloc:
            place = f"{target.scheme}://{target.netloc.decode()}"[:200]
            return NotDelivered(f"it redirects to {place}. If you trust that address, change the url", status)
    if status in _TELLING_STATUSES:
        return BadStatus(response)
    # The protocol says 404, which the SDK knows. Most servers in TypeScript say 400.
    if (
        status == 400
        and "mcp-session-id" in request.headers
        and b"session" in (await response.aread()).lower()
    ):
        return SessionForgotten("it has ended the session")
    return None


class _StreamableTransport(_Transport):
    """The SDK gives one and the same error for every status that comes without an error of the protocol's."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        if request.method == "POST" and response.is_error and not await _is_for_the_sdk(request, response):
            await response.aclose()
            raise BadStatus(response)
        return response


async def _is_for_the_sdk(request: httpx2.Request, response: httpx2.Response) -> bool:
    message = json.loads(request.content)
    # Nobody waits for a notification. After a failed server/discover, the SDK tries the older handshake.
    if "id" not in message or message.get("method") in (None, "server/discover"):
        return True
    if response.status_code == 404 and "mcp-session-id" in request.headers:  # The session has ended.
        return True
    if response.headers.get("content-type", "").lower().startswith("application/json"):
        with suppress(ValueError):
            types.JSONRPCError.model_validate_json(await response.aread())
            return True
    return False


class _SseTransport(_Transport):
    """The SDK stops sending after one failed message, and tells nobody. Here the failure goes to its caller."""

    on_failure: Callable[[httpx2.Request, Exception], Awaitable[None]]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method != "POST":
            stream = await super().handle_async_request(request)
            if stream.status_code in (401, 403) and (refusal := await _refusal(request, stream)):
                await stream.aclose()
                raise refusal
            return stream
        try:
            response = await super().handle_async_request(request)
            await response.aread()
            if response.status_code in (404, 410):
                raise SessionForgotten("it has ended the session")
            if response.is_error:
                raise BadStatus(response)
        except httpx2.RequestError as error:
            await self.on_failure(request, error)
            return httpx2.Response(202)
        return response


class HttpConnection:
    """One session's connection, with a limit on size and a record of what was certainly not carried out."""

    def __init__(self, address: HttpAddress) -> None:
        self._address = address
        self._proxy = proxy_for(httpx.URL(address.url))
        self._transport: _Transport | None = None

    @property
    def may_need_sse(self) -> bool:
        """Whether streamable HTTP has failed as it does with a server that knows only SSE."""
        return self._transport is not None and self._transport.last_status in _NOT_STREAMABLE

    def _add_headers(self, request: httpx2.Request) -> httpx2.Request:
        """They are read for each request, since a user's token changes while their session lasts."""
        request.headers.update({**self._address.headers(), "accept-encoding": "identity"})
        return request

    def _client(self, transport: _Transport) -> httpx2.AsyncClient:
        self._transport = transport
        return httpx2.AsyncClient(
            transport=transport,
            headers={"user-agent": "claw"},
            auth=self._add_headers,
            timeout=httpx2.Timeout(_CONNECT_TIMEOUT, read=None),  # Each request has a deadline of its own.
        )

    @asynccontextmanager
    async def streamable(self) -> AsyncIterator[Any]:
        transport = await in_thread(_StreamableTransport, proxy=self._proxy)  # It loads the certificates.
        async with (
            self._client(transport) as http,
            streamable_http_client(
                self._address.url,
                http_client=http,
                max_sse_event_size=MAX_REPLY_BYTES,
                keep_open_on_network_error=True,
            ) as pair,
        ):
            yield pair

    @asynccontextmanager
    async def sse(self, on_end: Callable[[], None]) -> AsyncIterator[Any]:
        transport = await in_thread(_SseTransport, proxy=self._proxy)

        def client(*_: Any, **__: Any) -> httpx2.AsyncClient:
            return self._client(transport)

        async def fail(request: httpx2.Request, cause: Exception) -> None:
            message = json.loads(request.content)
            if "id" in message and "method" in message:
                error = types.ErrorData(code=types.CONNECTION_CLOSED, message="Not taken.", data=cause)
                reply = types.JSONRPCError(jsonrpc="2.0", id=message["id"], error=error)
                with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                    await own_messages.send(SessionMessage(reply))

        transport.on_failure = fail
        opened = sse_client(
            self._address.url, httpx_client_factory=client, max_sse_event_size=MAX_REPLY_BYTES
        )
        async with opened as (output, outgoing), watched(output, on_end) as (incoming, own_messages):
            yield incoming, outgoing
