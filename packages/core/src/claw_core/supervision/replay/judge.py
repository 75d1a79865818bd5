"""One recorded call under another policy's tiers and rules. The hooks that judge live calls apply them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from claw_core.redaction import redact
from claw_core.supervision.policy.builtin_hooks import built_in_hooks
from claw_core.supervision.policy.compound_commands import holds_command
from claw_core.supervision.policy.hooks import CallCheck, Hook, SessionView, doubts_of, verdict_on
from claw_core.supervision.policy.own_files import OwnFiles
from claw_core.supervision.policy.rules import Policy, Rule
from claw_core.supervision.policy.trust import Trust
from claw_core.supervision.replay.evidence import assessed_tier, grounds_of, is_old
from claw_core.supervision.replay.hidden import hidden_arguments, is_incomplete, without_hidden
from claw_core.supervision.replay.results import Assumption
from claw_core.supervision.replay.traffic import TracedCall
from claw_core.supervision.verdict import Action, Doubt, DoubtKind, Verdict
from claw_core.text import squash
from claw_core.tool import Tier, ToolCall

#: No allow rule sets these aside.
_QUESTIONS = ("repeat", "hook")
#: These are found afresh, or come from the application. All the others depend on the conversation and the tier.
_STEADY = ("tier", "rule", "hook", "objection")


@dataclass(slots=True)
class Judgement:
    """The verdicts that a call could get. There are several only if the trace hides what would decide."""

    #: One for each action, the mildest first.
    verdicts: list[Verdict]
    hidden: list[str] = field(default_factory=list)
    assumptions: set[Assumption] = field(default_factory=set)

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(verdict.action for verdict in self.verdicts)

    @property
    def tier(self) -> Tier:
        return self.verdicts[0].tier


class _ChosenRules(Policy):
    """Has the rules' hook apply the rules that the replay takes to match."""

    def rules_for(self, call: ToolCall) -> list[Rule]:
        return self.rules


class Judge:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._chosen = policy, _ChosenRules()
        self._risk_hook = _built_in_hook("risk", policy)
        self._rules_hook = _built_in_hook("gate", self._chosen)
        self._rule_reasons = {redact(rule.explanation) for rule in policy.rules}
        #: Those of them that a person has been asked about, and so may have had remembered.
        self._asked: set[str] = set()

    def judge(self, recorded: TracedCall, calls: Sequence[ToolCall], *, has_diverged: bool) -> Judgement:
        """`calls` are the record's `possible_calls`."""
        self._asked |= self._rule_reasons.intersection(recorded.record["reasons"])
        likeliest, *others = (self._judge(recorded, call, has_diverged) for call in calls)
        if any((other.actions, other.tier) != (likeliest.actions, likeliest.tier) for other in others):
            likeliest.assumptions.add(Assumption.NAMES)
        return likeliest

    def _judge(self, recorded: TracedCall, call: ToolCall, has_diverged: bool) -> Judgement:
        record = recorded.record
        sure, unsure = self._matching_rules(call)
        # The unsure rules of each action in turn give the mildest verdict, the strictest, and the one between.
        guesses = (
            [[rule for rule in unsure if rule.action is action] for action in Action] if unsure else [[]]
        )
        checks = [self._check(record, call, sure + guess) for guess in guesses]
        verdicts = {verdict.action: verdict for verdict in (self._after_grants(c, record) for c in checks)}
        judgement = Judgement([verdicts[action] for action in Action if action in verdicts])
        if len(verdicts) > 1:
            judgement.hidden = list(
                dict.fromkeys(name for rule in unsure for name in _hidden_from(rule, call))
            )
        if checks[0]._denials_by_rule:
            return judgement  # Nothing outweighs a deny rule.
        judgement.assumptions = self._assumptions(recorded, checks[0], has_diverged)
        if recorded.may_have_grant and any(check.verdict.action is Action.ASK for check in checks):
            judgement.assumptions.add(Assumption.GRANTS)
        return judgement

    def _matching_rules(self, call: ToolCall) -> tuple[list[Rule], list[Rule]]:
        """The rules that match, and those that would match for some value of what is hidden."""
        matching = self._policy.rules_for(call)
        if not (hidden_arguments(call.arguments) or is_incomplete(call.arguments)):
            return matching, []
        sure, unsure = [], []
        for rule in self._policy.rules:
            if not _hidden_from(rule, call):
                if rule in matching:
                    sure.append(rule)
            elif rule.action is not Action.ALLOW and rule.matches(_whole_part(call)):
                sure.append(rule)  # One item is enough to deny or to ask.
            elif rule in matching or _could_match(rule, call):
                unsure.append(rule)
        # Allow rules vouch for a compound command between them, so each is as unsure as the others.
        if any(_allows_a_command(rule, call) for rule in unsure):
            partners = [
                rule
                for rule in self._policy.rules
                if _allows_a_command(rule, call)
                and rule not in unsure
                and not rule.matches(call)
                and replace(rule, arguments={}).matches(call)
            ]
            return [rule for rule in sure if rule not in partners], unsure + partners
        return sure, unsure

    def _check(self, record: dict[str, Any], call: ToolCall, rules: list[Rule]) -> CallCheck:
        assessed = assessed_tier(record, call)
        call = replace(call, tier=assessed) if call.origin else call
        is_tier_set = self._policy.tier_of(call) is not None
        # Neither of the two hooks looks at the session.
        check = CallCheck(cast(SessionView, None), replace(call, declared_tier=assessed))
        self._risk_hook.before_call(check)
        grounds = list(grounds_of(record, self._rule_reasons))
        if check.doubts and not is_tier_set:
            own = [text for kind, _, text in grounds if kind == "tier" and text.startswith("This call is")]
            check.doubts = [Doubt(own[0] if own else f"This call is {check.tier}.", kind="tier")]
        now_only_reads = check.tier is Tier.READ_ONLY and record["tier"] != Tier.READ_ONLY
        for kind, argument, reason in grounds:
            if kind == "tier" or (now_only_reads and kind not in _STEADY):
                continue
            if kind == "objection":
                check.deny(reason)
            elif kind in _QUESTIONS:
                check.ask(reason)
            else:
                check.doubts.append(Doubt(reason, argument, cast(DoubtKind, kind)))
        self._chosen.rules = rules
        self._rules_hook.before_call(check)
        return check

    def _after_grants(self, check: CallCheck, record: dict[str, Any]) -> Verdict:
        """A record names the grants that lifted reasons. What they lifted is what was found and did not stand."""
        if check.objections or not record.get("grants"):
            return check.verdict
        found = {ground["reason"] for ground in record["grounds"]} | self._asked
        lifted = found.difference(record["reasons"])
        if record["action"] == Action.ASK and not found.issuperset(record["reasons"]):
            # One ground stands for all the values of its argument, and another of them was not lifted.
            lifted -= {ground["reason"] for ground in record["grounds"] if ground["kind"] == "value"}
        standing = [doubt for doubt in doubts_of(check) if redact(doubt.reason) not in lifted]
        return verdict_on(check.tier, standing)

    def _assumptions(self, recorded: TracedCall, check: CallCheck, has_diverged: bool) -> set[Assumption]:
        record, assumptions = recorded.record, set()
        was_read = record["tier"] == Tier.READ_ONLY
        # A call that asks for its tier or by a rule asks whatever its conversation holds.
        asks_anyway = any(doubt.kind in ("tier", "rule") for doubt in doubts_of(check))
        may_repeat = any(kind == "repeat" for kind, _, _ in grounds_of(record, self._rule_reasons))
        depends_on_conversation = (bool(record["session"]) or may_repeat) and not asks_anyway
        if has_diverged and depends_on_conversation:
            assumptions.add(Assumption.HISTORY)
        # What may read claw's own settings may not write them, in a conversation or outside one.
        crosses_reading = was_read != (check.tier is Tier.READ_ONLY)
        if check.tier != record["tier"] and (depends_on_conversation or crosses_reading):
            assumptions.add(Assumption.TIER)
        if is_old(record):
            assumptions.add(Assumption.OLD_RECORD)
        if check.call.origin is None and any(
            _may_match_a_default(rule, check.call) for rule in self._policy.rules
        ):
            assumptions.add(Assumption.DEFAULTS)
        return assumptions


def _built_in_hook(name: str, policy: Policy) -> Hook:
    hooks = built_in_hooks(OwnFiles(None), policy, Trust((), None), None, None, 0)
    return next(hook for hook in hooks if hook.name == name)


def _whole_part(call: ToolCall) -> ToolCall:
    return replace(call, arguments=without_hidden(call.arguments))


def _hidden_from(rule: Rule, call: ToolCall) -> list[str]:
    """The arguments that the rule names, and of which the trace lacks some part."""
    hidden = set(map(squash, hidden_arguments(call.arguments)))
    sent = set(map(squash, call.arguments))
    # Arguments may be missing altogether, and a tool with one input may take it under any name.
    may_be_elsewhere = is_incomplete(call.arguments) or any(map(is_incomplete, call.arguments))
    if call.origin is None and hidden and len(sent) == 1 and rule.action is not Action.ALLOW:
        (only,) = call.arguments
        probe = replace(call, arguments={only: "any"})
        hidden |= {
            squash(name) for name in rule.arguments if replace(rule, arguments={name: "*"}).matches(probe)
        }
    return [
        name
        for name in rule.arguments
        if squash(name) in hidden or (may_be_elsewhere and squash(name) not in sent)
    ]


def _could_match(rule: Rule, call: ToolCall) -> bool:
    """Whether all that the trace does show fits the rule. One part of a command may fit where the whole does not."""
    unknown = _hidden_from(rule, call)
    if rule.action is Action.ALLOW:
        unknown += [name for name in rule.arguments if holds_command(name, call)]
    return _without(rule, unknown).matches(call)


def _allows_a_command(rule: Rule, call: ToolCall) -> bool:
    return rule.action is Action.ALLOW and any(holds_command(name, call) for name in rule.arguments)


def _may_match_a_default(rule: Rule, call: ToolCall) -> bool:
    """Deny and ask rules also see the defaults of the application's own tools, and the trace does not."""
    if rule.action is Action.ALLOW:
        return False
    left_out = [name for name in rule.arguments if squash(name) not in map(squash, call.arguments)]
    return bool(left_out) and _without(rule, left_out + _hidden_from(rule, call)).matches(call)


def _without(rule: Rule, names: list[str]) -> Rule:
    return replace(
        rule, arguments={name: wanted for name, wanted in rule.arguments.items() if name not in names}
    )
