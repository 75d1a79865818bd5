"""The hooks that every supervisor starts with."""

import re
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from claw_core.sans_io import Invoke
from claw_core.supervision.audit import audit_in
from claw_core.supervision.intent import intent_of
from claw_core.supervision.policy.hooks import AnswerCheck, CallCheck, Hook, MessageCheck, ask_because, log_of
from claw_core.supervision.policy.own_files import OwnFiles
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.policy.trust import Trust
from claw_core.supervision.risk import assess, assess_text
from claw_core.supervision.verdict import ASKS_FROM, Action, Doubt, Verdict
from claw_core.tool import Tier, ToolCall

Reviewer = Callable[[ToolCall, Verdict], bool | str | Awaitable[bool | str]]
HealthCheck = Callable[[], bool | Awaitable[bool]]


class _SourceHook(Hook):
    name, order = "source", 10

    def before_message(self, check: MessageCheck) -> None:
        check.speaks_for_user = check.source in ("user", "cron")  # A cron prompt was written by its owner.


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.+-])@{re.escape(name)}(?![\w-]|[.@]\w)", text, re.IGNORECASE))


class _RoutingHook(Hook):
    name, order = "routing", 20

    def before_message(self, check: MessageCheck) -> None:
        if check.source != "agent" or not check.broadcast_to:
            return
        at_roundtable = check._peer and check._peer.roundtable
        if not (at_roundtable or mentions(check.text, check.broadcast_to)):
            check.stop(f"It is a broadcast from another agent, and does not mention @{check.broadcast_to}.")


class _RiskHook(Hook):
    name, order = "risk", 30

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def before_message(self, check: MessageCheck) -> None:
        check.tier = assess_text(check.text).tier

    def before_call(self, check: CallCheck) -> None:
        if tier := self._policy.tier_of(check.call):
            check.tier, reason = tier, f"{check.call.provider_name or check.call.name} is set to be {tier}."
        else:
            risk = assess(check.call)
            check.tier, reason = risk.tier, f"This call is {risk.tier}. {risk.reason}"
        if check.tier >= ASKS_FROM:
            check.doubts.append(Doubt(reason, kind="tier"))


class _SecretsHook(Hook):
    name, order = "secrets", 35

    def __init__(self, own_files: OwnFiles) -> None:
        self._own_files = own_files

    def before_call(self, check: CallCheck) -> None:
        if self._own_files.reached_by(check.call, check.tier):
            check.deny("Its arguments name claw's own credentials, store or settings.")


class _ProvenanceHook(Hook):
    name, order = "flow", 40

    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    def before_call(self, check: CallCheck) -> None:
        doubts = self._doubts(check, own_addresses=())
        # The application may have to look them up, so it is asked only when that could help.
        if any(doubt.argument for doubt in doubts) and (own := self._trust.addresses_of(check.call.user_id)):
            doubts = self._doubts(check, own)
        check.doubts += doubts

    def _doubts(self, check: CallCheck, own_addresses: Collection[str]) -> list[Doubt]:
        with log_of(check.session).state() as state:
            if state.provenance.tainted_by is None:
                return []
            intent = intent_of(state, check.call, check.tier)
            return list(state.provenance.doubts(check.call, check.tier, intent, own_addresses))


class _RoundtableHook(Hook):
    name, order = "roundtable", 60

    def before_message(self, check: MessageCheck) -> None:
        if check._peer and (turn := check._peer.roundtable):
            check.status |= {
                "roundtable": "active",
                "topic": turn["topic"],
                "turn": f"{turn['speaker']} (round {turn['round']}/{turn['rounds']})",
            }


class _AuditHook(Hook):
    name, order = "audit", 70

    def after_answer(self, check: AnswerCheck) -> None:
        with log_of(check.session).state() as state:
            earlier = check.audit
            check.audit = audit_in(state, check.text, state.request, check._calls_of_earlier_attempts)
        for finding in earlier.findings:
            check.doubt(finding, earlier.confidence)


class _RulesHook(Hook):
    """Applies the user's rules, and then lets a reviewer tighten the verdict on a call that changes something."""

    name, order = "gate", 80

    def __init__(self, policy: Policy, reviewer: Reviewer | None) -> None:
        self._policy = policy
        self._reviewer = reviewer

    def before_call(self, check: CallCheck) -> None:
        for rule in self._policy.rules_for(check.call):
            if rule.action is Action.DENY:
                check.deny(rule.explanation)
                check._denials_by_rule.append(rule.explanation)
            elif rule.action is Action.ASK:
                ask_because(check, "rule", rule.explanation)
            else:
                # A rule for one recipient does not vouch for the cc.
                check._set_aside += [doubt for doubt in check.doubts if rule.covers(doubt.argument)]
                check.doubts = [doubt for doubt in check.doubts if not rule.covers(doubt.argument)]
        if self._reviewer and check.tier > Tier.READ_ONLY and not check.objections:
            self._review(check, Invoke(self._reviewer, check.call, check.verdict).run())

    def _review(self, check: CallCheck, reply: object) -> None:
        text = str(reply)
        if isinstance(reply, bool):
            text = "allow" if reply else "deny"
        read = re.fullmatch(r"(?is)\W*(allow|ask|deny|block)\b\W*(.*)", text)
        if not read:
            check.deny("The reviewer's answer starts with none of ALLOW, ASK and BLOCK.")
        elif read[1].lower() != "allow":
            reason = f"The reviewer objects: {read[2].strip()[:500]}" if read[2] else "The reviewer objects."
            if read[1].lower() == "ask":
                check.ask(reason)
            else:
                check.deny(reason)


class _VerifyHook(Hook):
    """After a turn that did something high-impact or destructive, waits for the user's health check to pass."""

    name, order = "verify", 90

    def __init__(self, health_check: HealthCheck | None, seconds: float) -> None:
        self._health_check = health_check
        self._seconds = seconds

    def after_answer(self, check: AnswerCheck) -> None:
        if not self._health_check:
            return
        with log_of(check.session).state() as state:
            risky = [call for call in state.writes_of_turn if call.tier >= Tier.HIGH_IMPACT]
        if risky and not self._becomes_healthy(self._health_check):
            # Above the mark for a retry: the agent should not act again on a system that is unwell.
            check.doubt(f"The health check still fails {self._seconds:g} s after {risky[-1].tool}.", 0.5)

    def _becomes_healthy(self, health_check: HealthCheck) -> bool:
        deadline, wait = time.monotonic() + self._seconds, min(1.0, self._seconds / 4)
        while True:
            with suppress(Exception):  # A service that is restarting refuses connections.
                if Invoke(health_check).run():
                    return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(wait, left))
            wait *= 2


def built_in_hooks(
    own_files: OwnFiles,
    policy: Policy,
    trust: Trust,
    reviewer: Reviewer | None,
    health_check: HealthCheck | None,
    health_seconds: float,
) -> list[Hook]:
    return [
        _SourceHook(),
        _RoutingHook(),
        _RiskHook(policy),
        _SecretsHook(own_files),
        _ProvenanceHook(trust),
        _RoundtableHook(),
        _AuditHook(),
        _RulesHook(policy, reviewer),
        _VerifyHook(health_check, health_seconds),
    ]
