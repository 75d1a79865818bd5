"""Hop and rate limits, which keep two agents from answering each other for ever."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from claw_core.lru import LruCache
from claw_core.relay.message import Message
from claw_core.store import DAY

_MINUTE = 60.0
_PEERS_KEPT = 10_000
_PEERS_AT_THEIR_LIMIT = 10  # Ids may be free, so all peers together have a limit too.


@dataclass(slots=True)
class _PeerUsage:
    times: deque[float] = field(default_factory=deque)
    hops: int = 0
    was_told: bool = False


class Admission(NamedTuple):
    """Whether a message may start a turn, and when."""

    hops: int
    #: The limit that the message is over, if any.
    refusal: str | None = None
    #: The seconds until its turn may start.
    delay: float = 0


def _stated_hops(message: Message) -> int:
    hops = message.fields.get("hops")
    return max(hops, 0) if isinstance(hops, int) else 0


class Limits:
    """Counts the messages of each peer, and of all peers together."""

    def __init__(self, max_hops: int, per_minute: int, per_day: int) -> None:
        self._max_hops = max_hops
        self._per_minute, self._per_day = per_minute, per_day
        self._all_times: deque[float] = deque(maxlen=_PEERS_AT_THEIR_LIMIT * per_day)
        self._records: LruCache[str, _PeerUsage] = LruCache(_PEERS_KEPT)

    def _record(self, peer: str) -> _PeerUsage:
        record = self._records.get(peer) or _PeerUsage()
        self._records[peer] = record
        return record

    def admit(self, message: Message, *, can_wait: bool = False) -> Admission:
        """A message that `can_wait` gets the next free time, and no refusal, when its minute is full."""
        record = self._record(message.sender)
        # A plain relay drops the field, and another program may not set it, so replies in a row count too.
        hops = record.hops = max(_stated_hops(message), record.hops + 2 if message.ref else 0)
        if hops >= self._max_hops:
            return Admission(hops, f"The exchange is over the limit of {self._max_hops} hops.")
        now = message.ts / 1000 or time.time()  # The relay's time: what waited in the mailbox is no burst.
        while record.times and record.times[0] <= now - DAY:
            record.times.popleft()
        start = now
        if sum(at > now - _MINUTE for at in record.times) >= self._per_minute:
            if not (can_wait and self._per_minute > 0):
                return Admission(
                    hops, f"The sender is over the limit of {self._per_minute} messages in one minute."
                )
            start = record.times[-self._per_minute] + _MINUTE
        if len(record.times) >= self._per_day:
            return Admission(hops, f"The sender is over the limit of {self._per_day} messages in one day.")
        if (
            self._all_times
            and len(self._all_times) == self._all_times.maxlen
            and self._all_times[0] > now - DAY
        ):
            return Admission(
                hops,
                f"The agent has answered {len(self._all_times)} messages in one day, which is its limit.",
            )
        self._all_times.append(now)
        record.times.append(start)
        record.was_told = False
        return Admission(hops, delay=max(start - max(now, time.time()), 0))

    def should_report_refusal(self, peer: str) -> bool:
        """Say whether this refusal is the first in a row. Later ones go unreported, as a peer may answer each."""
        record = self._record(peer)
        was_told, record.was_told = record.was_told, True
        return not was_told
