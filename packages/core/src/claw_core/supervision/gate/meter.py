"""Keeping each user's tally of calls in the store, so that a limit holds across workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from claw_core.serialization import digest
from claw_core.store import Store
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.policy.tally import LimitUsage, Share, Tally
from claw_core.tool import ToolCall

T = TypeVar("T")

#: One value holds all of a user's counters, so a call is counted under all its limits or under none.
_TALLIES = "tallies"


@dataclass(frozen=True, slots=True)
class Meter:
    """Runs that name no user share one tally."""

    store: Store
    policy: Policy

    def refusal(self, call: ToolCall) -> str | None:
        """Why the call would be over a limit at present. It counts nothing."""
        limits = self.policy.limits_for(call)
        return self._read(call.user_id).refusal(limits, call, time.time()) if limits else None

    def take(self, call: ToolCall, *, enforces: bool) -> Share | str:
        """Count a call that is about to run. Gives its share, or else why it does not fit."""
        limits = self.policy.limits_for(call)

        def count(tally: Tally, now: float) -> Share | str:
            return (enforces and tally.refusal(limits, call, now)) or tally.add(limits, call, now)

        return self._change(call.user_id, count) if limits else {}

    def give_back(self, user_id: str | None, share: Share) -> None:
        if share:
            self._change(user_id, lambda tally, now: tally.remove(share))

    def usage(self, user_id: str | None) -> list[LimitUsage]:
        tally, now = self._read(user_id), time.time()
        return [tally.usage(limit, now) for limit in self.policy.limits if limit.applies_to(user_id)]

    def forget(self, user_id: str) -> None:
        self.store.delete(_TALLIES, digest(user_id))

    def _read(self, user_id: str | None) -> Tally:
        return Tally.from_data(self.store.get(_TALLIES, digest(user_id)) or {})

    def _change(self, user_id: str | None, change: Callable[[Tally, float], T]) -> T:
        key = digest(user_id)
        while True:  # It goes round again only if another worker's change went through.
            old, now = self.store.get(_TALLIES, key), time.time()
            tally = Tally.from_data(old or {})
            unchanged = tally.as_data(now)
            result = change(tally, now)
            new, lifetime = tally.as_data(now), max(tally.until - now, 0) + 1
            if new == unchanged:
                return result
            if (
                self.store.add(_TALLIES, key, new, lifetime)
                if old is None
                else self.store.swap(_TALLIES, key, old, new, lifetime)
            ):
                return result
