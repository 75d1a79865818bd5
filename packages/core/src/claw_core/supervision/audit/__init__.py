"""Setting an agent's answer against what its tools did."""

from claw_core.supervision.audit.asked import criteria_of, wording_of
from claw_core.supervision.audit.claims import work_reported
from claw_core.supervision.audit.effects import may_repeat, reads_as_error
from claw_core.supervision.audit.judge import RETRY_BELOW, Audit, audit
from claw_core.supervision.audit.session import audit_in

__all__ = [
    "RETRY_BELOW",
    "Audit",
    "audit",
    "audit_in",
    "criteria_of",
    "may_repeat",
    "reads_as_error",
    "wording_of",
    "work_reported",
]
