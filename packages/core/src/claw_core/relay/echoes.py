"""Learning a message's id from a plain relay, which shows it to a sender only if that is among the recipients."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from claw_core.relay.message import Message


class Echoes:
    def __init__(self) -> None:
        self._awaited: list[tuple[tuple[str, ...], asyncio.Future[str]]] = []

    @contextmanager
    def awaiting(self, to: tuple[str, ...]) -> Iterator[asyncio.Future[str]]:
        """The id of this agent's next message to these recipients."""
        message_id: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._awaited.append((to, message_id))
        try:
            yield message_id
        finally:
            self._awaited.remove((to, message_id))

    def take(self, own: Message) -> bool:
        """True if the message came back only for its id. One to this agent alone is meant for it, too."""
        for to, message_id in self._awaited:
            if to == own.to and not message_id.done():
                message_id.set_result(own.id)
                return len(to) > 1
        return False
