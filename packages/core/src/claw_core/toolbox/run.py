"""What a framework knows about the run that makes a call."""

from dataclasses import dataclass

from claw_core.auth.identity import agreed_user
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.asking import Pause
from claw_core.supervision.supervisor import Supervisor, given_or_default


@dataclass(frozen=True, slots=True)
class Run:
    user_id: str | None = None
    session_id: str = ""
    step: str = ""
    #: The conversation, where a handler is watching it.
    session: Session | None = None
    pause: Pause | None = None

    def session_or_blind(self, supervisor: Supervisor | None = None) -> Session:
        """Where no handler is watching, a session of `supervisor`, or the default's, that knows no conversation."""
        return self.session or Session(
            given_or_default(supervisor), self.session_id, agreed_user(self.user_id), blind=True
        )
