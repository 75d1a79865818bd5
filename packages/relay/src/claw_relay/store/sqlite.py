"""The store of a single relay process."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from claw_relay.settings import BATCH_MESSAGES, HISTORY_MESSAGES, RelayError, Settings
from claw_relay.store.base import DirectMessage, Receipt, Store
from claw_relay.store.sqlite_commits import GroupCommits
from claw_relay.store.sqlite_mail import put_messages
from claw_relay.store.sqlite_pairings import SqlitePairings
from claw_relay.store.sqlite_schema import connect
from claw_relay.store.sqlite_votes import SqliteVotes
from claw_relay.wire import encode

_AMONG = "IN (SELECT value FROM json_each(?))"


class SqliteStore(Store):
    def __init__(self, path: Path | None, settings: Settings) -> None:
        try:
            self.database = connect(path)
        except (OSError, sqlite3.Error) as error:
            raise RelayError(
                f"The store {path} cannot be opened ({error}). Choose another --store."
            ) from None
        self._sql = self.database.execute
        self.commits = GroupCommits(self.database)
        self.settings = settings

    def votes(self) -> SqliteVotes:
        return SqliteVotes(self.database, self.commits, self.settings)

    def pairings(self) -> SqlitePairings:
        return SqlitePairings(self.database, self.commits)

    async def register(self, agent: str, token_digest: str) -> bool:
        return await self._change(
            "INSERT OR IGNORE INTO agents (id, token_digest) VALUES (?, ?)", agent, token_digest
        )

    async def authenticate(self, token_digest: str) -> str | None:
        found = await self._column("SELECT id FROM agents WHERE token_digest = ?", token_digest)
        return found[0] if found else None

    async def revoke(self, agent: str) -> bool:
        return await self._change("UPDATE agents SET token_digest = NULL WHERE id = ?", agent)

    async def revoked(self) -> set[str]:
        return set(await self._column("SELECT id FROM agents WHERE token_digest IS NULL"))

    async def registered(self) -> list[str]:
        return await self._column("SELECT id FROM agents WHERE id NOT LIKE '@%' ORDER BY rowid")

    async def use_mailbox(self, agent: str) -> None:
        await self._change("UPDATE agents SET uses_mailbox = 1 WHERE id = ? AND NOT uses_mailbox", agent)

    async def put(self, sender: str, messages: Sequence[DirectMessage], online: set[str]) -> list[Receipt]:
        return await self.commits.write(
            lambda: put_messages(self.database, self.settings, sender, messages, online)
        )

    async def waiting(self, agent: str, after: int, limit: int, budget: int) -> list[tuple[int, str, bytes]]:
        query = """SELECT position, id, body FROM mail JOIN messages USING (position)
            WHERE agent = ? AND position > ? ORDER BY position LIMIT ?"""
        return await self.commits.read(
            lambda: _within_budget(budget, self._sql(query, (agent, after, limit)))
        )

    async def acknowledge(self, agent: str, ids: list[str]) -> None:
        def job() -> None:
            these, values = f"mail INDEXED BY mail_by_id WHERE agent = ? AND id {_AMONG}", (agent, _json(ids))
            count, size = self._sql(f"SELECT count(*), sum(size) FROM {these}", values).fetchone()
            if count:
                self._sql(f"DELETE FROM {these}", values)
                self._sql(
                    "UPDATE agents SET waiting = waiting - ?, waiting_bytes = waiting_bytes - ? WHERE id = ?",
                    (count, size, agent),
                )

        await self.commits.write(job)

    async def gone(self, agent: str, ids: list[str]) -> list[str]:
        query = f"SELECT id FROM mail INDEXED BY mail_by_id WHERE agent = ? AND id {_AMONG}"
        return list(set(ids).difference(await self._column(query, agent, _json(ids))))

    async def with_mail(self) -> set[str]:
        return set(await self._column("SELECT id FROM agents WHERE waiting"))

    async def replies(self, agent: str, refs: list[str], budget: int) -> list[bytes]:
        query = f"""SELECT body FROM messages WHERE position IN (
            SELECT position FROM mail INDEXED BY mail_by_ref WHERE agent = ? AND ref IS NOT NULL AND ref {_AMONG}
        ) ORDER BY position"""
        return await self._bodies(budget, query, agent, _json(refs))

    async def history(self, agent: str, limit: int, since: int, budget: int) -> list[bytes]:
        query = """SELECT body FROM messages WHERE ts >= ? AND position IN (
            SELECT position FROM history WHERE agent = ? ORDER BY position DESC LIMIT ?
        ) ORDER BY position DESC"""
        return await self._bodies(budget, query, since, agent, limit)

    async def prune(self, before: int) -> None:
        def job() -> None:
            # Rows are in the order of time, so the search for the first one to keep reads only those that go.
            first = "coalesce((SELECT rowid FROM {} WHERE ts >= ? ORDER BY rowid LIMIT 1), 1 << 62)"
            self._delete_receipts(self._sql(f"SELECT {first.format('receipts')}", (before,)).fetchone()[0])
            self._sql(f"DELETE FROM history WHERE position < {first.format('messages')}", (before,))
            crowded = self._sql(
                "SELECT agent FROM history GROUP BY agent HAVING count(*) > ?", (HISTORY_MESSAGES,)
            )
            self.database.executemany(
                """DELETE FROM history WHERE agent = :agent AND position <= (
                    SELECT position FROM history WHERE agent = :agent ORDER BY position DESC LIMIT 1 OFFSET :kept
                )""",
                [{"agent": agent, "kept": HISTORY_MESSAGES} for (agent,) in crowded],
            )
            in_use = "SELECT position FROM mail UNION SELECT position FROM history"
            self._sql(f"DELETE FROM messages WHERE position NOT IN ({in_use})")

        await self.commits.write(job)

    async def aclose(self) -> None:
        await self.commits.aclose()

    def _delete_receipts(self, first_kept: int) -> None:
        """Of those that have expired, a paired relay's last batch stays."""
        self._sql(
            """DELETE FROM receipts WHERE rowid < :first_kept AND rowid NOT IN (
                SELECT number FROM (
                    SELECT rowid AS number, row_number() OVER (PARTITION BY sender ORDER BY rowid DESC) AS age
                    FROM receipts NOT INDEXED WHERE rowid < :first_kept AND sender LIKE '@%'
                ) WHERE age <= :batch
            )""",
            {"first_kept": first_kept, "batch": BATCH_MESSAGES},
        )

    async def _change(self, statement: str, *values: object) -> bool:
        return await self.commits.write(lambda: self._sql(statement, values).rowcount > 0)

    async def _column(self, query: str, *values: object) -> list[str]:
        return await self.commits.read(lambda: [row[0] for row in self._sql(query, values)])

    async def _bodies(self, budget: int, query: str, *values: object) -> list[bytes]:
        rows = await self.commits.read(lambda: _within_budget(budget, self._sql(query, values)))
        return [body for (body,) in rows]


def _json(texts: list[str]) -> str:
    return encode(texts).decode()


def _within_budget(budget: int, rows: Iterable[Any]) -> list[Any]:
    """The rows end in a body."""
    kept = []
    for row in rows:
        kept.append(row)
        budget -= len(row[-1])
        if budget <= 0:
            break
    return kept
