"""An event that came from a trigger, and the lease that keeps it from other workers while it is handled."""

import logging
import threading
from dataclasses import dataclass, field
from types import TracebackType
from typing import ClassVar, Self

from claw_core.errors import ClawError, StoreError
from claw_core.event import Event
from claw_core.store.lease import keep_renewing
from claw_core.threads import in_thread
from claw_core.toolbox.triggers import queue
from claw_core.toolbox.triggers.queue import EventQueue, EventRecord

logger = logging.getLogger("claw")

_RENEWALS_PER_LEASE = 4


class Lease:
    """One worker's hold on an event. Blocks may nest, on any threads, and the last to end decides its fate."""

    def __init__(self, events: EventQueue, attempt: EventRecord) -> None:
        self._events = events
        self._attempt = attempt
        self._lock = threading.Lock()
        self._depth = 0
        self._is_done = False
        self._left = threading.Event()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy what they are given, and every copy of the event is the same attempt.

    def enter(self) -> None:
        with self._lock:
            if self._depth == 0 and not self._is_done:
                self._acquire()
                self._left = keep_renewing(self._renew, queue.LEASE_SECONDS / _RENEWALS_PER_LEASE)
            self._depth += 1

    def _acquire(self) -> None:
        if self._events.renew(self._attempt):
            return
        # The caller may be trying again by itself, after a block that failed.
        record = self._events.get(self._attempt.id)
        taken = self._events.take(record) if record and not record.holder else None
        if not (taken and self._events.renew(taken[0])):
            raise ClawError(
                f"The event {self._attempt.id} is no longer this worker's: it has gone to another, or has ended. "
                f"Enter an event within {queue.LEASE_SECONDS:g} s of getting it."
            )
        self._attempt = taken[0]

    def _renew(self) -> bool:
        is_held = self._events.renew(self._attempt)
        if not is_held and self._depth:
            logger.warning("The event %s is no longer this worker's.", self._attempt.id)
        return is_held

    def exit(self, error: BaseException | None) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth or self._is_done:
                return
            self._left.set()
            try:
                if error is None:
                    self._is_done = True
                    self._events.finish(self._attempt.id)
                else:
                    # Not its message, which may quote the payload, and would reach notices.
                    self._events.fail(self._attempt, f"Its handler raised {type(error).__name__}.")
            except StoreError as cause:
                logger.error(
                    "The event %s will come again, as its end was not stored. %s", self._attempt.id, cause
                )


@dataclass(frozen=True, kw_only=True)
class TriggerEvent(Event):
    """An event that a trigger has sent. You get it from `toolbox.triggers`.

    Handle it inside `with event:` or `async with event:`. These may nest, and the outermost one decides whether
    the event is done. Entering raises `ClawError` if it came so late that another worker has the event.

    Attributes:
        id: The same each time that the event is delivered.
        user_id: The user whose account it came from.
        data: The trigger's payload. Strangers write it, so it is untrusted text.
        name: The trigger's name, such as "GMAIL_NEW_GMAIL_MESSAGE".
        subscription_id: The subscription that it came from.
        attempt: 1 the first time that it is passed on, 2 the next, and so on.
    """

    subscription_id: str
    attempt: int
    _lease: Lease = field(repr=False, compare=False)
    _is_from_service: ClassVar[bool] = True

    def __enter__(self) -> Self:
        self._lease.enter()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._lease.exit(error)

    async def __aenter__(self) -> Self:
        entered: list[Self] = []
        try:
            await in_thread(lambda: entered.append(self.__enter__()))
        except BaseException as error:
            if entered:  # It was cancelled meanwhile, and no block will run to end the lease.
                await in_thread(self._lease.exit, error)
            raise
        return self

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await in_thread(self._lease.exit, error)
