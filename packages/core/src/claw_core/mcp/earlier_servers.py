"""A host's conversation outlives a server, so what one server has read counts in the next."""

from claw_core.serialization import digest
from claw_core.store import DAY
from claw_core.supervision.conversation.intake import observe
from claw_core.supervision.conversation.session import Session

_GROUP = "mcp-has-read"
# claw cannot see a conversation end, and a host can reopen an old one.
_KEPT_SECONDS = 365 * DAY


def recall_reading(session: Session) -> None:
    """Count the session as having read untrusted text, if any server has read some for its user."""
    if session.is_blind or _has_read(session):
        return
    if session.supervisor.store.get(_GROUP, digest(session.user_id)):
        observe(session, "Results that the host was given earlier.", "from an earlier `claw mcp serve`")


def note_reading(session: Session) -> None:
    with session.noting():
        if _has_read(session):
            session.supervisor.store.put(_GROUP, digest(session.user_id), True, _KEPT_SECONDS)


def _has_read(session: Session) -> bool:
    with session.memory() as memory:
        return memory.trust.tainted_by is not None
