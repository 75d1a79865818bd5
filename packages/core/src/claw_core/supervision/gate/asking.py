"""Putting a call into the form in which a person is asked about it."""

import secrets
import time

from claw_core.serialization import digest
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.coverage import CallScope
from claw_core.supervision.gate.gate import Gate, readable
from claw_core.supervision.gate.modification import changes_key
from claw_core.supervision.summary import Seen, destinations_in, origins_of, reworded, summary_of
from claw_core.supervision.verdict import Verdict
from claw_core.tool import ToolCall


def new_approval(gate: Gate, call: ToolCall, verdict: Verdict, *, is_editable: bool) -> Approval:
    """A pending approval, which is not stored yet."""
    log, doubts, judged = gate.log, verdict._doubts, readable(call)
    seen, scope = Seen(log, judged), CallScope.of(judged, verdict.tier, gate.peer)
    coverage = scope.coverage(doubts)
    # A call to a stranger must not hide among others, so each destination in doubt is a decision of its own.
    places = {found.value for found in destinations_in(judged, verdict.tier)}
    likeness = {digest(doubt.kind, doubt.value if doubt.value in places else None) for doubt in doubts}
    approval_id, now = f"ap_{secrets.token_hex(8)}", time.time()
    return Approval(
        id=approval_id,
        user_id=call.user_id,
        session_id=log.id,
        tool=call.name,
        arguments=dict(call.arguments),
        tier=verdict.tier,
        reasons=reworded(verdict.reasons, doubts, seen),
        created=now,
        expires=now + gate.guardrails.approvals.lifetime,
        call_id=call.id,
        session_key=log.key,
        turn=log.turn,
        summary=summary_of(judged, verdict.tier, seen),
        origins=origins_of(doubts, seen),
        step=call.step,
        group=digest(log.key, call.step, scope.tool, sorted(likeness), sorted(scope.commands))
        if call.step
        else approval_id,
        is_editable=is_editable,
        grant_scope=scope.description(doubts, gate.peer, seen) if coverage else "",
        _coverage=coverage,
        _changes_key=changes_key(call),
    )
