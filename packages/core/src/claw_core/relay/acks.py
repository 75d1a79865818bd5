"""Deciding when a message has been handled, and telling the relay that it may leave the mailbox."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from claw_core.relay.inbox import Inbox
from claw_core.relay.message import Message, command_frame

_MAX_IDS = 256

logger = logging.getLogger("claw")


class AckBatcher:
    """Sends the acknowledgements of one turn of the event loop in one frame."""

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
        if len(self._unsent) >= _MAX_IDS:
            self.flush()

    def flush(self) -> None:
        if self._unsent:
            self._post(command_frame("ack", {"ids": self._unsent}))
            self.recent = (self.recent + self._unsent)[-_MAX_IDS:]
            self._unsent = []


class UnackedMessages:
    """The message that each task's `async for` is working on."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._messages: dict[asyncio.Task[Any] | None, Message] = {}

    def hold(self, message: Message) -> None:
        self._messages[asyncio.current_task()] = message

    def drop(self) -> None:
        """Acknowledge none of them, so that they stay in the mailbox."""
        self._messages.clear()

    def acknowledge_finished(self) -> None:
        """Acknowledge this task's message, and those of tasks that have succeeded. Requeue those of failed tasks."""
        for task, message in reversed(list(self._messages.items())):
            if task is None or task is asyncio.current_task():
                del self._messages[task]
                self._inbox.done(message)
            elif task.done():
                del self._messages[task]
                if _succeeded(task):
                    self._inbox.done(message)
                else:
                    self._inbox.requeue(message)


def _succeeded(task: asyncio.Task[Any]) -> bool:
    if task.cancelled():
        return False
    if error := task.exception():  # Once it has been looked at, asyncio no longer reports it.
        logger.warning("A task failed on a relay message, which comes again.", exc_info=error)
    return error is None
