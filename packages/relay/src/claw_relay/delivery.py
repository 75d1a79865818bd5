"""Serves a mailbox to the connection that holds it, in the order of sending or with senders taking turns."""

import asyncio
from collections import deque
from contextlib import suppress

from claw_relay import wire
from claw_relay.connection import Connection, text_frame
from claw_relay.settings import FAIR_WINDOWS, WINDOW_BYTES, WINDOW_MESSAGES
from claw_relay.store import Store
from claw_relay.store.base import StoreError


class Delivery:
    """Always reads from the store, in the store's order, so a wake-up may be late, doubled or lost."""

    def __init__(self, connection: Connection, store: Store) -> None:
        self.connection = connection
        self.opened = connection.opened
        self.unacknowledged: dict[str, int] = {}  # The size of each.
        self._store = store
        self._position = 0
        self._discarded: list[str] = []
        self._due = self._needs_recheck = False
        self._task: asyncio.Task[None] | None = None
        self.wake()

    def wake(self) -> None:
        self._due = True
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())

    def acknowledged(self, ids: list[str]) -> None:
        for message_id in ids:
            self.unacknowledged.pop(message_id, None)
        if self._due:
            self.wake()

    def recheck(self) -> None:
        """Word of a message or of an acknowledgement may have been lost."""
        self._needs_recheck = True
        self.wake()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        agent = self.connection.agent
        with suppress(StoreError):  # The next recheck tries again.
            while self._due:
                if self._needs_recheck and (sent := list(self.unacknowledged)):
                    self.acknowledged(await self._store.gone(agent, sent))
                self._needs_recheck = False
                has_room = await self._send_more()
                if self._discarded:
                    await self._store.acknowledge(agent, self._discarded)
                    self._discarded = []
                elif not has_room:
                    return

    async def _send_more(self) -> bool:
        """False if the window is full."""
        room = WINDOW_MESSAGES - len(self.unacknowledged)
        budget = WINDOW_BYTES - sum(self.unacknowledged.values())
        if room <= 0 or budget <= 0:
            return False
        self._due = False
        mail = await self._store.waiting(self.connection.agent, self._position, room, budget)
        for position, message_id, body in mail:
            self._position = position
            self._send(message_id, body)
            budget -= len(body)
        self._due |= len(mail) == room or budget <= 0
        return True

    def _send(self, message_id: str, body: bytes) -> None:
        if self.connection.understands(body):
            self.unacknowledged[message_id] = len(body)
            self.connection.send(text_frame(body))
        else:
            self._discarded.append(message_id)


class FairDelivery(Delivery):
    """One sender may fill the window. The next message of each other sender then passes it.

    Each sender's messages keep their order.
    """

    def __init__(self, connection: Connection, store: Store) -> None:
        #: The positions of the messages that were deferred. The sender whose turn is next comes first.
        self._deferred: dict[str, deque[int]] = {}
        #: The id of the latest message that was sent, for each sender who may have one unacknowledged.
        self._latest: dict[str, str] = {}
        super().__init__(connection, store)

    def acknowledged(self, ids: list[str]) -> None:
        self._due |= bool(self._deferred)
        super().acknowledged(ids)

    async def _send_more(self) -> bool:
        self._due = False
        self._latest = {sender: id for sender, id in self._latest.items() if id in self.unacknowledged}
        await self._send_deferred()
        if not self._has_room(FAIR_WINDOWS):
            self._due = True
            return False
        mail = await self._store.waiting(self.connection.agent, self._position, WINDOW_MESSAGES, WINDOW_BYTES)
        for position, message_id, body in mail:
            self._position = position
            sender = wire.sender_of(body)
            if sender not in self._deferred and self._has_room_for(sender):
                self._send(message_id, body)
                self._latest[sender] = message_id
            else:
                self._deferred.setdefault(sender, deque()).append(position)
        self._due |= bool(mail)
        return True

    async def _send_deferred(self) -> None:
        while sender := next(filter(self._has_room_for, self._deferred), None):
            position = self._deferred[sender][0]
            for found, message_id, body in await self._store.waiting(
                self.connection.agent, position - 1, 1, 1
            ):
                if found == position:  # Otherwise it has been acknowledged meanwhile, as a reply can be.
                    self._send(message_id, body)
                    self._latest[sender] = message_id
            positions = self._deferred.pop(sender)
            positions.popleft()
            if positions:
                self._deferred[sender] = positions

    def _has_room_for(self, sender: str) -> bool:
        is_being_served = self._latest.get(sender) in self.unacknowledged
        return self._has_room(1 if is_being_served else FAIR_WINDOWS)

    def _has_room(self, windows: int) -> bool:
        sizes = self.unacknowledged.values()
        return len(sizes) < windows * WINDOW_MESSAGES and sum(sizes) < windows * WINDOW_BYTES
