"""Pairings in the SQLite store."""

import sqlite3

import msgspec

from claw_relay.store.pairings import Pairing, PairingStore, outbox_of
from claw_relay.store.sqlite_commits import GroupCommits

PAIRING_TABLES = """
CREATE TABLE IF NOT EXISTS pairings (name TEXT PRIMARY KEY, record BLOB);
"""


class SqlitePairings(PairingStore):
    def __init__(self, database: sqlite3.Connection, commits: GroupCommits) -> None:
        self._sql = database.execute
        self._commits = commits

    async def all(self) -> dict[str, Pairing]:
        rows = await self._commits.read(lambda: self._sql("SELECT name, record FROM pairings").fetchall())
        return {name: msgspec.json.decode(record, type=Pairing) for name, record in rows}

    async def save(self, pairing: Pairing) -> None:
        def job() -> None:
            outbox = outbox_of(pairing.name)
            self._sql("REPLACE INTO pairings VALUES (?, ?)", (pairing.name, msgspec.json.encode(pairing)))
            self._sql("INSERT OR IGNORE INTO agents (id) VALUES (?)", (outbox,))
            # A mailbox takes mail while it has a digest. No token has this one, which is not hexadecimal.
            digest = None if pairing.is_ended else outbox
            self._sql("UPDATE agents SET token_digest = ? WHERE id = ?", (digest, outbox))

        await self._commits.write(job)

    async def remove_if_finished(self, name: str) -> bool:
        def job() -> bool:
            finished = "DELETE FROM agents WHERE id = ? AND token_digest IS NULL AND NOT waiting"
            if not self._sql(finished, (outbox_of(name),)).rowcount:
                return False
            self._sql("DELETE FROM pairings WHERE name = ?", (name,))
            return True

        return await self._commits.write(job)

    async def waiting(self, name: str) -> int:
        query = "SELECT coalesce(sum(waiting), 0) FROM agents WHERE id = ?"
        return int(await self._commits.read(lambda: self._sql(query, (outbox_of(name),)).fetchone()[0]))
