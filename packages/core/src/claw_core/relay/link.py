"""A connection that comes back, and sends again whatever the relay has not answered."""

import asyncio
import logging
import random
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import httpx
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from claw_core.providers.problem import quote
from claw_core.relay.connection import Welcome, failure, open_connection, read_frame
from claw_core.relay.message import RELAY, Message, RelayError

_FIRST_WAIT, _LONGEST_WAIT = 0.05, 10.0
_STABLE_SECONDS = 1.0

logger = logging.getLogger("claw")


@dataclass(slots=True)
class _Request:
    frame: str
    #: The type of the relay's answer. None if there will be none.
    expects: str | None
    answer: "asyncio.Future[Message | None]"


class Link:
    def __init__(
        self,
        url: httpx.URL,
        *,
        greeting: Callable[[], Iterable[str]],
        take: Callable[[Message], None],
        on_end: Callable[[RelayError], None],
    ) -> None:
        """`greeting` gives the frames that each new connection starts with."""
        self._url, self._greeting, self._take, self._on_end = url, greeting, take, on_end
        self._open: dict[str, _Request] = {}
        self._unsent: deque[str | _Request] = deque()
        self._has_unsent = asyncio.Event()
        self._wait = _FIRST_WAIT
        self._end: RelayError | None = None

    async def start(self, token: str) -> None:
        self.socket, self.welcome = await open_connection(self._url, token)
        self._task = asyncio.create_task(self._keep_up(token))

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self.socket.close()

    def reconnect(self) -> None:
        self.socket.transport.abort()

    def post(self, frame: str | _Request) -> None:
        """Send a frame that may be lost with the connection."""
        self._unsent.append(frame)
        self._has_unsent.set()

    async def request(self, key: str, frame: str, expects: str | None) -> Message | None:
        """Send a frame until it is answered. Frames keep the order of their requests."""
        if self._end:
            raise self._end
        if key in self._open:
            raise RelayError(f"A message with the key {key!r} is on its way already.", "invalid_message")
        if (size := len(frame.encode())) > (limit := self.welcome.message_bytes):
            # The relay may close over it, and would then be sent it again on each new connection.
            raise RelayError(
                f"The message has {size} bytes, and the relay's limit is {limit}.", "invalid_message"
            )
        request = self._open[key] = _Request(frame, expects, asyncio.get_running_loop().create_future())
        self.post(request)
        try:
            return await request.answer
        finally:
            del self._open[key]

    async def _keep_up(self, token: str) -> None:
        end = RelayError("The client is closed.", "closed")
        try:
            while True:
                started = time.monotonic()
                if (lost := await self._use(self.socket)).code == "bad_token":
                    raise lost
                if time.monotonic() - started > _STABLE_SECONDS:
                    self._wait = _FIRST_WAIT
                    logger.warning("The relay's connection was lost. Reconnecting.")
                await self._come_back(token)
        except RelayError as refused:
            end = refused
            logger.warning("%s", refused)
        finally:
            self._end = end
            for request in self._open.values():
                if not request.answer.done():
                    request.answer.set_exception(end)
            self._on_end(end)

    async def _come_back(self, token: str) -> None:
        """It gives up only if the token is refused."""
        while True:
            self._unsent.clear()  # Or a long outage would keep all that was given up on.
            await asyncio.sleep(self._wait * random.uniform(0.5, 1))
            self._wait = min(self._wait * 2, _LONGEST_WAIT)
            try:
                return self._resume(*await open_connection(self._url, token))
            except RelayError as error:
                if error.code == "bad_token":
                    raise

    def _resume(self, socket: ClientConnection, welcome: Welcome) -> None:
        self.socket, self.welcome = socket, welcome
        self._unsent = deque([*self._greeting(), *self._open.values()])

    async def _use(self, socket: ClientConnection) -> RelayError:
        writer = asyncio.create_task(self._write(socket))
        try:
            while True:
                if message := read_frame(await socket.recv()):
                    self._sort(message)
        except ConnectionClosed as error:
            return failure(self._url, error)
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

    def _sort(self, message: Message) -> None:
        request = self._answered_by(message) if message.sender == RELAY else None
        if request is None:
            self._take(message)
        elif message.type != "error":
            request.answer.set_result(message)
        elif (error := refusal(message)).code != "unavailable":  # After that one, the relay closes.
            request.answer.set_exception(error)

    def _answered_by(self, message: Message) -> _Request | None:
        if message.client_id:
            request = self._open.get(message.client_id)
            return request if request and not request.answer.done() else None
        # A plain relay repeats no id, and answers in order.
        waiting = (request for request in self._open.values() if not request.answer.done())
        return next(
            (request for request in waiting if request.expects and request.expects == message.type), None
        )


def refusal(message: Message) -> RelayError:
    details = message.payload if isinstance(message.payload, dict) else {}
    wait = details.get("retry_after")
    return RelayError(
        f"The relay refused it. {quote(details.get('message') or details.get('code'))}",
        str(details.get("code", "")),
        wait if isinstance(wait, int | float) else None,
    )
