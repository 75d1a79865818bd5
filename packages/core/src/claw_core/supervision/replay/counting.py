"""One user's recorded calls under another policy's limits, counted by the tally that counts live calls."""

from collections.abc import Sequence
from dataclasses import replace

from claw_core.supervision.policy.limits import Limit
from claw_core.supervision.policy.patterns import is_exact
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.policy.tally import Tally
from claw_core.supervision.replay.hidden import hides_amount, is_left_out, without_hidden
from claw_core.supervision.replay.judge import Judgement
from claw_core.supervision.replay.results import Assumption
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import ToolCall

#: Stands for an amount that could be anything.
_ANY_AMOUNT = 10**50


class Counts:
    """Nobody knows whether some calls would have run, so it counts three times: least, likeliest and most."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._least, self._likeliest, self._most = Tally(), Tally(), Tally()

    def apply_limits(self, judgement: Judgement, calls: Sequence[ToolCall], now: float) -> None:
        """Tighten the judgement, if the call would go over a limit. `calls` are its `possible_calls`."""
        sure, likely, possible = self._limits_for(calls)
        if not possible or judgement.actions == (Action.DENY,):
            return
        call, tier = calls[0], judgement.tier
        if refusal := _refusal(self._least, sure, call, now):
            judgement.verdicts = [Verdict(Action.DENY, tier, (refusal,))]
            judgement.hidden, judgement.assumptions = [], set()
            return
        if _refusal(self._most, possible, call, now):
            is_named = _refusal(self._most, sure, call, now)
            judgement.assumptions.add(Assumption.COUNT if is_named else Assumption.NAMES)
        if any(_may_have_default(limit, call) for limit in possible):
            judgement.assumptions.add(Assumption.DEFAULTS)
        hiding = [(limit, name) for limit in possible for name in _hidden_amounts(limit, call)]
        if refusal := _refusal(self._likeliest, likely, call, now):
            judgement.verdicts = [Verdict(Action.DENY, tier, (refusal,))]
            judgement.hidden = []
        elif hiding:
            reasons = (f"It may go over the limit of {limit.description}." for limit, _ in hiding)
            if Action.DENY not in judgement.actions:
                judgement.verdicts.append(Verdict(Action.DENY, tier, tuple(dict.fromkeys(reasons))))
            judgement.hidden = list(dict.fromkeys([*judgement.hidden, *(name for _, name in hiding)]))

    def add(self, calls: Sequence[ToolCall], now: float, *, would_run: bool, is_sure: bool) -> None:
        sure, likely, possible = self._limits_for(calls)
        call = calls[0]
        if would_run and is_sure:
            self._least.add(sure, call, now)
        if would_run:
            self._likeliest.add(likely, call, now)
        if would_run or not is_sure:
            if any(_hidden_amounts(limit, call) or _may_have_default(limit, call) for limit in possible):
                names = [name for limit in possible for name in limit.total or ()]
                call = replace(call, arguments=dict.fromkeys(names, _ANY_AMOUNT))
            self._most.add(possible, call, now)

    def _limits_for(self, calls: Sequence[ToolCall]) -> tuple[list[Limit], list[Limit], list[Limit]]:
        """Those that match every one of the possible calls, the likeliest one, and any."""
        matching = list(map(self._policy.limits_for, calls))
        possible = [limit for limit in self._policy.limits if any(limit in found for found in matching)]
        return (
            [limit for limit in possible if all(limit in found for found in matching)],
            matching[0],
            possible,
        )


def _hidden_amounts(limit: Limit, call: ToolCall) -> list[str]:
    return [name for name in limit.total or () if hides_amount(call.arguments, name)]


def _may_have_default(limit: Limit, call: ToolCall) -> bool:
    """Whether it matters that the trace holds neither a tool's defaults nor the names of its parameters."""
    is_settled = call.origin is not None and is_exact(limit.tool)  # Then a call with no amount is refused.
    return not is_settled and any(is_left_out(call.arguments, name) for name in limit.total or ())


def _refusal(tally: Tally, limits: list[Limit], call: ToolCall, now: float) -> str | None:
    """An amount that is not known counts as 0, so that it is never itself the cause."""
    unknown = [
        name
        for limit in limits
        for name in limit.total or ()
        if hides_amount(call.arguments, name) or (call.origin is None and is_left_out(call.arguments, name))
    ]
    if unknown:
        call = replace(call, arguments={"known": without_hidden(call.arguments), **dict.fromkeys(unknown, 0)})
    return tally.refusal(limits, call, now)
