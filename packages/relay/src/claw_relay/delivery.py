"""Serves a mailbox to the connection that holds it."""

import asyncio
from contextlib import suppress

from claw_relay.connection import Connection, text_frame
from claw_relay.errors import StoreError
from claw_relay.settings import WINDOW_BYTES, WINDOW_MESSAGES
from claw_relay.store import Store


class Delivery:
    """Always reads from the store, in the store's order, so a wake-up may be late, doubled or lost."""

    def __init__(self, connection: Connection, store: Store) -> None:
        self.connection = connection
        self.opened = connection.opened
        self.unacknowledged: dict[str, int] = {}  # The size of each.
        self._store = store
        self._position = 0
        self._due = self._doubtful = False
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
        self._doubtful = True
        self.wake()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        agent = self.connection.agent
        with suppress(StoreError):  # The next recheck tries again.
            while self._due:
                if self._doubtful and (sent := list(self.unacknowledged)):
                    self.acknowledged(await self._store.gone(agent, sent))
                self._doubtful = False
                if not await self._send_more():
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
        self.unacknowledged[message_id] = len(body)
        self.connection.send(text_frame(body))
