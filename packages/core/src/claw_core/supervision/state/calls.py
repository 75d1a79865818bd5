"""The calls of a session, in the order in which they ended."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from claw_core.supervision.state.events import CallEnded
from claw_core.supervision.state.records import CallRecord
from claw_core.supervision.state.rows import Rows
from claw_core.tool import Tier

_EARLIER_CALLS = 30


@dataclass(slots=True)
class Calls:
    """A call is known by its number, from 0."""

    #: Those that were carried out, or may have been.
    writes: list[int] = field(default_factory=list)
    _rows: Rows = field(default_factory=Rows)
    _first_of_turn: int = 0
    #: The latest call of each tool, tier and outcome.
    _latest: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self._rows)

    def start_turn(self) -> None:
        self._first_of_turn = len(self)

    def add(self, call: CallEnded) -> None:
        number = self._rows.add([call.tool, call.description, call.arguments, call.tier, call.state])
        self._latest[f"{call.tool} {call.tier} {call.state}"] = number
        if Tier(call.tier) > Tier.READ_ONLY and call.state in ("done", "unconfirmed"):
            self.writes.append(number)

    @property
    def writes_of_turn(self) -> list[int]:
        return self.writes[bisect_left(self.writes, self._first_of_turn) :]

    @property
    def recent(self) -> list[int]:
        """Those of the turn, a few before it, and the latest of each sort, however old."""
        return sorted(
            {*self._latest.values(), *range(len(self))[max(self._first_of_turn - _EARLIER_CALLS, 0) :]}
        )

    def records(self, numbers: Iterable[int]) -> list[CallRecord]:
        return list(map(self._record, numbers))

    def _record(self, number: int) -> CallRecord:
        tool, description, arguments, tier, state = self._rows[number]
        return CallRecord(
            tool=tool,
            description=description,
            arguments=arguments,
            tier=Tier(tier),
            state=state,
            this_turn=number >= self._first_of_turn,
        )
