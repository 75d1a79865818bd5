"""The store on Postgres, for workers on several hosts."""

import hashlib
import json
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from claw_core.errors import ClawError, StoreError
from claw_core.store.base import FORMAT_VERSION, SWEEP_EVERY, SWEPT_AT_ONCE
from claw_core.store.pool import ConnectionPool
from claw_core.store.postgres_schema import READ_MARK, RUN, SET_UP
from claw_core.store.remote import LOST_DATA_ADVICE, OTHER_FORMAT, RemoteStore, StoreCommand

if TYPE_CHECKING:
    from claw_core.store.postgres_connection import PostgresConnection

#: claw's own options in the URL, with their defaults. The others are libpq's.
_OPTIONS = {"pool_size": 10.0, "timeout": 5.0}
#: A batch that writes more keys of a group locks the whole group, since Postgres has room for only so many locks.
_MOST_KEY_LOCKS = 16
#: The SQLSTATEs for a missing table, function and schema.
_MISSING = ("42P01", "42883", "3F000")
#: What to add to an error that matches, and names no fix itself.
_ADVICE = {
    "has lost its data": LOST_DATA_ADVICE,
    "now has another format": "upgrade claw-core",
    "permission denied|no schema has been selected": (
        "its role needs CREATE on a schema at the first start, and then the right to read and write claw_entries"
    ),
    "not read committed": "run ALTER ROLE ... SET default_transaction_isolation = 'read committed' for its role",
    "read-only transaction": "name the primary, or list several hosts and add ?target_session_attrs=read-write",
    "too many c|connection slots": "lower ?pool_size=, or put a pooler in front of it",
}
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d+)?"
# A password with a bare "/", "?" or "@" would be taken for the host, and so be shown and looked up.
_URL = re.compile(
    rf"(?P<scheme>\w+://)(?:[^@/?]*@)?(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@?&=]*)?)(?:\?(?P<options>[^@]*))?"
)


class PostgresStore(RemoteStore):
    def __init__(self, url: str) -> None:
        parts = _URL.fullmatch(url)
        if not parts:
            raise ClawError(
                "A Postgres store is named as postgresql://user:password@host:port/database, "
                "with the password and the options percent-encoded. Check store= or CLAW_STORE."
            )
        self.location = parts["scheme"] + parts["place"]
        for_libpq, own = _split_options(parts["options"] or "")
        self._url = f"{url.partition('?')[0]}?{for_libpq}".removesuffix("?")
        self._pool_size, self._timeout = math.ceil(own["pool_size"]), own["timeout"]
        #: By process id, so that a forked child uses neither its parent's connections nor its locks.
        self._pools: dict[int, ConnectionPool[PostgresConnection]] = {}
        self._mark = ""
        self._next_sweep = 0.0

    def _send(self, commands: Sequence[StoreCommand]) -> list[Any]:
        try:
            from claw_core.store.postgres_connection import PostgresConnection, PostgresError
        except ImportError:
            raise StoreError(
                "A Postgres store needs its client: pip install 'claw-core[postgres]'."
            ) from None
        pid = os.getpid()
        if pid not in self._pools:
            connect = partial(PostgresConnection, self._url, self._timeout)
            self._pools.setdefault(pid, ConnectionPool(connect, self._pool_size, self._timeout))
        request = json.dumps(_locks(commands)), json.dumps([_as_json(command) for command in commands])
        try:
            # Nothing is retried: an `add` whose answer was lost would, if sent again, lose to itself.
            with self._pools[pid].connection() as connection:
                self._mark = self._mark or self._read_mark(connection)
                answer = connection.fetch(RUN, self._mark, *request, str(self._take_sweep()))
        except TimeoutError:
            raise self._unusable(f"it gave no answer in {self._timeout:g} seconds") from None
        except OSError as error:
            raise self._unusable(str(error)) from None
        except PostgresError as error:
            is_lost = self._mark and error.sqlstate in _MISSING
            cause = "Postgres has lost its data" if is_lost else str(error)
            advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, cause))
            raise self._unusable("; ".join([cause, *advice])) from None
        replies, swept = json.loads(answer or "")
        if swept == SWEPT_AT_ONCE:
            self._next_sweep = 0.0
        return list(replies)

    def _take_sweep(self) -> int:
        """How many expired entries this request should delete on its way."""
        if time.monotonic() < self._next_sweep:
            return 0
        self._next_sweep = time.monotonic() + SWEEP_EVERY
        return SWEPT_AT_ONCE

    def _read_mark(self, connection: "PostgresConnection") -> str:
        from claw_core.store.postgres_connection import PostgresError

        try:
            mark = connection.fetch(READ_MARK)
        except PostgresError as error:
            if error.sqlstate not in _MISSING:
                raise
            mark = None
        mark = mark or connection.fetch(SET_UP) or ""
        if mark.partition(":")[0] != str(FORMAT_VERSION):
            raise self._unusable(OTHER_FORMAT)
        return mark

    def _unusable(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.location} cannot be used: {cause}. "
            "Fix that, or set CLAW_STORE to a Postgres that claw can use."
        )


def _split_options(query: str) -> tuple[str, dict[str, float]]:
    """The part of a URL's query that is for libpq, and claw's own options."""
    for_libpq, own = [], dict(_OPTIONS)
    for option in filter(None, query.split("&")):
        name, _, value = option.partition("=")
        if name not in own:
            for_libpq.append(option)
        elif re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", value) and float(value) > 0:
            own[name] = float(value)
        else:
            raise ClawError(
                f"A Postgres store's {name} must be a number above 0. Check store= or CLAW_STORE."
            )
    return "&".join(for_libpq), own


def _as_json(command: StoreCommand) -> dict[str, Any]:
    fields = {name: getattr(command, name) for name in ("operation", "group", "key")}
    if command.query:
        names = ("owner", "state", "bounds", "limit", "latest_first")
        return fields | {name: getattr(command.query, name) for name in names}
    return fields | {name: getattr(command, name) for name in ("rows", "seconds", "old", "synced", "limit")}


def _locks(commands: Sequence[StoreCommand]) -> list[tuple[int, bool]]:
    """The advisory locks that cover what the commands write, each with whether it is exclusive.

    They make each check and its write atomic. Every batch takes them first and in one order, so none can deadlock.
    """
    keys: defaultdict[str, set[str]] = defaultdict(set)
    whole_groups = set()
    for command in commands:
        if command.operation in ("prolong", "clear"):
            whole_groups.add(command.group)
        elif command.operation == "delete":
            keys[command.group].add(command.key)
        elif command.rows:
            keys[command.group].update(row.key for row in command.rows)
    whole_groups.update(group for group in keys if len(keys[group]) > _MOST_KEY_LOCKS)
    locks = [(_lock_id(group), True) for group in whole_groups]
    for group in keys.keys() - whole_groups:
        locks.append((_lock_id(group), False))
        locks += [(_lock_id(group, key), True) for key in keys[group]]
    return sorted(locks)


def _lock_id(*names: str) -> int:
    return int.from_bytes(hashlib.blake2b(json.dumps(names).encode(), digest_size=8).digest(), signed=True)
