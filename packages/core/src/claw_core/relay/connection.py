"""The WebSocket to a relay. It reconnects, and sends again whatever the relay has not answered."""

import asyncio
import json
import logging
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from claw_core.providers.http import is_loopback
from claw_core.providers.problem import quote
from claw_core.redaction import redacted_traceback
from claw_core.relay.message import RELAY, Message, RelayError, read_message

_EXTENSIONS = ("ack", "mailbox", "presence", "history", "skills", "topics", "voting", "federation")
_MAX_FRAME_BYTES = 16 * 1024 * 1024
_OPEN_SECONDS = 10
_BAD_TOKEN = 4001

# At DEBUG, websockets logs each header, and so the token.
_quiet = logging.getLogger("claw.websocket")
_quiet.setLevel(logging.INFO)

_FIRST_BACKOFF = 0.05
_MAX_BACKOFF = 10.0
_STABLE_SECONDS = 1.0

logger = logging.getLogger("claw")

T = TypeVar("T")


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # The token is for this address alone.


@dataclass(frozen=True, slots=True)
class Welcome:
    agent_id: str
    extensions: frozenset[str]
    message_bytes: int


async def _open_socket(url: httpx.URL, token: str) -> tuple[ClientConnection, Welcome]:
    socket = None
    try:
        async with asyncio.timeout(_OPEN_SECONDS):
            socket = await _Connect(
                str(url),
                additional_headers={
                    "Authorization": f"Bearer {token}",
                    "ARC-Extensions": ", ".join(_EXTENSIONS),
                },
                proxy=None if is_loopback(url) else True,
                compression=None,
                max_size=_MAX_FRAME_BYTES,
                close_timeout=2,
                logger=_quiet,
            )
            return socket, _welcome(url, _read_frame(await socket.recv()))
    except BaseException as error:
        if socket:
            socket.transport.abort()
        if isinstance(error, OSError | WebSocketException):
            raise _connection_error(url, error) from None
        raise


def _connection_error(url: httpx.URL, error: Exception) -> RelayError:
    refused = isinstance(error, InvalidStatus) and error.response.status_code == 401
    if refused or (isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == _BAD_TOKEN):
        return RelayError(
            f"{url} refused the token. Check ARC_TOKEN, or run `claw relay register`.", "bad_token"
        )
    cause = str(error) or type(error).__name__
    return RelayError(f"There is no connection to {url}: {cause}. {advice_on(cause)}", "unreachable")


def advice_on(cause: str) -> str:
    """What to do about a connection that could not be made."""
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return "Use the host name in its certificate, and name a private CA's file in SSL_CERT_FILE."
    return "Is the relay running?"


def _read_frame(frame: str | bytes) -> Message | None:
    try:
        return read_message(_parse(frame), len(frame))
    except (ValueError, RecursionError):
        return None


def _parse(frame: str | bytes) -> object:
    try:
        return json.loads(frame)
    except ValueError:
        # Python refuses very long integers. Unread, the message would hold its place in the mailbox for good.
        return json.loads(frame, parse_int=_integer_or_digits)


def _integer_or_digits(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:
        return digits


def _welcome(url: httpx.URL, first: Message | None) -> Welcome:
    if not (first and first.sender == RELAY and first.type == "welcome" and first.to):
        raise RelayError(f"{url} is no ARC relay: it sent no welcome.", "unreachable")
    details = first.payload if isinstance(first.payload, dict) else {}
    offered = details.get("extensions")
    limits = details.get("limits")
    size = limits.get("message_bytes") if isinstance(limits, dict) else None
    return Welcome(
        first.to[0],
        frozenset(name for name in _EXTENSIONS if isinstance(offered, list) and name in offered),
        size if isinstance(size, int) else _MAX_FRAME_BYTES,
    )


@dataclass(slots=True)
class _PendingRequest:
    frame: str
    #: The type of the relay's answer. None if there will be none.
    expects: str | None
    answer: "asyncio.Future[Message | None]"


class RelayConnection:
    """A WebSocket that reconnects. Each new socket starts with the frames that `setup_frames` gives."""

    def __init__(
        self,
        url: httpx.URL,
        *,
        setup_frames: Callable[[], Iterable[str]],
        on_message: Callable[[Message], None],
        on_end: Callable[[RelayError], None],
    ) -> None:
        self._url = url
        self._setup_frames = setup_frames
        self._on_message = on_message
        self._on_end = on_end
        self._pending: dict[str, _PendingRequest] = {}
        self._unsent: deque[str | _PendingRequest] = deque()
        self._has_unsent = asyncio.Event()
        self._backoff = _FIRST_BACKOFF
        self._end: RelayError | None = None

    async def start(self, token: str) -> None:
        self.socket, self.welcome = await _open_socket(self._url, token)
        self._task = asyncio.create_task(self._stay_connected(token))

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self.socket.close()

    def reconnect(self) -> None:
        self.socket.transport.abort()

    def post(self, frame: str | _PendingRequest) -> None:
        """Send a frame that may be lost with the connection."""
        self._unsent.append(frame)
        self._has_unsent.set()

    async def request(self, key: str, frame: str, expects: str | None) -> Message | None:
        """Send a frame until it is answered. Frames keep the order of their requests."""
        if self._end:
            raise self._end
        if key in self._pending:
            raise RelayError(f"A message with the key {key!r} is on its way already.", "invalid_message")
        if (size := len(frame.encode())) > (limit := self.welcome.message_bytes):
            # The relay may close over it, and would then be sent it again on each new connection.
            raise RelayError(
                f"The message has {size} bytes, and the relay's limit is {limit}.", "invalid_message"
            )
        request = self._pending[key] = _PendingRequest(
            frame, expects, asyncio.get_running_loop().create_future()
        )
        self.post(request)
        try:
            return await request.answer
        finally:
            del self._pending[key]

    async def _stay_connected(self, token: str) -> None:
        end = RelayError("The client is closed.", "closed")
        try:
            while True:
                started = time.monotonic()
                lost = await self._run_until_closed(self.socket)
                if lost.code == "bad_token":
                    raise lost
                if time.monotonic() - started > _STABLE_SECONDS:
                    self._backoff = _FIRST_BACKOFF
                    logger.warning("The relay's connection was lost. Reconnecting.")
                await self._reconnect_with_backoff(token)
        except RelayError as refused:
            end = refused
            logger.warning("%s", refused)
        except Exception:  # Nobody awaits this task's result.
            logger.error("The relay's client failed, and is closed.\n%s", redacted_traceback())
        finally:
            self._end = end
            for request in self._pending.values():
                if not request.answer.done():
                    request.answer.set_exception(end)
            self._on_end(end)

    async def _reconnect_with_backoff(self, token: str) -> None:
        """Try until there is a connection. Only a refused token ends the attempts."""
        reported = ""
        while True:
            self._unsent.clear()  # Or a long outage would keep all that was given up on.
            await asyncio.sleep(self._backoff * random.uniform(0.5, 1))
            self._backoff = min(self._backoff * 2, _MAX_BACKOFF)
            try:
                return self._resume(*await _open_socket(self._url, token))
            except RelayError as error:
                if error.code == "bad_token":
                    raise
                # By the longest wait it is more than a restart, and may be an expired certificate.
                if self._backoff == _MAX_BACKOFF and str(error) != reported:
                    logger.warning("%s", error)
                    reported = str(error)

    def _resume(self, socket: ClientConnection, welcome: Welcome) -> None:
        self.socket, self.welcome = socket, welcome
        self._unsent = deque([*self._setup_frames(), *self._pending.values()])

    async def _run_until_closed(self, socket: ClientConnection) -> RelayError:
        writer = asyncio.create_task(self._write(socket))
        try:
            while True:
                if message := _read_frame(await socket.recv()):
                    self._dispatch(message)
        except ConnectionClosed as error:
            return _connection_error(self._url, error)
        finally:
            writer.cancel()

    async def _write(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            while True:
                while self._unsent:
                    item = self._unsent.popleft()
                    if isinstance(item, str):
                        await socket.send(item)
                    elif not item.answer.done():  # Else its sender has given up.
                        await socket.send(item.frame)
                        if item.expects is None and not item.answer.done():
                            item.answer.set_result(None)
                self._has_unsent.clear()
                await self._has_unsent.wait()

    def _dispatch(self, message: Message) -> None:
        request = self._answered_by(message) if message.sender == RELAY else None
        if request is None:
            self._on_message(message)
        elif message.type != "error":
            request.answer.set_result(message)
        elif (error := read_error(message)).code != "unavailable":  # After that one, the relay closes.
            request.answer.set_exception(error)

    def _answered_by(self, message: Message) -> _PendingRequest | None:
        if message.client_id:
            request = self._pending.get(message.client_id)
            return request if request and not request.answer.done() else None
        # A plain relay repeats no id, and answers in order.
        waiting = (request for request in self._pending.values() if not request.answer.done())
        return next(
            (request for request in waiting if request.expects and request.expects == message.type), None
        )


def read_error(message: Message) -> RelayError:
    details = message.payload if isinstance(message.payload, dict) else {}
    wait = details.get("retry_after")
    return RelayError(
        f"The relay refused it. {quote(details.get('message') or details.get('code'))}",
        str(details.get("code", "")),
        wait if isinstance(wait, int | float) else None,
    )


@asynccontextmanager
async def time_limit(seconds: float, what: str) -> AsyncIterator[None]:
    """Raise `RelayError` if the block takes too long. `what` starts the error's message."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise RelayError(f"{what} within {seconds:g} s.", "timeout") from None


async def retry_when_busy(request: Callable[[], Awaitable[T]], *codes: str) -> T:
    """Make the request again for as long as it fails on the rate limit, or with one of these codes."""
    while True:
        try:
            return await request()
        except RelayError as error:
            if error.code not in ("rate_limited", *codes):
                raise
            await asyncio.sleep(error.retry_after or 1)
