"""Who wrote each message in the user's role. A history does not say, and these notes outlast the session."""

from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, Store, note_holding
from claw_core.supervision.state.log import SessionLog

#: Holds the source of each text that was not the user's, for all of that user's sessions.
_OTHERS = "not-the-user"
#: In place of a source, for a text that the application did not pass in.
_NOBODY = "nobody"


def _users_own(session_key: str) -> str:
    return f"authors:{session_key}"


def note(log: SessionLog, text: str, message_id: str | None, source: str, *, is_user: bool) -> None:
    store = log.store
    if is_user:
        store.put(_users_own(log.key), digest(text), {"source": source, "id": message_id}, KEPT_FOR)
    else:
        note_holding(store, log.user_id, _OTHERS, digest(log.user_id, text), KEPT_FOR)
        store.put(_OTHERS, digest(log.user_id, text), source, KEPT_FOR)


def disown(log: SessionLog, text: str) -> None:
    note(log, text, None, _NOBODY, is_user=False)


def is_disowned(log: SessionLog, text: str) -> bool:
    return bool(log.store.get(_OTHERS, digest(log.user_id, text)) == _NOBODY)


def source_of(log: SessionLog, text: str, message_id: str | None, passed_by: str | None) -> str | None:
    """`passed_by` is the run's source, if the application passed the message in. None means untrusted."""
    store = log.store
    own = store.get(_users_own(log.key), digest(text))
    if own and message_id in (None, own["id"]):
        return str(own["source"])
    source = store.get(_OTHERS, digest(log.user_id, text)) or passed_by
    return None if source == _NOBODY else source


def forget(store: Store, session_key: str) -> None:
    store.clear(_users_own(session_key))
