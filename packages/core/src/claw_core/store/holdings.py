"""A list, for each user, of the entries that are theirs and that no index would find. `forget` erases by it.

Whatever stores something about a user under a digest notes it here first.
"""

from claw_core.serialization import digest
from claw_core.store.base import Store, StoreRequest

_AT_ONCE = 500


def note_holding(
    store: Store, user_id: str | None, group: str, key: str | None, ttl: float, *, session_id: str = ""
) -> None:
    """With no `key`, all of the group is the user's. `ttl` is at least as long as the entry is kept.

    A run that names no user may still be one user's, through its toolbox, so its session lists the entry.
    """
    if user_id or session_id:
        holdings = _of_user(user_id) if user_id else _of_session(session_id)
        store.put(holdings, digest(group, key), [group, key], ttl)


def erase_holdings(store: Store, user_id: str) -> None:
    holdings = _of_user(user_id)
    _erase_listed(store, holdings)
    # Only an erasure makes SQLite empty its log, which still holds copies of all that was deleted.
    store.put(holdings, "", True, 60)
    store.erase(holdings, "")


def erase_session_holdings(store: Store, session_id: str) -> None:
    """Erase what runs of this session stored without naming a user."""
    _erase_listed(store, _of_session(session_id))


def _erase_listed(store: Store, holdings: str) -> None:
    """The list goes last, so an erasure that is cut off can be run again."""
    requests = [
        StoreRequest("clear", (group,)) if key is None else StoreRequest("delete", (group, key))
        for group, key in store.items(holdings).values()
    ]
    for start in range(0, len(requests), _AT_ONCE):
        store.batch(requests[start : start + _AT_ONCE])
    store.clear(holdings)


def _of_user(user_id: str) -> str:
    return f"holdings:{digest(user_id)}"


def _of_session(session_id: str) -> str:
    return f"holdings-in:{digest(session_id)}"
