"""Checkpoints of SQLite's write-ahead log that keep clear of its WAL-reset bug.

Before 3.51.3, SQLite can lose a commit that restarts the log just as another connection begins a checkpoint
(https://sqlite.org/wal.html#walresetbug). Its automatic checkpoints do not hold the write lock, and so can meet such
a commit. claw turns them off, and makes its own while it holds that lock.
"""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

#: About the size at which SQLite would make a checkpoint by itself.
_LONGEST_LOG = 4 * 2**20


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


class WriteAheadLog:
    """Puts a connection's file in WAL mode, and keeps the log short."""

    def __init__(self, connection: sqlite3.Connection, lock_wait: float) -> None:
        self._connection = connection
        _switch_to_wal(connection, lock_wait)
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        # The file shrinks to this when the log restarts, so a larger file means a longer log.
        connection.execute(f"PRAGMA journal_size_limit = {_LONGEST_LOG}")
        #: With links resolved, as SQLite names the log after it. Empty for a database in memory.
        self._database: str = connection.execute("PRAGMA database_list").fetchone()[2]
        self._file = Path(f"{self._database}-wal")

    def checkpoint_if_long(self) -> None:
        # The caller's write is committed, whatever happens here. The next write tries again.
        with suppress(sqlite3.Error, OSError):
            if self._database and self._file.stat().st_size > _LONGEST_LOG:
                self._checkpoint()

    def empty(self) -> None:
        """Deleted pages are overwritten, but the log keeps their earlier versions until it is emptied."""
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # This kind takes the write lock itself.

    def _checkpoint(self) -> None:
        # A connection cannot make a checkpoint inside a transaction, so a second one does. The kinds that take the
        # lock themselves would also wait for every reader, such as a backup, and keep all writers out meanwhile.
        address = f"{Path(self._database).as_uri()}?mode=rw"
        with self._connection, closing(sqlite3.connect(address, uri=True)) as second:
            self._connection.execute("BEGIN IMMEDIATE")
            second.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _switch_to_wal(connection: sqlite3.Connection, lock_wait: float) -> None:
    # SQLite does not wait for this lock by itself, and workers that start together all want it.
    deadline = time.monotonic() + lock_wait
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
