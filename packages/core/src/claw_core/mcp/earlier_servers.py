"""A host's conversation outlives a server, so what one server has read counts in the next."""

from claw_core.serialization import digest
from claw_core.store import DAY
from claw_core.supervision.session.messages import add_untrusted
from claw_core.supervision.state.log import SessionLog

_GROUP = "mcp-has-read"
# claw cannot see a conversation end, and a host can reopen an old one.
_KEPT_SECONDS = 365 * DAY


def recall_reading(log: SessionLog) -> None:
    """Count the session as having read untrusted text, if any server has read some for its user."""
    if log.is_stateless or _has_read(log):
        return
    if log.store.get(_GROUP, digest(log.user_id)):
        add_untrusted(log, "Results that the host was given earlier.", "from an earlier `claw mcp serve`")


def note_reading(log: SessionLog) -> None:
    with log.noting():
        if _has_read(log):
            log.store.put(_GROUP, digest(log.user_id), True, _KEPT_SECONDS)


def _has_read(log: SessionLog) -> bool:
    with log.state() as state:
        return state.provenance.tainted_by is not None
