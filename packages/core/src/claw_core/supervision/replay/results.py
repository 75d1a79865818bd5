"""What a replay finds."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from claw_core.supervision.policy.patterns import matches_other_name
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.verdict import Action
from claw_core.tool import Tier, ToolCall


class Assumption(StrEnum):
    """What a replayed verdict may rest on, where the trace cannot settle it. Each completes "It assumes that"."""

    HISTORY = "the conversation would have gone as it did, though an earlier call may have ended otherwise"
    TIER = "the checks of where its values came from would find the same at its new tier"
    GRANTS = "grants would lift what they lifted then, and nobody would have a new answer remembered"
    DEFAULTS = "an argument that the policy names, and that the call leaves out, has no bearing"
    NAMES = "the tool had no other name or description under which the policy would match it"
    COUNT = "the calls before it would have run, and that people would have approved those that newly ask"
    OLD_RECORD = "the record, which an earlier claw wrote, lists every reason that was found"

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplayedVerdict:
    """One recorded call, with the verdict that it got and the one that it would get."""

    session_key: str
    session_id: str
    #: The number of its verdict's record in the session's trace.
    number: int
    time: float
    user_id: str | None
    tool: str
    provider_name: str | None
    call_id: str | None
    #: As the trace has them: redacted, and perhaps cut.
    arguments: dict[str, Any]
    before: Action
    #: The actions that it could get, the mildest first. There are several only if `hidden` is not empty.
    after: tuple[Action, ...]
    tier_before: Tier
    tier_after: Tier
    #: The reasons for the strictest of those actions.
    reasons: tuple[str, ...]
    #: The arguments that would decide between them, but which the trace has redacted or cut.
    hidden: tuple[str, ...]
    assumptions: tuple[Assumption, ...]
    #: The call as the replay has pieced it together.
    _call: ToolCall = field(repr=False)

    @property
    def may_change(self) -> bool:
        return self.after != (self.before,)

    @property
    def is_certain(self) -> bool:
        return len(self.after) == 1 and not self.assumptions


@dataclass(slots=True)
class ReplaySummary:
    """Counts over a whole replay. It grows with the number of tools, and not with the number of calls."""

    calls: int = 0
    changed: int = 0
    #: The calls whose new verdict depends on what the trace has redacted or cut.
    hidden: int = 0
    #: By the tool, the action before, and the actions after.
    changes: Counter[tuple[str, Action, tuple[Action, ...]]] = field(default_factory=Counter)
    #: How many verdicts rest on each, whether or not they change.
    assumptions: Counter[Assumption] = field(default_factory=Counter)
    #: One call of each tool.
    _samples: dict[tuple[str, str | None], ToolCall] = field(default_factory=dict)

    def add(self, verdict: ReplayedVerdict) -> None:
        self.calls += 1
        self._samples.setdefault((verdict.tool, verdict.provider_name), verdict._call)
        self.assumptions.update(verdict.assumptions)
        if not verdict.may_change:
            return
        self.changes[verdict.provider_name or verdict.tool, verdict.before, verdict.after] += 1
        if verdict.hidden:
            self.hidden += 1
        else:
            self.changed += 1

    def untried(self, policy: Policy) -> list[str]:
        """The policy's tool patterns that matched no call, perhaps because they are misspelled."""
        calls = list(self._samples.values())
        unmatched = policy.unmatched(calls)
        return [
            pattern for pattern in unmatched if not any(matches_other_name(pattern, call) for call in calls)
        ]
