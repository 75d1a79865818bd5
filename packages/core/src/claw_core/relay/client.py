"""An agent's connection to a relay."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self
from uuid import uuid4

from websockets.exceptions import ConnectionClosed

from claw_core.providers.base import names
from claw_core.relay.acks import Acks
from claw_core.relay.address import relay_token, relay_url
from claw_core.relay.echoes import Echoes
from claw_core.relay.in_hand import InHand
from claw_core.relay.inbox import Inbox
from claw_core.relay.link import Link, refusal
from claw_core.relay.message import (
    EVERYONE,
    LONGEST_KEY,
    RELAY,
    Message,
    RelayError,
    checked_agent_id,
    command_frame,
    frame_of,
    read_message,
)

_FAREWELL_SECONDS = 5

logger = logging.getLogger("claw")


class RelayClient:
    """What is left out comes from the configuration. It connects in `async with`, or, with `auto_connect`, on use."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        auto_connect: bool = False,
    ) -> None:
        self._url = relay_url(url)
        secret = relay_token(token, self._url)
        self._token: Callable[[], str] = lambda: secret  # A closure keeps it out of vars() and pickles.
        self._timeout = timeout
        self._auto_connect = auto_connect
        self._link: Link | None = None
        self._connecting = asyncio.Lock()
        #: The event loop that the connection lives on.
        self.loop: asyncio.AbstractEventLoop | None = None
        #: Told of a `cancel` that has overtaken the mailbox. The message still comes in its turn.
        self.on_early_cancel: Callable[[Message], None] | None = None
        #: Whether senders take turns, where otherwise all messages come in the order of sending.
        self.takes_turns = False
        self._was_closed = False
        self._subscriptions: set[str] = set()
        self._skills: list[str] = []

    def __repr__(self) -> str:
        return f"RelayClient({self.url!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should share one connection.

    @property
    def url(self) -> str:
        return str(self._url)

    @property
    def id(self) -> str:
        return self._connected().welcome.agent_id

    @property
    def extensions(self) -> frozenset[str]:
        """Empty for a plain ARC relay."""
        return self._connected().welcome.extensions

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and self._link:
            self._in_hand.drop()  # The program may not have dealt with them.
        await self.close()

    async def connect(self) -> None:
        """It fails at once if the relay is away or refuses the token. After that, it reconnects by itself."""
        async with self._connecting:
            if self._link is not None:
                return
            self._inbox = Inbox(self._acknowledge_id, self._start_over)
            link = Link(self._url, greeting=self._greeting, take=self._take, on_end=self._inbox.end)
            self._in_hand, self._acks, self._echoes = InHand(self._inbox), Acks(link.post), Echoes()
            self._is_listening = False
            await link.start(self._token())
            self._link, self.loop = link, asyncio.get_running_loop()
            self._was_closed = False
            for frame in self._greeting():
                link.post(frame)

    async def close(self) -> None:
        if (link := self._link) is None:
            return
        try:
            self._in_hand.settle()
            self._acks.flush()
            if self._acks.recent:  # The pong shows that the relay has taken them.
                with suppress(RelayError):  # Then the next listener gets those messages again.
                    await self._command("ping", {}, "pong", _FAREWELL_SECONDS)
        finally:
            self._link = self.loop = None
            self._was_closed = True
            await link.stop()

    async def send(
        self,
        payload: Any,
        to: str | Iterable[str] = EVERYONE,
        type: str | None = None,
        ref: str | None = None,
        *,
        key: str | None = None,
        **fields: Any,
    ) -> str | None:
        """The message's id, once the relay has acknowledged it. None from a plain relay, which tells no id.

        A direct message that is sent again under the same `key`, even by another process, arrives once.
        """
        link = await self.ready()
        recipients = _recipients(to)
        if key is not None and not (isinstance(key, str) and len(key) <= LONGEST_KEY):
            raise RelayError(f"`key` must be a text of up to {LONGEST_KEY} characters.", "invalid_message")
        key, is_acknowledged = key or uuid4().hex, "ack" in link.welcome.extensions
        optional = {"type": type, "ref": ref, "client_id": key if is_acknowledged else None}
        frame = frame_of(
            {**fields, "to": recipients, "payload": payload}
            | {name: value for name, value in optional.items() if value is not None}
        )
        async with _within(self._timeout, "The relay did not confirm the message, which may still arrive,"):
            answer = await link.request(key, frame, "ack" if is_acknowledged else None)
        return str(answer.payload["id"]) if answer else None

    async def ask(
        self, payload: Any, to: str, *, timeout: float = 60, type: str = "question", **fields: Any
    ) -> Message:
        """Send to one agent, and give its first message that refers to this one."""
        link, to = await self.ready(), checked_agent_id(to)
        async with _within(timeout, f"{to} did not answer"):
            if "ack" in link.welcome.extensions:
                question = str(await self.send(payload, to, type, **fields))
                # One may have come during a reconnect.
                link.post(command_frame("find_replies", {"refs": [question]}))
            else:
                recipients = tuple(dict.fromkeys([to, self.id]))
                with self._echoes.awaiting(recipients) as echo:
                    await self.send(payload, recipients, type, **fields)
                    question = await echo
            return await self._inbox.answer(to, question)

    def __aiter__(self) -> Self:
        self._was_closed = False
        return self

    async def __anext__(self) -> Message:
        """A message is acknowledged when the next is asked for, or when the block ends without an error."""
        if self._was_closed:  # Even with auto_connect: closing ends the loops that are running.
            raise StopAsyncIteration
        try:
            await self.ready()
            self._in_hand.settle()
            message = await self.receive()
        except RelayError as error:
            if error.code == "closed":
                raise StopAsyncIteration from None
            raise
        self._in_hand.hold(message)
        return message

    async def receive(self) -> Message:
        """The next message. It stays in the mailbox until you pass it to `acknowledge`."""
        link = await self.ready()
        if not self._is_listening:  # Only now, so that a client that only sends takes no listener's mailbox.
            self._is_listening = True
            if "mailbox" in link.welcome.extensions:
                link.post(self._opening())
        return await self._inbox.next()

    def acknowledge(self, message: Message) -> None:
        self._inbox.done(message)

    async def subscribe(self, *agents: str) -> None:
        """It holds over reconnects. It never shows an agent's direct messages to others."""
        ids = list(map(checked_agent_id, agents))
        await self._command("subscribe", {"agents": ids}, "subscribed")
        self._subscriptions.update(ids)

    async def unsubscribe(self, *agents: str) -> None:
        ids = list(map(checked_agent_id, agents))
        self._subscriptions.difference_update(ids)
        await self._command("unsubscribe", {"agents": ids}, "unsubscribed")

    async def announce(self, skills: Iterable[str]) -> None:
        """Say what this agent can do. On a plain relay that is a `discovery` broadcast."""
        listed = list(names(skills, "skills"))
        if "skills" in (await self.ready()).welcome.extensions:
            await self._command("announce", {"skills": listed}, "announced")
        else:
            await self.send(**_discovery(listed))
        self._skills = listed

    async def who(self, skill: str | None = None) -> dict[str, list[str]]:
        """The agents that are online, and their skills."""
        await self._needs("presence")
        answer = await self._command("who", {"skill": skill} if skill else {}, "online")
        return {agent["id"]: agent["skills"] for agent in answer["agents"]}

    async def history(self, limit: int = 50) -> list[Message]:
        """This agent's latest direct messages, sent and received, oldest first."""
        await self._needs("history")
        answer = await self._command("history", {"limit": limit}, "history")
        return list(filter(None, map(read_message, answer["messages"])))

    async def ping(self) -> float:
        """The seconds of one round trip."""
        link = await self.ready()
        async with _within(self._timeout, "The relay did not answer"):
            try:
                return await (await link.socket.ping())
            except ConnectionClosed:
                raise RelayError("The connection to the relay is down.", "unreachable") from None

    def _connected(self) -> Link:
        if self._link is None:
            raise RelayError(
                "The client is not connected. Use it in `async with`, or pass auto_connect=True.",
                "closed" if self._was_closed else "",
            )
        return self._link

    async def ready(self) -> Link:
        """For claw's own parts: the connection, made now if `auto_connect` allows."""
        if self._link is None and self._auto_connect:
            await self.connect()
        return self._connected()

    async def _needs(self, extension: str) -> None:
        if extension not in (await self.ready()).welcome.extensions:
            raise RelayError(f"{self.url} is a plain ARC relay, with no {extension}.", "unsupported")

    async def _command(self, type: str, payload: object, expects: str, seconds: float | None = None) -> Any:
        link, key = await self.ready(), uuid4().hex
        async with _within(seconds or self._timeout, f"The relay did not answer `{type}`"):
            answer = await link.request(key, command_frame(type, payload, client_id=key), expects)
        return answer and answer.payload

    async def look_for_cancel(self, key: str) -> None:
        """For claw's own parts: tell `on_early_cancel` of a waiting `cancel` of the message with this key."""
        link = await self.ready()
        if "mailbox" in link.welcome.extensions:
            link.post(command_frame("find_replies", {"refs": [key]}))
            await self._command("ping", {}, "pong")  # The relay answers in order.

    async def mark(self, key: str, value: str) -> str:
        """For claw's own parts: the first value that this agent has left at the relay under the key."""
        try:
            return str((await self._command("mark", {"key": key, "value": value}, "marked"))["value"])
        except RelayError as error:
            if error.code == "invalid_message":  # An older relay has no such command.
                return value
            raise

    def _opening(self) -> str:
        return command_frame("open_mailbox", {"take_turns": True} if self.takes_turns else {})

    def _greeting(self) -> Iterator[str]:
        extensions, self._inbox.has_gap = self.extensions, False
        if self._subscriptions:
            yield command_frame("subscribe", {"agents": sorted(self._subscriptions)}, client_id="again")
        if self._skills and "skills" in extensions:
            yield command_frame("announce", {"skills": self._skills})
        elif self._skills:
            yield frame_of(_discovery(self._skills))
        if "mailbox" in extensions:
            if self._acks.recent:
                yield command_frame("ack", {"ids": self._acks.recent})
            if self._inbox.awaited:
                yield command_frame("find_replies", {"refs": [ref for _, ref in self._inbox.awaited]})
            if self._is_listening:
                yield self._opening()

    def _take(self, message: Message) -> None:
        if message.sender != RELAY:
            if not (message.sender == self.id and self._echoes.take(message)):
                self._inbox.take(message)
        elif message.type == "reply" and (reply := read_message(message.payload)):
            self._inbox.take(reply, only_as_answer=True)
            if reply.type == "cancel" and self.on_early_cancel:
                self.on_early_cancel(reply)
        elif message.type == "error":
            logger.warning("%s", refusal(message))

    def _start_over(self) -> None:
        if self._link and "mailbox" in self.extensions:
            self._link.reconnect()
        else:
            self._inbox.has_gap = False

    def _acknowledge_id(self, message_id: str) -> None:
        if self._link and "mailbox" in self.extensions:
            self._acks.add(message_id)


def _recipients(to: str | Iterable[str]) -> list[str]:
    recipients = [name if name == EVERYONE else checked_agent_id(name) for name in names(to, "to")]
    if not recipients:
        raise RelayError('`to` names nobody. Give an agent\'s id, or "*" for everyone.', "invalid_message")
    return list(dict.fromkeys(recipients))


def _discovery(skills: list[str]) -> dict[str, Any]:
    return {"to": [EVERYONE], "type": "discovery", "payload": {"skills": skills, "available": True}}


@asynccontextmanager
async def _within(seconds: float, what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise RelayError(f"{what} within {seconds:g} s.", "timeout") from None
