"""Incoming messages: each once, in order, and answers to those who wait for them."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from claw_core.lru import LruCache
from claw_core.relay.message import LONGEST_KEY, Message, RelayError

_MAX_UNREAD = 10_000
_MAX_UNREAD_BYTES = 64 * 1024 * 1024
_ROOM_WITH_STORED = 1.1  # A relay sends at most 768, or about 6 MiB, that are unacknowledged.
_IDS_KEPT = 2 * _MAX_UNREAD
_ANSWERS_KEPT = 256

logger = logging.getLogger("claw")


def _identity(message: Message) -> tuple[str, str]:
    # A broadcast that was sent again has a new id, and its old client_id.
    if message.is_broadcast and message.client_id and len(message.client_id) <= LONGEST_KEY:
        return message.sender, message.client_id
    return message.sender, message.id


class Inbox:
    """The messages that have arrived and are not yet read.

    `redeliver` has the relay deliver the mailbox again, and clears `has_gap` before it does.
    """

    def __init__(self, acknowledge: Callable[[str], None], redeliver: Callable[[], None]) -> None:
        self._acknowledge, self._redeliver = acknowledge, redeliver
        #: A message that may be stored was dropped, and later ones must not overtake it.
        self.has_gap = False
        self._unread_bytes = 0
        self._unread: deque[Message] = deque()
        self._changed = asyncio.Event()
        #: Whether each message that came has been dealt with.
        self._seen: LruCache[tuple[str, str], bool] = LruCache(_IDS_KEPT)
        self._answers: LruCache[tuple[str, str], Message] = LruCache(_ANSWERS_KEPT)
        self.awaited: dict[tuple[str, str], asyncio.Future[Message]] = {}
        self._end: RelayError | None = None
        self._is_overflowing = False

    def take(self, message: Message, *, only_as_answer: bool = False) -> None:
        is_done = self._seen.get(_identity(message))
        if is_done is not None and message.id:
            if is_done:
                self.done(message)  # The relay did not get the first acknowledgement.
            return
        if message.ref:
            waiting = self.awaited.get((message.sender, message.ref))
            if waiting and not waiting.done():
                waiting.set_result(message)
                self.done(message)
                return
            # It may have overtaken the acknowledgement that tells the asker its question's id.
            self._answers[(message.sender, message.ref)] = message
        if not only_as_answer and self._has_room(message):
            self._seen[_identity(message)] = False
            self._unread.append(message)
            self._unread_bytes += message.size
            self._changed.set()

    def requeue(self, message: Message) -> None:
        self._unread.appendleft(message)
        self._unread_bytes += message.size
        self._changed.set()

    def _has_room(self, message: Message) -> bool:
        is_stored = bool(message.client_id) and not message.is_broadcast
        fill = max(len(self._unread) / _MAX_UNREAD, self._unread_bytes / _MAX_UNREAD_BYTES)
        if is_stored:
            has_room = fill < _ROOM_WITH_STORED and not self.has_gap
            self.has_gap = not has_room
        else:
            has_room = fill < 1
        if not (has_room or self._is_overflowing):
            logger.warning("Too many relay messages are unread. Those that no mailbox holds are dropped.")
        self._is_overflowing = not has_room
        return has_room

    def done(self, message: Message) -> None:
        self._seen[_identity(message)] = True
        if not message.is_broadcast:
            self._acknowledge(message.id)

    async def next(self) -> Message:
        while not self._unread:
            if self._end:
                raise self._end
            if self.has_gap:
                self._redeliver()
            self._changed.clear()
            await self._changed.wait()
        message = self._unread.popleft()
        self._unread_bytes -= message.size
        return message

    async def answer(self, sender: str, ref: str) -> Message:
        if early := self._answers.pop((sender, ref), None):
            if early in self._unread:
                self._unread_bytes -= self._unread[self._unread.index(early)].size
                self._unread.remove(early)
            self.done(early)
            return early
        if self._end:
            raise self._end
        waiting: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        self.awaited[sender, ref] = waiting
        try:
            return await waiting
        finally:
            del self.awaited[sender, ref]

    def end(self, error: RelayError) -> None:
        self._end = error
        self._changed.set()
        for waiting in self.awaited.values():
            if not waiting.done():
                waiting.set_exception(error)


class SentIds:
    """Learns the id of a message that was sent through a plain relay.

    Such a relay shows the id to the sender only if the sender is among the recipients.
    """

    def __init__(self) -> None:
        self._awaited: list[tuple[tuple[str, ...], asyncio.Future[str]]] = []

    @contextmanager
    def awaiting(self, to: tuple[str, ...]) -> Iterator[asyncio.Future[str]]:
        """Give a future for the id of this agent's next message to these recipients."""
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
