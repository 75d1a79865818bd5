"""A list, for each user, of the entries that are theirs and that no index would find. `forget` erases by it.

Whatever stores something about a user under a digest notes it here first.
"""

from claw_core.serialization import digest
from claw_core.store.base import Store, StoreRequest

_AT_ONCE = 500


def note_holding(store: Store, user_id: str | None, group: str, key: str | None, ttl: float) -> None:
    """With no `key`, all of the group is the user's. `ttl` is at least as long as the entry is kept."""
    if user_id:
        store.put(_holdings(user_id), digest(group, key), [group, key], ttl)


def erase_holdings(store: Store, user_id: str) -> None:
    """The list goes last, so an erasure that is cut off can be run again."""
    holdings = _holdings(user_id)
    requests = [
        StoreRequest("clear", (group,)) if key is None else StoreRequest("delete", (group, key))
        for group, key in store.items(holdings).values()
    ]
    for start in range(0, len(requests), _AT_ONCE):
        store.batch(requests[start : start + _AT_ONCE])
    store.clear(holdings)
    # Only an erasure makes SQLite empty its log, which still holds copies of all that was deleted.
    store.put(holdings, "", True, 60)
    store.erase(holdings, "")


def _holdings(user_id: str) -> str:
    return f"holdings:{digest(user_id)}"
