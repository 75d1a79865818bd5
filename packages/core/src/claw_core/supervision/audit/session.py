"""The audit of an answer in a session, however long that is."""

from collections.abc import Sequence

from claw_core.supervision.audit.judge import Audit, audit
from claw_core.supervision.intent import calls_with_intent
from claw_core.supervision.state.records import CallRecord
from claw_core.supervision.state.session_state import SessionState


def audit_in(state: SessionState, answer: str, request: str, earlier: Sequence[CallRecord] = ()) -> Audit:
    """Most answers tell of recent calls. Only one that those do not bear out is set against them all.

    `earlier` has the calls that other sessions made for the same request.
    """
    recent, every = state.calls.recent, range(len(state.calls))
    found = audit(answer, calls_with_intent(state, [*earlier, *state.calls.records(recent)]), request)
    if found.findings and len(recent) < len(every):
        return audit(answer, calls_with_intent(state, [*earlier, *state.calls.records(every)]), request)
    return found
