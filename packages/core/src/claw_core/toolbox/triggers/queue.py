"""The events that have arrived, kept in the store until they are handled.

An event has a small record, which every change swaps atomically, and a payload beside it. An open record has a time
at which it is due. Taking it moves that time on by one lease, so a dead worker's event falls due again.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, Store, note_holding
from claw_core.store.index import EVENTS, IndexQuery, position

logger = logging.getLogger("claw")

LEASE_SECONDS = 60.0
#: The wait after each failed attempt but the last.
RETRY_WAITS = (10.0, 60.0, 300.0, 1800.0)
#: An event that nobody entered may have been handled all the same. It is repeated once, and only this soon.
UNENTERED_SECONDS = 3600.0

_PAYLOADS = "event-payloads"
_PAGE_SIZE = 100
_STOPPED = "Its worker stopped, or lost the store, while handling it."
_NOT_ENTERED = "It was passed on, but never entered with `with event:`. It may have been handled."


@dataclass(frozen=True, slots=True)
class UnfinishedEvent:
    """An event that has not been handled yet. It holds none of the payload.

    Attributes:
        id: The event's id.
        user_id: The user for whom it is handled.
        name: The trigger that fired.
        state: "waiting" for an attempt, "running", or "dead" if it comes again only after `retry`.
        attempts: How often it has been passed on.
        received: When it arrived, in seconds since 1970.
        error: How its last attempt went wrong, or None.
    """

    id: str
    user_id: str
    name: str
    state: Literal["waiting", "running", "dead"]
    attempts: int
    received: float
    error: str | None


@dataclass(frozen=True, slots=True)
class EventRecord:
    id: str
    user_id: str
    name: str
    subscription_id: str
    project_marks: list[str]
    received: float
    due: float
    state: Literal["open", "dead", "done"] = "open"
    attempts: int = 0
    #: The random name of the attempt that has the lease.
    holder: str | None = None
    is_entered: bool = False
    error: str | None = None

    def shown(self) -> UnfinishedEvent:
        state: Literal["waiting", "running", "dead"] = "waiting"
        if self.state == "dead":
            state = "dead"
        elif self.holder and self.due > time.time():
            state = "running"
        return UnfinishedEvent(
            self.id, self.user_id, self.name, state, self.attempts, self.received, self.error
        )


class EventQueue:
    """The events of one project. Other projects, such as a sandbox's, may share its store."""

    def __init__(
        self, store: Store, origin: str, project_marks: Sequence[str], on_death: Callable[[EventRecord], None]
    ) -> None:
        self._store = store
        self._origin = origin
        self._project_marks = list(project_marks)
        self._on_death = on_death

    def keep(self, event_id: str, user_id: str, name: str, subscription_id: str, data: object) -> None:
        """Store a new event so that it survives a power cut. One that came before is left as it is."""
        if self.get(event_id):
            return
        key = self._key(event_id)
        for group in (EVENTS, _PAYLOADS):
            note_holding(self._store, user_id, group, key, KEPT_FOR + LEASE_SECONDS)
        self._store.put(_PAYLOADS, key, {"data": data}, KEPT_FOR)
        now = time.time()
        record = EventRecord(
            event_id, user_id, name, subscription_id, self._project_marks, received=now, due=now
        )
        if not self._store.add(EVENTS, key, asdict(record), KEPT_FOR, synced=True):
            rival = self.get(event_id)
            if rival and rival.state == "done":  # It was handled while this copy was being written.
                self._store.erase(_PAYLOADS, key)

    def get(self, event_id: str) -> EventRecord | None:
        stored = self._store.get(EVENTS, self._key(event_id))
        return EventRecord(**stored) if stored else None

    def records(
        self, state: str, user_id: str | None = None, *, until: float | None = None
    ) -> Iterator[EventRecord]:
        """The records in a state, in the order in which they are due."""
        after = None
        while True:
            page = self._store.page(EVENTS, IndexQuery(user_id, state, after, _PAGE_SIZE))
            for key, stored in page.items():
                record = EventRecord(**stored)
                if until is not None and record.due > until:
                    return
                after = position(record.due, key)
                if self.owns(record):
                    yield record
            if len(page) < _PAGE_SIZE:
                return

    def owns(self, record: EventRecord) -> bool:
        return not set(record.project_marks).isdisjoint(self._project_marks)

    def take(self, record: EventRecord) -> tuple[EventRecord, Any] | None:
        """Start an attempt, and give its record and the payload. Give None if the event is not to be had."""
        now = time.time()
        if record.state != "open" or (record.holder and record.due > now):
            return None
        if record.holder:
            ended = self._after_lapse(record, now)
            return self.take(ended) if ended else None
        taken = replace(
            record,
            holder=secrets.token_hex(8),
            is_entered=False,
            attempts=record.attempts + 1,
            due=now + LEASE_SECONDS,
        )
        if not self._swap(record, taken):
            return None
        payload = self._store.get(_PAYLOADS, self._key(record.id))
        if payload is None:  # A worker was stopped between the two steps of `finish`.
            self.finish(record.id)
            return None
        return taken, payload["data"]

    def _after_lapse(self, record: EventRecord, now: float) -> EventRecord | None:
        """End an attempt whose lease has run out. Give None if another worker was quicker."""
        if record.is_entered:
            return self._end_attempt(record, _STOPPED, now)
        if now - record.due > UNENTERED_SECONDS:
            # An application that starts to ask for due events must get neither its whole past, nor a notice of each.
            ended = replace(record, state="dead", holder=None, error=_NOT_ENTERED)
            return ended if self._swap(record, ended) else None
        logger.warning("The event %s was passed on, but never entered with `with event:`.", record.id)
        return self._end_attempt(record, _NOT_ENTERED, now, is_last=record.error == _NOT_ENTERED)

    def renew(self, attempt: EventRecord) -> bool:
        """Mark the attempt as entered, and prolong its lease. Give False if the event is no longer its own."""
        while (record := self.get(attempt.id)) and record.holder == attempt.holder:
            if self._swap(record, replace(record, is_entered=True, due=time.time() + LEASE_SECONDS)):
                return True
        return False

    def fail(self, attempt: EventRecord, error: str) -> None:
        while (record := self.get(attempt.id)) and record.holder == attempt.holder:
            wait = RETRY_WAITS[min(record.attempts, len(RETRY_WAITS)) - 1]
            if self._end_attempt(record, error, time.time() + wait):
                return

    def _end_attempt(
        self, record: EventRecord, error: str, due: float, *, is_last: bool = False
    ) -> EventRecord | None:
        ended = replace(record, holder=None, error=error, due=due)
        if is_last or record.attempts > len(RETRY_WAITS):
            ended = replace(ended, state="dead", due=time.time())
        if not self._swap(record, ended):
            return None
        if ended.state == "dead":
            logger.error("The event %s is given up after %d attempts. %s", ended.id, ended.attempts, error)
            self._on_death(ended)
        return ended

    def finish(self, event_id: str) -> None:
        """The payload goes first, so that no crash leaves it behind. The record stays, to refuse a redelivery."""
        self._store.erase(_PAYLOADS, self._key(event_id))
        while (record := self.get(event_id)) and record.state != "done":
            self._swap(record, replace(record, state="done", holder=None, error=None))

    def revive(self, record: EventRecord) -> bool:
        return self._swap(record, replace(record, state="open", holder=None, attempts=0, due=time.time()))

    def is_first_notice(self, event_id: str) -> bool:
        """Claim an event that becomes a notice, and that names nobody in the store."""
        return self._store.add("announced", self._key(event_id), True, KEPT_FOR)

    def _swap(self, old: EventRecord, new: EventRecord) -> bool:
        # The record must not outlive its payload, or the note by which `forget` finds it.
        seconds_left = max(old.received + KEPT_FOR - time.time(), 1.0)
        return self._store.swap(EVENTS, self._key(old.id), asdict(old), asdict(new), seconds_left)

    def _key(self, event_id: str) -> str:
        return digest(self._origin, event_id)
