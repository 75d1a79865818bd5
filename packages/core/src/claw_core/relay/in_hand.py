"""The message that each task's `async for` is working on."""

import asyncio
import logging
from typing import Any

from claw_core.relay.inbox import Inbox
from claw_core.relay.message import Message

logger = logging.getLogger("claw")


class InHand:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._messages: dict[asyncio.Task[Any] | None, Message] = {}

    def hold(self, message: Message) -> None:
        self._messages[asyncio.current_task()] = message

    def drop(self) -> None:
        """Acknowledge none of them, so that they stay in the mailbox."""
        self._messages.clear()

    def settle(self) -> None:
        """This task's message is dealt with. Another task's is only once that task has ended well."""
        for task, message in reversed(list(self._messages.items())):
            if task is None or task is asyncio.current_task():
                del self._messages[task]
                self._inbox.done(message)
            elif task.done():
                del self._messages[task]
                if _ended_well(task):
                    self._inbox.done(message)
                else:
                    self._inbox.put_back(message)


def _ended_well(task: asyncio.Task[Any]) -> bool:
    if task.cancelled():
        return False
    if error := task.exception():  # Once it has been looked at, asyncio no longer reports it.
        logger.warning("A task failed on a relay message, which comes again.", exc_info=error)
    return error is None
