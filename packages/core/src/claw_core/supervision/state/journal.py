"""A session's events in the store, added up into a state that each process keeps up to date."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from claw_core.errors import StoreError
from claw_core.lru import SizedCache
from claw_core.store import DAY, Predecessor, StoreRequest
from claw_core.supervision.state import checkpoints
from claw_core.supervision.state.batching import Batch, BatchingStore
from claw_core.supervision.state.events import (
    EventsLost,
    SessionEvent,
    SessionExpired,
    from_stored,
    to_stored,
)
from claw_core.supervision.state.session_state import SessionState
from claw_core.supervision.state.turns import ROOT

logger = logging.getLogger("claw")

_CACHE_BYTES = 128_000_000
#: It is in the events' group, so it expires and is cleared with them. It sorts before them, so `since` skips it.
_CHECKPOINT = "0"
_GAPS_AT_ONCE = 10
#: Holds the time until which each session lasts, so that one that has expired does not look like a new one.
_BEGUN = "sessions"
_EXPIRY_KNOWN_FOR = 365 * DAY


class _Cached:
    def __init__(self, state: SessionState) -> None:
        self.lock = threading.RLock()
        self.reset(state)

    def reset(self, state: SessionState) -> None:
        self.state = state
        self.count = 0
        self.last_stamp = ""
        self.expires = 0.0
        #: The count at the latest checkpoint. Each event passes it on, so that workers do not all write one.
        self.checkpointed = 0
        #: The batch in which the store was last read. Within one batch, once is enough.
        self.read_in: Batch | None = None


class _Unsaved:
    """Events that the cached state has taken in and the store has not. No other thread may see it until then."""

    def __init__(self, journal: "Journal", session_key: str, cached: _Cached) -> None:
        cached.lock.acquire()
        self._journal, self._session_key, self.cached = journal, session_key, cached
        self._after = Predecessor(_key(cached.count - 1), cached.last_stamp) if cached.count else None
        self.events: list[SessionEvent] = []
        self.stored: dict[str, dict[str, Any]] = {}

    def request(self) -> StoreRequest:
        lifetime = self.cached.expires - time.time()
        return StoreRequest("add_all", (_group(self._session_key), self.stored, lifetime, self._after))

    def settle(self, was_added: bool) -> None:
        if was_added:  # So the store had no other events, which is all that a read would have shown.
            self.cached.read_in = self._journal._store.open_batch
        else:
            self._journal._forget(self.cached)
            for event in self.events:
                self._journal._append_now(self._session_key, self.cached, event)
        self._journal._checkpoint_if_due(self._session_key, self.cached)
        self.cached.lock.release()

    def abandon(self) -> None:
        self._journal._forget(self.cached)
        self._journal.note_gap(self._session_key)
        self.cached.lock.release()


def _group(session_key: str) -> str:
    return f"session:{session_key}"


def _key(number: int) -> str:
    return f"{number:010d}"


class Journal:
    def __init__(
        self, store: BatchingStore, idle_seconds: float, new_state: Callable[[], SessionState]
    ) -> None:
        self._new_state = new_state
        #: Of a session that knows no conversation. No event is ever applied to it.
        self.empty_state = new_state()
        self._store = store
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._cache: SizedCache[str, _Cached] = SizedCache(_CACHE_BYTES)
        #: The sessions that lost an event because the store was failing.
        self._gaps: set[str] = set()

    @contextmanager
    def state(
        self, session_key: str, tip: str | None = None, *, on_any_line: bool = False
    ) -> Iterator[SessionState]:
        """The session as of now. No other thread changes it until the block ends.

        It is seen from the turn `tip`, or else from the latest. `on_any_line` is for a reader that needs no tip.
        """
        cached = self._cached(session_key)
        with cached.lock:
            self._refresh(session_key, cached)
            if tip is None:
                tip = cached.state.turns.latest
            elif tip not in cached.state.turns:
                tip = ROOT
            if tip != cached.state.tip and not on_any_line:
                events = self._events_from(0, session_key)[: cached.count]
                if len(events) < cached.count:
                    raise StoreError("The session ended or expired while it was being read. Try again.")
                cached.state = cached.state.seen_from(tip, map(from_stored, events))
            yield cached.state

    def append(self, session_key: str, event: SessionEvent) -> None:
        """Inside a batch, the event is stored with the batch's next request."""
        with self._store.batched():
            cached = self._cached(session_key)
            with cached.lock:
                self._refresh(session_key, cached)
                stamped = self._stamped(session_key, cached, event)
                unsaved = self._store.append_to(
                    _group(session_key), lambda: _Unsaved(self, session_key, cached)
                )
                unsaved.events.append(event)
                unsaved.stored[_key(cached.count)] = stamped
                self._fold(cached, event, stamped)
                self._note_size(session_key, cached)

    @contextmanager
    def trusting_cache(self) -> Iterator[None]:
        """A block that takes notes without first reading the session. No verdict may rest on what it sees.

        The store refuses its events if the session has changed since it was last read. They are then added after
        the others, as when two workers append at the same moment.
        """
        with self._store.batched():
            batch = self._store.open_batch
            assert batch
            before, batch.trusts_cache = batch.trusts_cache, True
            try:
                yield
            finally:
                batch.trusts_cache = before

    def _append_now(self, session_key: str, cached: _Cached, event: SessionEvent) -> None:
        self._catch_up(session_key, cached)
        while not self._add(session_key, cached, event):
            self._catch_up(session_key, cached)

    def _add(self, session_key: str, cached: _Cached, event: SessionEvent) -> bool:
        """False if another worker's event came first."""
        stamped = self._stamped(session_key, cached, event)
        if not self._store.add(
            _group(session_key), _key(cached.count), stamped, stamped["expires"] - time.time()
        ):
            return False
        self._fold(cached, event, stamped)
        return True

    def _stamped(self, session_key: str, cached: _Cached, event: SessionEvent) -> dict[str, Any]:
        # All of a session's events expire together: with some missing, it would trust too much.
        now, expires = time.time(), cached.expires
        if expires - now < self._idle_seconds:
            expires = now + 1.1 * self._idle_seconds
            self._store.put(_BEGUN, session_key, expires, expires - now + _EXPIRY_KNOWN_FOR)
            if cached.count:
                self._store.prolong(_group(session_key), expires - now)
        note = {"checkpointed": cached.checkpointed} if cached.checkpointed else {}
        return {**to_stored(event), "stamp": secrets.token_hex(4), "expires": expires, **note}

    def _checkpoint_if_due(self, session_key: str, cached: _Cached) -> None:
        """Call it only when the store has all the events that the state has."""
        if not checkpoints.is_due(cached.state, cached.count, cached.checkpointed):
            return
        cached.checkpointed = cached.count
        stored = checkpoints.to_stored(checkpoints.Checkpoint(cached.state, cached.count, cached.last_stamp))
        try:  # Outside the batch, which must not fail for it.
            self._store.direct.put(_group(session_key), _CHECKPOINT, stored, cached.expires - time.time())
        except StoreError as error:
            logger.warning("A session's checkpoint was not saved, so other workers will be slower. %s", error)

    def note_gap(self, session_key: str) -> None:
        with self._lock:
            self._gaps.add(session_key)

    def has_gap(self, session_key: str) -> bool:
        return session_key in self._gaps

    def repair_gaps(self, session_key: str) -> None:
        """Once the store is back, tell a session that has lost an event so.

        A few others are repaired too: they may go on at another worker, or never.
        """
        if not self._gaps:
            return
        with self._lock:
            others = list(islice(self._gaps, _GAPS_AT_ONCE))
        self._repair(session_key)
        with suppress(StoreError):  # Another session's damage is no reason to refuse this one's call.
            for key in others:
                self._repair(key)

    def _repair(self, session_key: str) -> None:
        if session_key in self._gaps:
            self.append(session_key, EventsLost())
            with self.state(session_key, on_any_line=True) as state:
                failure = state.failure()
            if failure:  # A run that raises because of the store cannot note that it has.
                self.append(session_key, failure)
            self._store.flush()
            with self._lock:
                self._gaps.discard(session_key)

    def events(self, session_key: str) -> list[SessionEvent]:
        return list(map(from_stored, self._events_from(0, session_key)))

    def expire(self, session_key: str) -> None:
        """Erase a session that may go on. It then counts as having read untrusted text."""
        self.clear(session_key)
        self._store.put(_BEGUN, session_key, time.time(), _EXPIRY_KNOWN_FOR)

    def clear(self, session_key: str) -> None:
        self._store.clear(_group(session_key))
        self._store.delete(_BEGUN, session_key)
        with self._lock:
            self._gaps.discard(session_key)
            self._cache.discard(session_key)

    def _cached(self, session_key: str) -> _Cached:
        batch = self._store.open_batch
        for group, append in list(batch.appends.items()) if batch else ():
            if isinstance(append, _Unsaved) and group == _group(session_key):
                return append.cached  # The cache may have dropped it.
            if isinstance(append, _Unsaved):
                self._store.flush()  # A thread that held two sessions' locks could deadlock.
        with self._lock:
            cached = self._cache.get(session_key) or _Cached(self._new_state())
            self._cache.put(session_key, cached, cached.state.size)
            return cached

    def _note_size(self, session_key: str, cached: _Cached) -> None:
        with self._lock:
            if self._cache.get(session_key) is cached:
                self._cache.put(session_key, cached, cached.state.size)

    def _forget(self, cached: _Cached) -> None:
        cached.reset(self._new_state())

    def _refresh(self, session_key: str, cached: _Cached) -> None:
        batch = self._store.open_batch
        if batch and cached.read_in is not batch:
            # Only a session that was just read may be prolonged, or one that has expired would look new.
            if batch.trusts_cache and cached.expires - time.time() > self._idle_seconds:
                return
            if _group(session_key) in batch.appends:
                self._store.flush()
        if batch is None or cached.read_in is not batch:
            if not cached.count:
                self._store.expect("get", _BEGUN, session_key)
            self._catch_up(session_key, cached)
            cached.read_in = batch

    def _catch_up(self, session_key: str, cached: _Cached) -> None:
        for stored in self._new_events(session_key, cached):
            self._fold(cached, from_stored(stored), stored)
        self._note_size(session_key, cached)
        has_expired = not cached.count and self._has_expired(session_key)
        if has_expired and not self._add(session_key, cached, SessionExpired()):
            self._catch_up(session_key, cached)  # Another worker has noted it.

    def _new_events(self, session_key: str, cached: _Cached) -> list[dict[str, Any]]:
        group = _group(session_key)
        if not cached.count:
            self._store.expect("last", group)
            self._restore(cached, self._store.get(group, _CHECKPOINT))
            if self._store.last(group) is None and not cached.count:  # So a new session costs one round trip.
                return []
        if cached.count:
            events = self._events_from(cached.count - 1, session_key)
            if events and events[0]["stamp"] == cached.last_stamp:
                cached.expires = events[0]["expires"]
                return events[1:]
            self._forget(cached)  # The session has ended or expired, perhaps in another process.
        return self._events_from(0, session_key)

    def _events_from(self, number: int, session_key: str) -> list[dict[str, Any]]:
        return list(self._store.since(_group(session_key), _key(number)))

    def _restore(self, cached: _Cached, stored: object) -> None:
        if stored is not None and (checkpoint := checkpoints.from_stored(stored, self.empty_state)):
            cached.state, cached.last_stamp = checkpoint.state, checkpoint.stamp
            cached.count = cached.checkpointed = checkpoint.count

    def _has_expired(self, session_key: str) -> bool:
        lasts_until = self._store.get(_BEGUN, session_key)
        # A session that has just begun has its note a moment before its first event.
        return lasts_until is not None and lasts_until - time.time() < self._idle_seconds

    def _fold(self, cached: _Cached, event: SessionEvent, stored: dict[str, Any]) -> None:
        cached.state.apply(event)
        cached.count += 1
        cached.last_stamp, cached.expires = stored["stamp"], stored["expires"]
        cached.checkpointed = max(cached.checkpointed, stored.get("checkpointed", 0))
