"""The migration of a Redis store from format 1, which had no index.

One script for all of it would stop Redis for seconds. So the mark first changes to one that no worker will use, which
also shuts out those of format 1. The index is then built in steps that can be repeated, and the mark changes again.
Any worker that finds a migration unfinished does all of it, so none depends on another staying alive.
"""

from typing import Any

from claw_core.store.index import INDEXED_GROUPS, index_entry_of_text
from claw_core.store.redis_script import MARK_KEY, key_of, script_input
from claw_core.store.remote import StoreCommand, StoreRow

_UNFINISHED = "1to2"
_INDEXED_AT_ONCE = 500
_SWAP_MARK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end"


def needs_migration(mark: str) -> bool:
    return mark.partition(":")[0] in ("1", _UNFINISHED)


def migrate(script: Any) -> None:
    """Bring the store to format 2, unless another worker has."""
    import redis

    client = script.registered_client
    mark = client.get(MARK_KEY) or ""
    if not needs_migration(mark):
        return
    name = mark.partition(":")[2]
    unfinished = f"{_UNFINISHED}:{name}"
    client.eval(_SWAP_MARK, 1, MARK_KEY, f"1:{name}", unfinished)
    try:
        for group in INDEXED_GROUPS:
            _index(script, unfinished, group)
    except redis.ResponseError:
        if client.get(MARK_KEY) == unfinished:
            raise
        return  # Another worker has finished, so the script refused a step that may be out of date.
    client.eval(_SWAP_MARK, 1, MARK_KEY, unfinished, f"2:{name}")


def _index(script: Any, mark: str, group: str) -> None:
    cursor = 0
    while True:
        cursor, texts = script.registered_client.hscan(
            key_of("values", group), cursor, count=_INDEXED_AT_ONCE
        )
        rows = [StoreRow(key, "", index_entry_of_text(group, key, text)) for key, text in texts.items()]
        script(*script_input(mark, [StoreCommand("index", group, rows=rows)]))
        if cursor == 0:
            return
