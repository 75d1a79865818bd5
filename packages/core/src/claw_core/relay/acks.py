"""Telling the relay which messages may leave the mailbox."""

import asyncio
from collections.abc import Callable

from claw_core.relay.message import command_frame

_MOST_IDS = 256


class Acks:
    """Those of one turn of the event loop share a frame."""

    def __init__(self, post: Callable[[str], None]) -> None:
        self._post = post
        self._loop = asyncio.get_running_loop()
        self._unsent: list[str] = []
        #: The latest that were sent. The relay confirms none, so they may be lost with a connection.
        self.recent: list[str] = []

    def add(self, message_id: str) -> None:
        if not self._unsent:
            self._loop.call_soon(self.flush)
        self._unsent.append(message_id)
        if len(self._unsent) >= _MOST_IDS:
            self.flush()

    def flush(self) -> None:
        if self._unsent:
            self._post(command_frame("ack", {"ids": self._unsent}))
            self.recent = (self.recent + self._unsent)[-_MOST_IDS:]
            self._unsent = []
