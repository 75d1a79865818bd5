"""Serves a mailbox so that senders take turns."""

from collections import deque

from claw_relay import wire
from claw_relay.connection import Connection
from claw_relay.delivery import Delivery
from claw_relay.settings import FAIR_WINDOWS, WINDOW_BYTES, WINDOW_MESSAGES
from claw_relay.store import Store


class FairDelivery(Delivery):
    """One sender may fill the window. The next message of each other sender then passes it.

    Each sender's messages keep their order.
    """

    def __init__(self, connection: Connection, store: Store) -> None:
        #: The positions of the messages that were passed over. The sender whose turn is next comes first.
        self._passed_over: dict[str, deque[int]] = {}
        #: The id of the latest message that was sent, for each sender who may have one unacknowledged.
        self._latest: dict[str, str] = {}
        super().__init__(connection, store)

    def acknowledged(self, ids: list[str]) -> None:
        self._due |= bool(self._passed_over)
        super().acknowledged(ids)

    async def _send_more(self) -> bool:
        self._due = False
        self._latest = {sender: id for sender, id in self._latest.items() if id in self.unacknowledged}
        await self._send_passed_over()
        if not self._has_room(FAIR_WINDOWS):
            self._due = True
            return False
        mail = await self._store.waiting(self.connection.agent, self._position, WINDOW_MESSAGES, WINDOW_BYTES)
        for position, message_id, body in mail:
            self._position = position
            sender = wire.sender_of(body)
            if sender not in self._passed_over and self._has_room_for(sender):
                self._send(message_id, body)
                self._latest[sender] = message_id
            else:
                self._passed_over.setdefault(sender, deque()).append(position)
        self._due |= bool(mail)
        return True

    async def _send_passed_over(self) -> None:
        while sender := next(filter(self._has_room_for, self._passed_over), None):
            position = self._passed_over[sender][0]
            for found, message_id, body in await self._store.waiting(
                self.connection.agent, position - 1, 1, 1
            ):
                if found == position:  # Otherwise it has been acknowledged meanwhile, as a reply can be.
                    self._send(message_id, body)
                    self._latest[sender] = message_id
            positions = self._passed_over.pop(sender)
            positions.popleft()
            if positions:
                self._passed_over[sender] = positions

    def _has_room_for(self, sender: str) -> bool:
        is_being_served = self._latest.get(sender) in self.unacknowledged
        return self._has_room(1 if is_being_served else FAIR_WINDOWS)

    def _has_room(self, windows: int) -> bool:
        sizes = self.unacknowledged.values()
        return len(sizes) < windows * WINDOW_MESSAGES and sum(sizes) < windows * WINDOW_BYTES
