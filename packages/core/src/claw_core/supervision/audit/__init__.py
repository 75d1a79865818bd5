"""Setting an agent's answer against what its tools did."""

from claw_core.supervision.audit.claims import work_reported
from claw_core.supervision.audit.criteria import criteria_of
from claw_core.supervision.audit.deed import RETRY_BELOW, Audit
from claw_core.supervision.audit.effects import may_repeat
from claw_core.supervision.audit.judge import audit
from claw_core.supervision.audit.results import reads_as_error
from claw_core.supervision.state.records import CallRecord

__all__ = [
    "RETRY_BELOW",
    "Audit",
    "CallRecord",
    "audit",
    "criteria_of",
    "may_repeat",
    "reads_as_error",
    "work_reported",
]
