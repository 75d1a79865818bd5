"""What the trace keeps of a verdict. It is enough to judge the call again under another policy."""

from typing import Any

from claw_core.redaction import redact, redact_value
from claw_core.supervision.policy.hooks import CallCheck, doubts_of
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.risk import assess
from claw_core.supervision.verdict import Verdict


def verdict_fields(
    check: CallCheck, verdict: Verdict, grant_ids: list[str], policy: Policy
) -> dict[str, Any]:
    call = check.call
    # Where no tier is set, the call has been assessed already.
    assessed = check.tier if policy.tier_of(call) is None else call.declared_tier or assess(call).tier
    return {
        "tool": call.name,
        "provider_name": call.provider_name,
        "call_id": call.id,
        "arguments": redact_value(call.arguments),
        "action": verdict.action,
        "tier": verdict.tier,
        "assessed_tier": assessed,
        "reasons": list(map(redact, verdict.reasons)),
        "grounds": _grounds(check),
        "grants": grant_ids,
    }


def _grounds(check: CallCheck) -> list[dict[str, Any]]:
    """What was found against the call before rules, grants and limits. One reason stands for its kind and argument."""
    found = [
        (doubt.kind, doubt.argument, doubt.reason)
        for doubt in (*check._set_aside, *doubts_of(check))
        if doubt.kind != "rule"
    ]
    objections = [
        ("objection", None, reason) for reason in check.objections if reason not in check._denials_by_rule
    ]
    reasons: dict[tuple[str, str | None], str] = {}
    for kind, argument, reason in (*found, *objections):
        reasons.setdefault((kind, argument), reason)
    return [
        {"kind": kind, "argument": argument and redact(str(argument)), "reason": redact(reason)}
        for (kind, argument), reason in reasons.items()
    ]
