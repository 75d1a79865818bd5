"""The audit of an answer in a session, however long that is."""

from claw_core.supervision.audit.judge import Audit, audit
from claw_core.supervision.intent import calls_with_intent
from claw_core.supervision.state.session_state import SessionState


def audit_in(state: SessionState, answer: str, request: str) -> Audit:
    """Most answers tell of recent calls. Only one that those do not bear out is set against them all."""
    recent, every = state.calls.recent, range(len(state.calls))
    found = audit(answer, calls_with_intent(state, recent), request)
    if found.findings and len(recent) < len(every):
        return audit(answer, calls_with_intent(state, every), request)
    return found
