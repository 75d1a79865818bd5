"""The receiving side of one WebSocket: carries out its messages in the order of sending."""

import asyncio
import logging
from collections import deque
from typing import NamedTuple

from aiohttp import WSMsgType

from claw_relay import wire
from claw_relay.commands import Command, Ids, read
from claw_relay.connection import Connection
from claw_relay.errors import Invalid, StoreError
from claw_relay.hub import Hub
from claw_relay.network import Live
from claw_relay.settings import MIB
from claw_relay.store import Letter, Receipt

logger = logging.getLogger("claw_relay")

# With this much read and not yet carried out, reading pauses and TCP slows the sender.
_BACKLOG_STEPS = 512
_BACKLOG_BYTES = MIB
_UNMETERED = ("ack", "open_mailbox")


class Refusal(NamedTuple):
    client_id: str | None
    code: str
    message: str
    retry_after: float = 0


class Broadcast(NamedTuple):
    client_id: str
    id: str
    event: Live


Step = Live | Letter | Ids | Broadcast | Command | Refusal


class Session:
    def __init__(self, hub: Hub, connection: Connection) -> None:
        self._hub = hub
        self._connection = connection
        self._backlog: deque[Step] = deque()
        self._backlog_bytes = 0
        self._worker: asyncio.Task[None] | None = None

    async def run(self) -> None:
        connection = self._connection
        try:
            while not connection.closing:
                frame = await connection.socket.receive()
                if connection.closing or frame.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    break
                step = self._understand(frame.data)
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

    def _understand(self, data: str | bytes) -> Step:
        connection = self._connection
        client_id = None
        step: Step
        try:
            text = data if isinstance(data, str) else data.decode()
            fields = wire.parse(text)
            if connection.wants_acks and "client_id" in fields:
                client_id = _client_id(fields)
            wire.check_bounds(text)
            to = wire.recipients(fields)
            if wire.RELAY in to:
                if client_id is None:
                    client_id = _client_id(fields)
                kind = wire.text_field(fields, "type")
                step = (
                    read(fields, Ids)
                    if kind == "ack"
                    else Command(self._hub, connection, kind, fields, client_id)
                )
                if kind in _UNMETERED:
                    return step
            else:
                body = wire.stamp(fields, connection.agent)
                if client_id is None:
                    step = Live(connection.agent, to, body)
                elif wire.EVERYONE in to:
                    step = Broadcast(client_id, fields["id"], Live(connection.agent, to, body))
                elif to:
                    step = Letter(client_id, fields["id"], fields["ts"], to, wire.ref_of(fields), body)
                else:
                    raise Invalid("`to` names nobody.")
        except Invalid as error:
            step = Refusal(client_id, "invalid_message", str(error))
        except UnicodeDecodeError:
            step = Refusal(None, "invalid_message", "A message must be UTF-8.")
        if wait := self._hub.messages.take(connection.agent):
            return Refusal(client_id, "rate_limited", "Too many messages.", wait)
        return step

    async def _work(self) -> None:
        connection, backlog = self._connection, self._backlog
        try:
            while backlog and not connection.closing:
                if isinstance(backlog[0], Letter | Ids):
                    await self._commit()
                else:
                    await self._carry_out(backlog.popleft())
        except StoreError:
            # Taking a later message now would put it ahead of the one that failed.
            connection.close(1013, "The store is unavailable")
        except Exception:
            logger.exception("A message from %s could not be handled.", connection.agent)
            connection.close(1011, "Internal error")
        finally:
            self._worker, self._backlog_bytes = None, 0

    async def _commit(self) -> None:
        """Store the run of letters and acknowledgements at the head of the backlog."""
        letters: list[Letter] = []
        ids: list[str] = []
        while self._backlog and isinstance(step := self._backlog[0], Letter | Ids):
            self._backlog.popleft()
            if isinstance(step, Letter):
                letters.append(step)
            else:
                ids += step.ids
        if not self._backlog:
            self._backlog_bytes = 0
        if letters:
            try:
                receipts = await self._hub.post(self._connection.agent, letters)
            except StoreError:
                self._unavailable(letters[0].client_id)
                raise
            for letter, receipt in zip(letters, receipts, strict=True):
                self._confirm(letter.client_id, receipt)
        # After the letters: an answer must be safe before its question leaves the mailbox.
        if ids:
            await self._hub.acknowledge(self._connection.agent, ids)

    async def _carry_out(self, step: Step) -> None:
        connection = self._connection
        if isinstance(step, Live):
            self._hub.emit(step)
        elif isinstance(step, Broadcast):
            self._hub.emit(step.event)
            connection.tell("ack", {"id": step.id, "stored": False}, step.client_id)
        elif isinstance(step, Refusal):
            details = {"retry_after": step.retry_after} if step.retry_after else {}
            connection.refuse(step.code, step.message, step.client_id, **details)
        elif isinstance(step, Command):
            try:
                await step.run()
            except Invalid as error:
                connection.refuse("invalid_message", str(error), step.client_id)
            except StoreError:
                self._unavailable(step.client_id)
                raise
            await asyncio.sleep(0)  # Answers can be large: each is written before the next is made.

    def _confirm(self, client_id: str, receipt: Receipt) -> None:
        if receipt.outcome == "unknown_recipient":
            message = f"No agent has the id {receipt.agents[0][:64]!r}."
            self._connection.refuse(receipt.outcome, message, client_id)
        elif receipt.outcome == "mailbox_full":
            self._connection.refuse(
                receipt.outcome, f"The mailbox of {receipt.agents[0]} is full.", client_id
            )
        else:
            self._connection.tell("ack", {"id": receipt.id, "stored": receipt.stored}, client_id)

    def _unavailable(self, client_id: str | None) -> None:
        self._connection.refuse("unavailable", "The store is failing. Connect and send again.", client_id)


def _client_id(fields: wire.Fields) -> str | None:
    """Take it out of the message: it is between the sender and the relay."""
    client_id = wire.text_field(fields, "client_id")
    if client_id is not None and not 0 < len(client_id) <= 64:
        raise Invalid("`client_id` must have 1 to 64 characters.")
    return client_id
