"""The store on SQLite: one file in WAL mode, or a private database in memory."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claw_core.errors import StoreError
from claw_core.store.base import (
    FORMAT_VERSION,
    SWEEP_EVERY,
    SWEPT_AT_ONCE,
    Predecessor,
    StoreRequest,
    decode,
    encode,
)
from claw_core.store.index import IndexQuery, index_entry
from claw_core.store.sqlite_schema import APPLICATION_ID, create_or_migrate, format_of
from claw_core.store.sqlite_wal import WriteAheadLog, is_busy

_LOCK_WAIT = 5.0
# After one wait in vain, the next operations of the same run should not each wait as long.
_BRIEF_WAIT = 0.05

_REPLACED = "its file was removed or replaced while in use; restart this worker"
_PUT = """
INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT ("group", key) DO UPDATE SET value = excluded.value, deadline = excluded.deadline,
    owner = excluded.owner, state = excluded.state, position = excluded.position
"""
_SWAP = """
UPDATE entries SET value = ?, deadline = ?, owner = ?, state = ?, position = ?
WHERE "group" = ? AND key = ? AND value = ? AND deadline > ?
"""
_ADD = f"{_PUT} WHERE entries.deadline <= ?"
_HOLDS = 'SELECT 1 FROM entries WHERE "group" = ? AND key = ? AND instr(value, ?) AND deadline > ?'


class SqliteStore:
    def __init__(self, path: Path | None) -> None:
        #: The file's path, or None for a database in memory.
        self.location = str(path) if path else None
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._log: WriteAheadLog  # Made with each connection.
        #: The file's random name and its inode, by which a worker knows that the data is still the same.
        self._name, self._inode = "", 0
        self._next_sweep = 0.0
        self._impatient_until = 0.0
        _stores.add(self)

    def __del__(self) -> None:
        self._disconnect()

    def get(self, group: str, key: str) -> Any:
        rows = self._execute(
            'SELECT value FROM entries WHERE "group" = ? AND key = ? AND deadline > ?',
            (group, key, time.time()),
        )[0]
        return decode(rows[0][0], self._unusable) if rows else None

    def items(self, group: str) -> dict[str, Any]:
        rows = self._execute(
            'SELECT key, value FROM entries WHERE "group" = ? AND deadline > ?', (group, time.time())
        )[0]
        return {key: decode(value, self._unusable) for key, value in rows}

    def since(self, group: str, key: str, limit: int | None = None) -> list[Any]:
        rows = self._execute(
            'SELECT value FROM entries WHERE "group" = ? AND key >= ? AND deadline > ? ORDER BY key LIMIT ?',
            (group, key, time.time(), -1 if limit is None else limit),
        )[0]
        return [decode(value, self._unusable) for (value,) in rows]

    def last(self, group: str) -> Any:
        rows = self._execute(
            'SELECT value FROM entries WHERE "group" = ? AND deadline > ? ORDER BY key DESC LIMIT 1',
            (group, time.time()),
        )[0]
        return decode(rows[0][0], self._unusable) if rows else None

    def page(self, group: str, query: IndexQuery) -> dict[str, Any]:
        filters = {"owner": query.owner, "state": query.state}
        given = {column: value for column, value in filters.items() if value is not None}
        rows = self._execute(
            f"""
            SELECT key, value FROM entries
            WHERE "group" = ? AND position > ? AND position < ? AND deadline > ?
            {"".join(f" AND {column} = ?" for column in given)}
            ORDER BY position {"DESC" if query.latest_first else "ASC"} LIMIT ?
            """,
            (group, *query.bounds, time.time(), *given.values(), query.limit or -1),
        )[0]
        return {key: decode(value, self._unusable) for key, value in rows}

    def prolong(self, group: str, ttl: float) -> None:
        now = time.time()
        self._execute(
            'UPDATE entries SET deadline = ? WHERE "group" = ? AND deadline > ?', (now + ttl, group, now)
        )

    def clear(self, group: str) -> None:
        self._execute('DELETE FROM entries WHERE "group" = ?', (group,))

    def put(self, group: str, key: str, value: Any, ttl: float) -> None:
        self._execute(_PUT, _row(group, key, value, time.time() + ttl))

    def put_all(self, group: str, values: Mapping[str, Any], ttl: float) -> None:
        rows = [_row(group, key, value, time.time() + ttl) for key, value in values.items()]
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(_PUT, rows)

    def add(self, group: str, key: str, value: Any, ttl: float, *, synced: bool = False) -> bool:
        now = time.time()
        return self._execute(_ADD, (*_row(group, key, value, now + ttl), now), synced=synced)[1] == 1

    def add_all(
        self, group: str, values: Mapping[str, Any], ttl: float, after: Predecessor | None = None
    ) -> bool:
        now = time.time()
        rows = [(*_row(group, key, value, now + ttl), now) for key, value in values.items()]
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            follows = (
                not after
                or connection.execute(_HOLDS, (group, after.key, encode(after.stamp), now)).fetchone()
            )
            if follows and connection.executemany(_ADD, rows).rowcount == len(rows):
                return True
            connection.rollback()
            return False

    def swap(self, group: str, key: str, old: Any, new: Any, ttl: float) -> bool:
        now = time.time()
        columns = (encode(new), now + ttl, *index_entry(group, key, new))
        return self._execute(_SWAP, (*columns, group, key, encode(old), now))[1] == 1

    def delete(self, group: str, key: str) -> None:
        self._execute('DELETE FROM entries WHERE "group" = ? AND key = ?', (group, key))

    def erase(self, group: str, key: str) -> None:
        with self._connected() as connection:
            if connection.execute('DELETE FROM entries WHERE "group" = ? AND key = ?', (group, key)).rowcount:
                self._log.empty()

    def batch(self, requests: Sequence[StoreRequest]) -> list[Any]:
        return [request.run_on(self) for request in requests]

    def _execute(self, sql: str, values: tuple[Any, ...], *, synced: bool = False) -> tuple[list[Any], int]:
        """The rows that a statement gives, and how many it changed."""
        with self._connected(synced=synced) as connection:
            cursor = connection.execute(sql, values)
            return cursor.fetchall(), cursor.rowcount

    @contextmanager
    def _connected(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """The connection, for this thread alone. What SQLite raises becomes a `StoreError`."""
        with self._lock:
            try:
                connection = self._connection = self._connection or self._connect()
                if self._impatient_until and time.monotonic() > self._impatient_until:
                    self._wait_for_locks(_LOCK_WAIT, until=0.0)
                self._sweep(connection)
                if synced:
                    self._check_same_file()
                    connection.execute("PRAGMA synchronous = FULL")
                changes = connection.total_changes
                try:
                    yield connection
                finally:
                    if synced:
                        connection.execute("PRAGMA synchronous = NORMAL")
                if connection.total_changes > changes:
                    if self._impatient_until:
                        self._wait_for_locks(_LOCK_WAIT, until=0.0)
                    self._log.checkpoint_if_long()
            except (sqlite3.Error, OSError) as error:
                if self._connection and not is_busy(error):
                    with suppress(sqlite3.Error):  # A newer claw may have migrated the file meanwhile.
                        self._refuse_newer(format_of(self._connection))
                if self._connection and is_busy(error) and not self._impatient_until:
                    self._wait_for_locks(_BRIEF_WAIT, until=time.monotonic() + _LOCK_WAIT)
                raise self._unusable(str(error)) from error

    def _wait_for_locks(self, seconds: float, *, until: float) -> None:
        assert self._connection
        self._connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        self._impatient_until = until

    def _check_same_file(self) -> None:
        """SQLite goes on writing to a file that was removed, where no other worker would see a claim."""
        if self._path and not (self._path.exists() and self._path.stat().st_ino == self._inode):
            raise self._unusable(_REPLACED)

    def _sweep(self, connection: sqlite3.Connection) -> None:
        if (now := time.time()) >= self._next_sweep:
            swept = connection.execute(
                "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE deadline <= ? LIMIT ?)",
                (now, SWEPT_AT_ONCE),
            ).rowcount
            if swept < SWEPT_AT_ONCE:
                self._next_sweep = now + SWEEP_EVERY
                if swept:
                    self._log.empty()

    def _connect(self) -> sqlite3.Connection:
        if self._path and not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        connection = sqlite3.connect(
            self._path or ":memory:", timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        if self._path:
            self._inode = self._path.stat().st_ino
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT group_concat(name) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise self._unusable("it is another program's database")
        self._refuse_newer(version)
        self._log = WriteAheadLog(connection, _LOCK_WAIT)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        if version < FORMAT_VERSION:
            create_or_migrate(connection)
            self._refuse_newer(format_of(connection))
        (name,) = connection.execute("SELECT name FROM identity").fetchone()
        if self._name not in ("", name):  # A fork closes the file, and a new one can then get its inode.
            raise self._unusable(_REPLACED)
        self._name = name

    def _refuse_newer(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise self._unusable(f"it has format {version}, from a newer claw; upgrade claw-core")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _unusable(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self._path or 'in memory'} cannot be used: {cause}. "
            "Fix that, or set CLAW_STORE to a file that claw can write, or to a postgresql:// or redis:// URL."
        )


def _row(group: str, key: str, value: Any, deadline: float) -> tuple[Any, ...]:
    return group, key, encode(value), deadline, *index_entry(group, key, value)


_stores: weakref.WeakSet[SqliteStore] = weakref.WeakSet()
_locked_for_fork: list[SqliteStore] = []


def _before_fork() -> None:
    # A connection that crosses a fork believes that it holds the parent's file locks.
    for store in list(_stores):
        store._lock.acquire()
        _locked_for_fork.append(store)
        if store._path:
            store._disconnect()


def _after_fork() -> None:
    while _locked_for_fork:
        _locked_for_fork.pop()._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
