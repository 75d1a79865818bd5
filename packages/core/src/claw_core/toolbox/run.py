"""What a framework knows about the run that makes a call."""

from dataclasses import dataclass

from claw_core.supervision.asking import Pause
from claw_core.supervision.supervisor import Supervisor


@dataclass(frozen=True, slots=True)
class Run:
    user_id: str | None = None
    session_id: str = ""
    step: str = ""
    supervisor: Supervisor | None = None
    pause: Pause | None = None
