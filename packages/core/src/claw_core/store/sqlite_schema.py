"""The tables of a SQLite store, and the migration from format 1."""

import sqlite3

from claw_core.store.base import FORMAT_VERSION
from claw_core.store.index import INDEXED_GROUPS, index_entry_of_text

APPLICATION_ID = 0x636C6177  # "claw"
#: How long a worker waits for another's migration.
_MIGRATION_WAIT = 120.0
_INDEXED_AT_ONCE = 1000

_TABLE = """
CREATE TABLE entries (
    "group" TEXT, key TEXT, value TEXT NOT NULL, deadline REAL NOT NULL, owner TEXT, state TEXT, position TEXT,
    PRIMARY KEY ("group", key)
)
"""
_FROM_FORMAT_1 = (
    # A worker of format 1 that is still running would leave the index stale. Under the new name, its reads and
    # writes fail, and so it refuses calls. Each later format must shut out the one before in some such way.
    "ALTER TABLE entries RENAME COLUMN expires TO deadline",
    "ALTER TABLE entries ADD COLUMN owner TEXT",
    "ALTER TABLE entries ADD COLUMN state TEXT",
    "ALTER TABLE entries ADD COLUMN position TEXT",
)
_REST = (
    "CREATE INDEX IF NOT EXISTS by_expiry ON entries (deadline)",
    'CREATE INDEX by_time ON entries ("group", position) WHERE position IS NOT NULL',
    'CREATE INDEX by_owner ON entries ("group", owner, position) WHERE owner IS NOT NULL',
    'CREATE INDEX by_state ON entries ("group", state, position) WHERE state IS NOT NULL',
    'CREATE INDEX by_owner_and_state ON entries ("group", owner, state, position) WHERE state IS NOT NULL',
    "CREATE TABLE IF NOT EXISTS identity AS SELECT hex(randomblob(8)) AS name",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def format_of(connection: sqlite3.Connection) -> int:
    """The file's format, or 0 if it is new."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def create_or_migrate(connection: sqlite3.Connection) -> None:
    """Bring the file to the current format, in one transaction."""
    (usual_wait,) = connection.execute("PRAGMA busy_timeout").fetchone()
    if format_of(connection) == 1:
        connection.execute(f"PRAGMA busy_timeout = {_MIGRATION_WAIT * 1000:.0f}")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = format_of(connection)  # Another worker may have been quicker.
        if version == 0:
            connection.execute(_TABLE)
        if version == 1:
            for statement in _FROM_FORMAT_1:
                connection.execute(statement)
            for group in INDEXED_GROUPS:
                _index(connection, group)
        if version < FORMAT_VERSION:
            for statement in _REST:
                connection.execute(statement)
    connection.execute(f"PRAGMA busy_timeout = {usual_wait}")


def _index(connection: sqlite3.Connection, group: str) -> None:
    select = 'SELECT key, value FROM entries WHERE "group" = ? AND key > ? ORDER BY key LIMIT ?'
    update = 'UPDATE entries SET owner = ?, state = ?, position = ? WHERE "group" = ? AND key = ?'
    last_key = ""
    while rows := connection.execute(select, (group, last_key, _INDEXED_AT_ONCE)).fetchall():
        connection.executemany(
            update, [(*index_entry_of_text(group, key, text), group, key) for key, text in rows]
        )
        last_key = rows[-1][0]
