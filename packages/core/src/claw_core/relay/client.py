"""An agent's connection to a relay."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from websockets.exceptions import ConnectionClosed

from claw_core.providers.base import names
from claw_core.relay.acks import AckBatcher, UnackedMessages
from claw_core.relay.connection import RelayConnection, read_error, time_limit
from claw_core.relay.embeddings import EmbeddingModel
from claw_core.relay.federation import FederationMethods
from claw_core.relay.inbox import Inbox, SentIds
from claw_core.relay.message import (
    EVERYONE,
    LONGEST_KEY,
    RELAY,
    Message,
    RelayError,
    checked_address,
    checked_agent_id,
    checked_recipients,
    command_frame,
    discovery_fields,
    frame_of,
    read_message,
)
from claw_core.relay.proposals import is_voting_notice
from claw_core.relay.registration import relay_token, relay_url
from claw_core.relay.topics import TopicMethods
from claw_core.relay.voting import VotingMethods

_CLOSE_SECONDS = 5

logger = logging.getLogger("claw")


class RelayClient(TopicMethods, VotingMethods, FederationMethods):
    """An agent's connection to an ARC relay.

    Use it in `async with`, and read its messages with `async for`.

    Args:
        url: The relay's address. By default, it comes from ARC_RELAY or the configuration.
        token: The agent's token. By default, it comes from ARC_TOKEN or the saved credentials.
        timeout: The most seconds to wait for the relay to answer a request.
        auto_connect: Whether to connect on first use, without `async with`.
        embeddings: What makes the vectors for routing by topic: a function from a text to its vector, sync or
            async, or a LangChain or LlamaIndex embedding model. Without it, keywords are matched.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        auto_connect: bool = False,
        embeddings: EmbeddingModel | None = None,
    ) -> None:
        self._url = relay_url(url)
        secret = relay_token(token, self._url)
        self._token: Callable[[], str] = lambda: secret  # A closure keeps it out of vars() and pickles.
        self._timeout = timeout
        self._auto_connect = auto_connect
        self._connection: RelayConnection | None = None
        self._connecting = asyncio.Lock()
        #: The event loop that the connection lives on.
        self.loop: asyncio.AbstractEventLoop | None = None
        #: Told of a `cancel` that has overtaken the mailbox. The message still comes in its turn.
        self.on_early_cancel: Callable[[Message], None] | None = None
        #: Whether senders take turns, where otherwise all messages come in the order of sending.
        self.takes_turns = False
        self._was_closed = False
        self._subscriptions: set[str] = set()
        #: The payload of the latest `announce`.
        self._announced: dict[str, Any] = {"skills": []}
        self._set_up_topics(embeddings)

    def __repr__(self) -> str:
        return f"RelayClient({self.url!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should share one connection.

    @property
    def url(self) -> str:
        """The relay's WebSocket URL."""
        return str(self._url)

    @property
    def id(self) -> str:
        """This agent's id, as the relay knows it."""
        return self._connected().welcome.agent_id

    @property
    def extensions(self) -> frozenset[str]:
        """The protocol extensions that the relay offers. A plain ARC relay has none."""
        return self._connected().welcome.extensions

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and self._connection:
            self._unacked.drop()  # The program may not have dealt with them.
        await self.close()

    async def connect(self) -> None:
        """Connect to the relay. Once it is connected, the client reconnects by itself.

        Raises:
            RelayError: The relay cannot be reached, or refuses the token.
        """
        async with self._connecting:
            if self._connection is not None:
                return
            self._inbox = Inbox(self._acknowledge_id, self._redeliver)
            connection = RelayConnection(
                self._url,
                setup_frames=self._setup_frames,
                on_message=self._on_message,
                on_end=self._inbox.end,
            )
            self._unacked = UnackedMessages(self._inbox)
            self._acks = AckBatcher(connection.post)
            self._sent_ids = SentIds()
            self._is_listening = False
            await connection.start(self._token())
            self._connection = connection
            self.loop = asyncio.get_running_loop()
            self._was_closed = False
            for frame in self._setup_frames():
                connection.post(frame)

    async def close(self) -> None:
        """Acknowledge the messages that have been handled, and disconnect."""
        if (connection := self._connection) is None:
            return
        try:
            self._unacked.acknowledge_finished()
            self._acks.flush()
            if self._acks.recent:  # The pong shows that the relay has taken them.
                with suppress(RelayError):  # Then the next listener gets those messages again.
                    await self._command("ping", {}, "pong", _CLOSE_SECONDS)
        finally:
            self._connection = self.loop = None
            self._was_closed = True
            await connection.stop()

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
        """Send a message, and return its id once the relay has acknowledged it.

        A plain ARC relay acknowledges nothing, so there the result is None.

        Args:
            payload: The content, which is any JSON value.
            to: An agent's id, several ids, or "*" for everyone. An agent of a paired relay is `id@relay`.
            type: The kind of message, such as "question" or "data".
            ref: The id of the message that this one answers.
            key: An idempotency key of up to 64 characters. A direct message that is sent again with the same
                key, even by another process, arrives once.
            **fields: Further fields of the message, such as a broadcast's `keywords` for those who follow topics.
        """
        connection = await self.ready()
        recipients = checked_recipients(to)
        if key is not None and not (isinstance(key, str) and len(key) <= LONGEST_KEY):
            raise RelayError(f"`key` must be a text of up to {LONGEST_KEY} characters.", "invalid_message")
        if EVERYONE in recipients and "topics" in connection.welcome.extensions:
            fields = await self._broadcast_fields(payload, fields)
        key = key or uuid4().hex
        is_acknowledged = "ack" in connection.welcome.extensions
        optional = {"type": type, "ref": ref, "client_id": key if is_acknowledged else None}
        frame = frame_of(
            {**fields, "to": recipients, "payload": payload}
            | {name: value for name, value in optional.items() if value is not None}
        )
        async with time_limit(
            self._timeout, "The relay did not confirm the message, which may still arrive,"
        ):
            answer = await connection.request(key, frame, "ack" if is_acknowledged else None)
        return str(answer.payload["id"]) if answer else None

    async def ask(
        self, payload: Any, to: str, *, timeout: float = 60, type: str = "question", **fields: Any
    ) -> Message:
        """Send a message to one agent, and return that agent's first message that refers to it.

        Args:
            payload: The content, which is any JSON value.
            to: The id of the agent to ask.
            timeout: The most seconds to wait for the answer.
            type: The kind of message.
            **fields: Further fields of the message.
        """
        connection = await self.ready()
        to = checked_address(to)
        async with time_limit(timeout, f"{to} did not answer"):
            if "ack" in connection.welcome.extensions:
                question = str(await self.send(payload, to, type, **fields))
                # One may have come during a reconnect.
                connection.post(command_frame("find_replies", {"refs": [question]}))
            else:
                recipients = tuple(dict.fromkeys([to, self.id]))
                with self._sent_ids.awaiting(recipients) as sent_id:
                    await self.send(payload, recipients, type, **fields)
                    question = await sent_id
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
            self._unacked.acknowledge_finished()
            message = await self.receive()
        except RelayError as error:
            if error.code == "closed":
                raise StopAsyncIteration from None
            raise
        self._unacked.hold(message)
        return message

    async def receive(self) -> Message:
        """Wait for the next message. It stays in the mailbox until you pass it to `acknowledge`."""
        connection = await self.ready()
        if not self._is_listening:  # Only now, so that a client that only sends takes no listener's mailbox.
            self._is_listening = True
            if "mailbox" in connection.welcome.extensions:
                connection.post(self._open_mailbox_frame())
        return await self._inbox.next()

    def acknowledge(self, message: Message) -> None:
        """Tell the relay that a message has been handled, so that it leaves the mailbox.

        Args:
            message: A message that `receive` returned.
        """
        self._inbox.done(message)

    async def subscribe(self, *agents: str) -> None:
        """Subscribe to agents, also after a reconnect. This never shows their direct messages to others.

        Args:
            *agents: The agents' ids.
        """
        ids = list(map(checked_agent_id, agents))
        await self._command("subscribe", {"agents": ids}, "subscribed")
        self._subscriptions.update(ids)

    async def unsubscribe(self, *agents: str) -> None:
        """End subscriptions to agents.

        Args:
            *agents: The agents' ids.
        """
        ids = list(map(checked_agent_id, agents))
        self._subscriptions.difference_update(ids)
        await self._command("unsubscribe", {"agents": ids}, "unsubscribed")

    async def announce(self, skills: Iterable[str]) -> None:
        """Say what this agent can do. On a plain relay, this sends a `discovery` broadcast.

        Args:
            skills: The names of the skills. They replace any that were announced before.
        """
        listed = list(names(skills, "skills"))
        extensions = (await self.ready()).welcome.extensions
        payload = await self._skills_payload(listed) if "topics" in extensions else {"skills": listed}
        if "skills" in extensions:
            await self._command("announce", payload, "announced")
        else:
            await self.send(**discovery_fields(listed))
        self._announced = payload

    async def who(self, skill: str | None = None) -> dict[str, list[str]]:
        """Return the ids of the agents that are online, each with its skills.

        Args:
            skill: Keep only the agents with a skill that contains this text, in any letter case.
        """
        await self._require_extension("presence")
        answer = await self._command("who", {"skill": skill} if skill else {}, "online")
        return {agent["id"]: agent["skills"] for agent in answer["agents"]}

    async def history(self, limit: int = 50) -> list[Message]:
        """Return this agent's latest direct messages, sent and received, oldest first.

        Args:
            limit: The most messages to return.
        """
        await self._require_extension("history")
        answer = await self._command("history", {"limit": limit}, "history")
        return list(filter(None, map(read_message, answer["messages"])))

    async def ping(self) -> float:
        """Return the seconds that one round trip to the relay takes."""
        connection = await self.ready()
        async with time_limit(self._timeout, "The relay did not answer"):
            try:
                return await (await connection.socket.ping())
            except ConnectionClosed:
                raise RelayError("The connection to the relay is down.", "unreachable") from None

    def _connected(self) -> RelayConnection:
        if self._connection is None:
            raise RelayError(
                "The client is not connected. Use it in `async with`, or pass auto_connect=True.",
                "closed" if self._was_closed else "",
            )
        return self._connection

    async def ready(self) -> RelayConnection:
        """Return the connection, and make it first if `auto_connect` allows. This is for claw's own use."""
        if self._connection is None and self._auto_connect:
            await self.connect()
        return self._connected()

    async def _require_extension(self, extension: str) -> None:
        if extension not in (await self.ready()).welcome.extensions:
            raise RelayError(
                f"{self.url} offers no {extension}. It is a plain ARC relay, or an older claw-relay.",
                "unsupported",
            )

    async def _command(self, type: str, payload: object, expects: str, seconds: float | None = None) -> Any:
        connection = await self.ready()
        key = uuid4().hex
        async with time_limit(seconds or self._timeout, f"The relay did not answer `{type}`"):
            answer = await connection.request(key, command_frame(type, payload, client_id=key), expects)
        return answer and answer.payload

    async def look_for_cancel(self, key: str) -> None:
        """Pass any waiting `cancel` of a message to `on_early_cancel`. This is for claw's own use.

        Args:
            key: The key that the message was sent with.
        """
        connection = await self.ready()
        if "mailbox" in connection.welcome.extensions:
            connection.post(command_frame("find_replies", {"refs": [key]}))
            await self._command("ping", {}, "pong")  # The relay answers in order.

    async def mark(self, key: str, value: str) -> str:
        """Store a value at the relay unless its key has one, and return the stored value.

        This is for claw's own use.

        Args:
            key: The key, which belongs to this agent alone.
            value: The value to store.
        """
        try:
            return str((await self._command("mark", {"key": key, "value": value}, "marked"))["value"])
        except RelayError as error:
            if error.code == "invalid_message":  # An older relay has no such command.
                return value
            raise

    def _open_mailbox_frame(self) -> str:
        return command_frame("open_mailbox", {"take_turns": True} if self.takes_turns else {})

    def _setup_frames(self) -> Iterator[str]:
        self._inbox.has_gap = False
        extensions = self.extensions
        if self._subscriptions:
            yield command_frame("subscribe", {"agents": sorted(self._subscriptions)}, client_id="again")
        yield from self._topic_frames()
        if self._announced["skills"] and "skills" in extensions:
            yield command_frame("announce", self._announced)
        elif self._announced["skills"]:
            yield frame_of(discovery_fields(self._announced["skills"]))
        if "mailbox" in extensions:
            if self._acks.recent:
                yield command_frame("ack", {"ids": self._acks.recent})
            if self._inbox.awaited:
                yield command_frame("find_replies", {"refs": [ref for _, ref in self._inbox.awaited]})
            if self._is_listening:
                yield self._open_mailbox_frame()

    def _on_message(self, message: Message) -> None:
        if self._is_unfiltered(message):
            return
        if message.sender != RELAY:
            is_only_an_echo = message.sender == self.id and self._sent_ids.take(message)
            if not is_only_an_echo:
                self._inbox.take(message)
        elif is_voting_notice(message) and "voting" in self.extensions:
            self._inbox.take(message)
        elif message.type == "reply" and (reply := read_message(message.payload)):
            self._inbox.take(reply, only_as_answer=True)
            if reply.type == "cancel" and self.on_early_cancel:
                self.on_early_cancel(reply)
        elif message.type == "error":
            logger.warning("%s", read_error(message))

    def _redeliver(self) -> None:
        if self._connection and "mailbox" in self.extensions:
            self._connection.reconnect()
        else:
            self._inbox.has_gap = False

    def _acknowledge_id(self, message_id: str) -> None:
        if self._connection and "mailbox" in self.extensions:
            self._acks.add(message_id)
