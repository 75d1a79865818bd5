"""Proposals and the document in the SQLite store."""

import sqlite3
from typing import Any

from claw_relay.settings import Settings
from claw_relay.store.sqlite_commits import GroupCommits
from claw_relay.store.votes import Change, Head, Notice, VoteStore

VOTING_TABLES = """
CREATE TABLE IF NOT EXISTS proposals (id TEXT PRIMARY KEY, revision INTEGER, record BLOB);
CREATE TABLE IF NOT EXISTS proposal_lists (name TEXT, id TEXT, ts INTEGER, PRIMARY KEY (name, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS proposal_lists_by_time ON proposal_lists (name, ts);
CREATE TABLE IF NOT EXISTS known_versions (version INTEGER PRIMARY KEY, entry BLOB, text BLOB);
CREATE TABLE IF NOT EXISTS known_voters (agent TEXT PRIMARY KEY);
"""


class SqliteVotes(VoteStore):
    def __init__(self, database: sqlite3.Connection, commits: GroupCommits, settings: Settings) -> None:
        self._sql, self._sql_for_each = database.execute, database.executemany
        self._commits = commits
        self._settings = settings

    async def commit(self, change: Change) -> list[str] | None:
        return await self._commits.write(lambda: self._write(change) if self._is_current(change) else None)

    async def load(self, proposal_id: str) -> tuple[int, bytes] | None:
        query = "SELECT revision, record FROM proposals WHERE id = ?"
        found: tuple[int, bytes] | None = await self._commits.read(
            lambda: self._sql(query, (proposal_id,)).fetchone()
        )
        return found

    async def listed(self, name: str, until: int = 2**53) -> list[str]:
        query = "SELECT id FROM proposal_lists WHERE name = ? AND ts <= ? ORDER BY ts"
        return await self._commits.read(lambda: self._column(query, name, until))

    async def forget(self, name: str, ids: list[str]) -> None:
        def job() -> None:
            self._sql_for_each("DELETE FROM proposals WHERE id = ?", [(id,) for id in ids])
            self._sql_for_each(
                "DELETE FROM proposal_lists WHERE name = ? AND id = ?", [(name, id) for id in ids]
            )

        await self._commits.write(job)

    async def active(self, agents: list[str]) -> list[str]:
        query = "SELECT 1 FROM agents WHERE id = ? AND token_digest IS NOT NULL"
        return await self._commits.read(lambda: [agent for agent in agents if self._column(query, agent)])

    async def head(self) -> Head:
        return await self._commits.read(self._head)

    async def fix_voters(self, voters: list[str]) -> None:
        def job() -> None:
            self._sql("DELETE FROM known_voters")
            self._sql_for_each("INSERT INTO known_voters VALUES (?)", [(voter,) for voter in voters])

        await self._commits.write(job)

    async def text(self, version: int) -> str:
        query = "SELECT text FROM known_versions WHERE version = ?"
        [text] = await self._commits.read(lambda: self._column(query, version))
        return bytes(text).decode()

    async def entries(self, first: int, last: int) -> list[bytes]:
        query = "SELECT entry FROM known_versions WHERE version BETWEEN ? AND ? ORDER BY version"
        return await self._commits.read(lambda: self._column(query, first, last))

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._sql(query, values)]

    def _head(self) -> Head:
        [version] = self._column("SELECT coalesce(max(version), 0) FROM known_versions")
        return Head(version, tuple(self._column("SELECT agent FROM known_voters ORDER BY rowid")))

    def _is_current(self, change: Change) -> bool:
        [revision] = self._column("SELECT revision FROM proposals WHERE id = ?", change.id) or [0]
        if revision != change.revision or (change.head and change.head != self._head()):
            return False
        if change.quota:
            name, most = change.quota
            return len(self._column("SELECT id FROM proposal_lists WHERE name = ?", name)) < most
        return True

    def _write(self, change: Change) -> list[str]:
        self._sql("REPLACE INTO proposals VALUES (?, ?, ?)", (change.id, change.revision + 1, change.record))
        self._sql_for_each(
            "DELETE FROM proposal_lists WHERE name = ? AND id = ?",
            [(name, change.id) for name in change.leaves],
        )
        self._sql_for_each(
            "INSERT INTO proposal_lists VALUES (?, ?, ?)",
            [(name, change.id, ts) for name, ts in change.joins],
        )
        if change.version:
            entry, text = change.version
            self._sql("INSERT INTO known_versions (entry, text) VALUES (?, ?)", (entry, text.encode()))
        return self._put_notice(change.notice) if change.notice else []

    def _put_notice(self, notice: Notice) -> list[str]:
        size = len(notice.body)
        most_messages, most_bytes = self._settings.mailbox_limits(is_from_relay=True)
        take_room = """UPDATE agents SET waiting = waiting + 1, waiting_bytes = waiting_bytes + ?
            WHERE id = ? AND token_digest IS NOT NULL AND waiting < ? AND waiting_bytes <= ?"""
        kept = [
            agent
            for agent in notice.to
            if self._sql(take_room, (size, agent, most_messages, most_bytes - size)).rowcount
        ]
        position = self._sql(
            "INSERT INTO messages (ts, body) VALUES (?, ?)", (notice.ts, notice.body)
        ).lastrowid
        self._sql_for_each(
            "INSERT INTO mail VALUES (?, ?, ?, NULL, ?)",
            [(agent, position, notice.id, size) for agent in kept],
        )
        return kept
