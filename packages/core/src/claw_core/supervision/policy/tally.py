"""What one user's calls have added up to under each limit, and whether another fits. It knows no store."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any, Self

from claw_core.supervision.policy.limits import (
    Limit,
    UncountableAmount,
    amounts_of,
    caps_of,
    counter_key,
    wait,
)
from claw_core.text import squash
from claw_core.tool import ToolCall

#: Calls that are close in time are counted together, so a counter holds about this many entries at most.
#: They drop out with the last of them, which is up to this fraction of the period late, and never early.
_SLICES = 200

#: For each counter, the `opened` of the slice that took a call, and the call's amounts.
Share = dict[str, tuple[float, dict[str, Fraction]]]


@dataclass(frozen=True, slots=True)
class LimitUsage:
    """How much of a limit one user has used.

    Attributes:
        limit: The limit.
        calls: The calls that count at present.
        totals: What each of the limit's arguments adds up to at present.
        resets: When the oldest of those calls stops counting, in seconds since 1970. None if there are none.
    """

    limit: Limit
    calls: int
    totals: dict[str, float]
    resets: float | None


@dataclass(slots=True)
class _Slice:
    opened: float
    #: When its calls stop counting.
    until: float
    calls: int
    totals: dict[str, Fraction]

    def add(self, amounts: Mapping[str, Fraction], sign: int) -> None:
        self.calls += sign
        for name, amount in amounts.items():
            self.totals[name] = self.totals.get(name, Fraction()) + sign * amount


class Tally:
    """One user's counters. Each method takes the time, so that past traffic can be counted too."""

    def __init__(self) -> None:
        self._counters: dict[str, list[_Slice]] = {}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        tally = cls()
        for key, slices in data.items():
            tally._counters[key] = [
                _Slice(opened, until, calls, {name: Fraction(total) for name, total in totals.items()})
                for opened, until, calls, totals in slices
            ]
        return tally

    def as_data(self, now: float) -> dict[str, Any]:
        return {
            key: [
                [s.opened, s.until, s.calls, {name: str(total) for name, total in s.totals.items()}]
                for s in slices
            ]
            for key in self._counters
            if (slices := self._slices(key, now))
        }

    @property
    def until(self) -> float:
        """When the last call stops counting."""
        return max((part.until for slices in self._counters.values() for part in slices), default=0)

    def refusal(self, limits: Iterable[Limit], call: ToolCall, now: float) -> str | None:
        """Why the call does not fit, and when it will. None if it fits all the limits."""
        try:
            rooms = [(self._has_room_at(limit, amounts_of(limit, call), now), limit) for limit in limits]
        except UncountableAmount as error:
            return str(error)
        when, limit = max(rooms, key=lambda room: room[0], default=(now, None))
        if limit is None or when <= now:
            return None
        if when == math.inf:
            return (
                f"This call alone is over the limit of {limit.description}, so no reset will let it through."
            )
        moment = datetime.fromtimestamp(math.ceil(when), UTC)
        return (
            f"This call would go over the limit of {limit.description}. "
            f"It resets enough for this call in {wait(when - now)}, at {moment:%Y-%m-%d %H:%M:%S} UTC."
        )

    def add(self, limits: Iterable[Limit], call: ToolCall, now: float) -> Share:
        """Count a call, whether or not it fits."""
        share: Share = {}
        for key, limit in {counter_key(limit): limit for limit in limits}.items():
            try:
                amounts = amounts_of(limit, call)
            except UncountableAmount:  # It ran without being judged, or in a mode that blocks nothing.
                amounts = {}
            slices = self._counters[key] = self._slices(key, now)
            if not slices or now - slices[-1].opened >= limit.per / _SLICES:
                slices.append(_Slice(now, now, 0, {}))
            latest = slices[-1]
            latest.until = max(latest.until, now + limit.per)
            latest.add(amounts, 1)
            share[key] = latest.opened, amounts
        return share

    def remove(self, share: Share) -> None:
        """Take back a call that never ran."""
        for key, (opened, amounts) in share.items():
            for part in self._counters.get(key, ()):
                if part.opened == opened:
                    part.add(amounts, -1)

    def usage(self, limit: Limit, now: float) -> LimitUsage:
        slices = self._slices(counter_key(limit), now)
        totals = {argument: float(_total(slices, squash(argument))) for argument in limit.total or ()}
        return LimitUsage(
            limit, sum(part.calls for part in slices), totals, slices[0].until if slices else None
        )

    def _slices(self, key: str, now: float) -> list[_Slice]:
        return [part for part in self._counters.get(key, ()) if part.until > now and part.calls > 0]

    def _has_room_at(self, limit: Limit, amounts: Mapping[str, Fraction], now: float) -> float:
        slices = self._slices(counter_key(limit), now)
        spare_calls = (
            math.inf if limit.calls is None else limit.calls - 1 - sum(part.calls for part in slices)
        )
        spare = {name: cap - amounts[name] - _total(slices, name) for name, cap in caps_of(limit).items()}
        for part in (_Slice(now, now, 0, {}), *slices):
            spare_calls += part.calls
            spare = {name: left + part.totals.get(name, 0) for name, left in spare.items()}
            if spare_calls >= 0 and all(left >= 0 for left in spare.values()):
                return part.until
        return math.inf


def _total(slices: Sequence[_Slice], name: str) -> Fraction:
    return sum((part.totals.get(name, Fraction()) for part in slices), Fraction())
