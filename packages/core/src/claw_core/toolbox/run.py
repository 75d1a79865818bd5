"""What a framework knows about the run that makes a call."""

from dataclasses import dataclass

from claw_core.supervision.asking import Pause
from claw_core.supervision.session import Session


@dataclass(frozen=True, slots=True)
class Run:
    user_id: str | None = None
    session_id: str = ""
    step: str = ""
    #: The conversation, where a handler is watching it.
    session: Session | None = None
    pause: Pause | None = None
    #: A reason to ask that only the adapter can see.
    doubt: str = ""
