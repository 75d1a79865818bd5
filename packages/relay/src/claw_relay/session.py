"""The receiving side of one WebSocket: carries out its messages in the order of sending."""

import asyncio
import logging
from collections import deque
from typing import NamedTuple

from aiohttp import WSMsgType

from claw_relay import commands, wire
from claw_relay.cluster import Live
from claw_relay.command import Command, read
from claw_relay.commands import Ids
from claw_relay.connection import Connection
from claw_relay.hub import Hub
from claw_relay.settings import MIB, TOPICS
from claw_relay.store import DirectMessage, Receipt
from claw_relay.store.base import StoreError
from claw_relay.topics.broadcasts import take_embedding
from claw_relay.wire import InvalidMessage

logger = logging.getLogger("claw_relay")

# With this much read and not yet carried out, reading pauses and TCP slows the sender.
_BACKLOG_STEPS = 512
_BACKLOG_BYTES = MIB
#: What a client says again on each new connection: its subscriptions, its skills and each of its topics.
_SET_UP_COMMANDS = ("subscribe", "announce", "semantic_subscribe")
_UNMETERED_SET_UP = 2 + TOPICS


class _Refusal(NamedTuple):
    client_id: str | None
    code: str
    message: str
    retry_after: float = 0


class _Broadcast(NamedTuple):
    client_id: str
    id: str
    event: Live


class _Forwarded(NamedTuple):
    """A message without a client_id that names an agent of another relay."""

    event: Live


_Step = Live | _Forwarded | DirectMessage | Ids | _Broadcast | Command | _Refusal


class Session:
    def __init__(self, hub: Hub, connection: Connection) -> None:
        self._hub = hub
        self._connection = connection
        self._backlog: deque[_Step] = deque()
        self._backlog_bytes = 0
        self._set_up_left = _UNMETERED_SET_UP
        self._worker: asyncio.Task[None] | None = None

    async def run(self) -> None:
        connection = self._connection
        try:
            while not connection.closing:
                frame = await connection.socket.receive()
                if connection.closing or frame.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    break
                step = self._parse(frame.data)
                if isinstance(step, Live) and not self._worker:
                    self._hub.emit(step)
                    continue
                self._backlog.append(step)
                self._backlog_bytes += len(frame.data)
                self._worker = self._worker or asyncio.create_task(self._work())
                if len(self._backlog) >= _BACKLOG_STEPS or self._backlog_bytes >= _BACKLOG_BYTES:
                    await self._worker
        finally:
            if self._worker:  # A client may send its last acknowledgements and leave at once.
                await self._worker

    def _parse(self, data: str | bytes) -> _Step:
        client_id = None  # Read as early as it can be, so that a refusal names it.
        step: _Step
        try:
            text = data if isinstance(data, str) else data.decode()
            fields = wire.parse(text)
            if self._connection.wants_acks:
                client_id = wire.client_id_of(fields)
            wire.check_bounds(text)
            to = wire.recipients(fields)
            if wire.RELAY in to:
                client_id = wire.client_id_of(fields)
                kind = wire.text_field(fields, "type")
                if kind == "ack":
                    return read(fields, Ids)
                step = Command(self._hub, self._connection, kind, fields, client_id)
                # Like `ack`, these are not metered: the limit must not stop an agent from receiving.
                if kind == "open_mailbox":
                    return step
                if kind in _SET_UP_COMMANDS and self._set_up_left:
                    self._set_up_left -= 1
                    return step
            else:
                step = self._to_agents(fields, to, client_id)
        except InvalidMessage as error:
            step = _Refusal(client_id, error.code, str(error))
        except UnicodeDecodeError:
            step = _Refusal(None, "invalid_message", "A message must be UTF-8.")
        if wait := self._hub.message_rate.take(self._connection.agent):
            return _Refusal(client_id, "rate_limited", "Too many messages.", wait)
        return step

    def _to_agents(self, fields: wire.Fields, to: list[str], client_id: str | None) -> _Step:
        sender = self._connection.agent
        embedding = None
        if ("embedding" in fields or "keywords" in fields) and wire.EVERYONE in to:
            embedding = take_embedding(fields, is_checked=self._connection.knows_topics)
        body = wire.stamp(fields, sender)
        if client_id is None:
            event = Live(sender, to, body, embedding)
            return _Forwarded(event) if "@" in "".join(to) and wire.EVERYONE not in to else event
        if wire.EVERYONE in to:
            return _Broadcast(client_id, fields["id"], Live(sender, to, body, embedding))
        if not to:
            raise InvalidMessage("`to` names nobody.")
        return DirectMessage(client_id, fields["id"], fields["ts"], to, wire.ref_of(fields), body)

    async def _work(self) -> None:
        connection, backlog = self._connection, self._backlog
        try:
            while backlog and not connection.closing:
                if isinstance(backlog[0], DirectMessage | Ids):
                    await self._commit()
                else:
                    await self._execute(backlog.popleft())
        except StoreError:
            # Taking a later message now would put it ahead of the one that failed.
            connection.close(1013, "The store is unavailable")
        except Exception:
            logger.exception("A message from %s could not be handled.", connection.agent)
            connection.close(1011, "Internal error")
        finally:
            self._worker, self._backlog_bytes = None, 0

    async def _commit(self) -> None:
        """Store the run of messages and acknowledgements at the head of the backlog."""
        messages: list[DirectMessage] = []
        ids: list[str] = []
        while self._backlog and isinstance(step := self._backlog[0], DirectMessage | Ids):
            self._backlog.popleft()
            if isinstance(step, DirectMessage):
                messages.append(step)
            else:
                ids += step.ids
        if not self._backlog:
            self._backlog_bytes = 0
        if messages:
            try:
                receipts = await self._hub.post(self._connection.agent, messages)
            except StoreError:
                self._unavailable(messages[0].client_id)
                raise
            for message, receipt in zip(messages, receipts, strict=True):
                self._confirm(message.client_id, receipt)
        # After the messages: an answer must be safe before its question leaves the mailbox.
        if ids:
            await self._hub.acknowledge(self._connection.agent, ids)

    async def _execute(self, step: _Step) -> None:
        connection = self._connection
        if isinstance(step, Live):
            self._hub.emit(step)
        elif isinstance(step, _Forwarded):
            self._hub.emit(step.event)
            await self._hub.outbound.post_unacknowledged(step.event)
        elif isinstance(step, _Broadcast):
            self._hub.emit(step.event)
            connection.notify("ack", {"id": step.id, "stored": False}, step.client_id)
        elif isinstance(step, _Refusal):
            details = {"retry_after": step.retry_after} if step.retry_after else {}
            connection.refuse(step.code, step.message, step.client_id, **details)
        elif isinstance(step, Command):
            try:
                await commands.run(step)
            except InvalidMessage as error:
                connection.refuse(error.code, str(error), step.client_id)
            except StoreError:
                self._unavailable(step.client_id)
                raise
            await asyncio.sleep(0)  # Answers can be large: each is written before the next is made.

    def _confirm(self, client_id: str, receipt: Receipt) -> None:
        if receipt.outcome == "unknown_recipient":
            message = f"No agent has the id {receipt.agents[0][:129]!r}."
            if "@" in receipt.agents[0]:
                message += (
                    " An agent of another relay is `id@relay`, and that relay must be paired with this one."
                )
            self._connection.refuse(receipt.outcome, message, client_id)
        elif receipt.outcome == "mailbox_full":
            self._connection.refuse(
                receipt.outcome, f"The mailbox of {receipt.agents[0]} is full.", client_id
            )
        else:
            self._connection.notify("ack", {"id": receipt.id, "stored": receipt.stored}, client_id)

    def _unavailable(self, client_id: str | None) -> None:
        self._connection.refuse("unavailable", "The store is failing. Connect and send again.", client_id)
