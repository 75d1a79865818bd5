"""Opens the SQLite store's file, and brings its tables to the current format."""

import sqlite3
import time
from pathlib import Path

from claw_relay.store.base import DATA_VERSION, check_version
from claw_relay.store.sqlite_pairings import PAIRING_TABLES
from claw_relay.store.sqlite_votes import VOTING_TABLES

_APPLICATION_ID = int.from_bytes(b"ARCr")
_BUSY_SECONDS = 5

# Format 2 only adds tables to format 1, so creating those that are missing is the whole migration.
_MAILBOXES = """
CREATE TABLE IF NOT EXISTS agents (
    id TEXT NOT NULL UNIQUE, token_digest TEXT UNIQUE,  -- NULL once revoked
    uses_mailbox INTEGER DEFAULT 0, waiting INTEGER DEFAULT 0, waiting_bytes INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS messages (position INTEGER PRIMARY KEY AUTOINCREMENT, ts INTEGER, body BLOB);
CREATE TABLE IF NOT EXISTS mail (
    agent TEXT, position INTEGER, id TEXT, ref TEXT, size INTEGER, PRIMARY KEY (agent, position)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS mail_by_id ON mail (agent, id, size);
CREATE INDEX IF NOT EXISTS mail_by_ref ON mail (agent, ref) WHERE ref IS NOT NULL;
CREATE TABLE IF NOT EXISTS history (agent TEXT, position INTEGER, PRIMARY KEY (agent, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS receipts (
    sender TEXT, client_id TEXT, id TEXT, stored INTEGER, ts INTEGER, UNIQUE (sender, client_id)
);
"""
_TABLES = [
    _MAILBOXES,
    VOTING_TABLES,
    PAIRING_TABLES,
]


def connect(path: Path | None) -> sqlite3.Connection:
    if path and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its other files the same mode.
    # With BEGIN and COMMIT left to us, and used from the thread of GroupCommits.
    database = sqlite3.connect(
        path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        database.executescript(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384;"
        )
        _migrate(database)
        _use_write_ahead_log(database)
    except BaseException:
        database.close()
        raise
    return database


def _migrate(database: sqlite3.Connection) -> None:
    """One transaction, so a kill leaves the old format whole, and processes that start together take turns."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if database.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        elif database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it belongs to another program")
        else:
            check_version(version)
        for statement in "".join(_TABLES).split(";\n"):  # executescript() would commit first.
            database.execute(statement)
        if version != DATA_VERSION:
            database.execute(f"PRAGMA user_version = {DATA_VERSION}")


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this change needs, so it is tried until the lock is free."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
