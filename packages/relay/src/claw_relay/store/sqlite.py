"""The store of a single relay process."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from claw_relay.settings import HISTORY_MESSAGES, RelayError, Settings
from claw_relay.store.base import DATA_VERSION, DirectMessage, Receipt, Store, StoreError, check_version
from claw_relay.wire import encode

_APPLICATION_ID = int.from_bytes(b"ARCr")
_SCHEMA = f"""
BEGIN IMMEDIATE;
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
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {DATA_VERSION};
COMMIT;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"

T = TypeVar("T")

# Many rows to a statement, as each statement has to win the GIL back from the event loop.
_ROWS_AT_ONCE = 128


class SqliteStore(Store):
    def __init__(self, path: Path | None, settings: Settings) -> None:
        try:
            self._database = _connect(path)
        except (OSError, sqlite3.Error) as error:
            raise RelayError(
                f"The store {path} cannot be opened ({error}). Choose another --store."
            ) from None
        self._sql = self._database.execute
        self._commits = GroupCommits(self._database)
        self._settings = settings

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
        return await self._column("SELECT id FROM agents ORDER BY rowid")

    async def use_mailbox(self, agent: str) -> None:
        await self._change("UPDATE agents SET uses_mailbox = 1 WHERE id = ? AND NOT uses_mailbox", agent)

    async def put(self, sender: str, messages: Sequence[DirectMessage], online: set[str]) -> list[Receipt]:
        return await self._commits.write(
            lambda: _put_messages(self._database, self._settings, sender, messages, online)
        )

    async def waiting(self, agent: str, after: int, limit: int, budget: int) -> list[tuple[int, str, bytes]]:
        query = """SELECT position, id, body FROM mail JOIN messages USING (position)
            WHERE agent = ? AND position > ? ORDER BY position LIMIT ?"""
        return await self._commits.read(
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

        await self._commits.write(job)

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
            self._sql(f"DELETE FROM receipts WHERE rowid < {first.format('receipts')}", (before,))
            self._sql(f"DELETE FROM history WHERE position < {first.format('messages')}", (before,))
            crowded = self._sql(
                "SELECT agent FROM history GROUP BY agent HAVING count(*) > ?", (HISTORY_MESSAGES,)
            )
            self._database.executemany(
                """DELETE FROM history WHERE agent = :agent AND position <= (
                    SELECT position FROM history WHERE agent = :agent ORDER BY position DESC LIMIT 1 OFFSET :kept
                )""",
                [{"agent": agent, "kept": HISTORY_MESSAGES} for (agent,) in crowded],
            )
            in_use = "SELECT position FROM mail UNION SELECT position FROM history"
            self._sql(f"DELETE FROM messages WHERE position NOT IN ({in_use})")

        await self._commits.write(job)

    async def aclose(self) -> None:
        await self._commits.aclose()

    async def _change(self, statement: str, *values: object) -> bool:
        return await self._commits.write(lambda: self._sql(statement, values).rowcount > 0)

    async def _column(self, query: str, *values: object) -> list[str]:
        return await self._commits.read(lambda: [row[0] for row in self._sql(query, values)])

    async def _bodies(self, budget: int, query: str, *values: object) -> list[bytes]:
        rows = await self._commits.read(lambda: _within_budget(budget, self._sql(query, values)))
        return [body for (body,) in rows]


def _connect(path: Path | None) -> sqlite3.Connection:
    if path and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its other files the same mode.
    database = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False)
    try:
        if database.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
            database.executescript(_SCHEMA)
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it belongs to another program")
        check_version(database.execute("PRAGMA user_version").fetchone()[0])
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384;"
        )
    except BaseException:
        database.close()
        raise
    return database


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


class GroupCommits:
    """The jobs that arrive during one SQLite transaction share the next one, and its sync to disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._jobs: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._writes = False
        self._task: asyncio.Task[None] | None = None

    def read(self, job: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.append((job, future))
        self._task = self._task or asyncio.create_task(self._drain())
        return future

    def write(self, job: Callable[[], T]) -> asyncio.Future[T]:
        self._writes = True
        return self.read(job)

    async def aclose(self) -> None:
        if self._task:
            await self._task
        self._thread.shutdown()
        self._database.close()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._jobs:
            group, writes = self._jobs, self._writes
            self._jobs, self._writes = [], False
            try:
                jobs = [job for job, _ in group]
                results = await loop.run_in_executor(self._thread, self._transaction, jobs, writes)
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(StoreError(f"The SQLite store is failing: {error}."))
            else:
                for (_, future), result in zip(group, results, strict=True):
                    if not future.done():
                        future.set_result(result)
        self._task = None

    def _transaction(self, jobs: list[Callable[[], Any]], writes: bool) -> list[Any]:
        self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self._database:
            return [job() for job in jobs]


def _put_messages(
    database: sqlite3.Connection,
    settings: Settings,
    sender: str,
    messages: Sequence[DirectMessage],
    online: set[str],
) -> list[Receipt]:
    """Put one sender's messages into the mailboxes, inside the caller's transaction."""
    batch = _Batch(database, settings, sender, messages)
    receipts = [batch.add(message, online) for message in messages]
    batch.write()
    return receipts


@dataclass(slots=True)
class _Mailbox:
    used: bool
    messages: int
    size: int


class _Batch:
    """Reads what the messages need, judges them in memory, and writes them together."""

    def __init__(
        self, database: sqlite3.Connection, settings: Settings, sender: str, messages: Sequence[DirectMessage]
    ) -> None:
        self._database, self._settings, self._sender = database, settings, sender
        self._repeats = self._read_receipts([message.client_id for message in messages])
        self._boxes = self._read_mailboxes({agent for message in messages for agent in message.to})
        self._position = database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]
        self._rows: dict[str, list[tuple[object, ...]]] = defaultdict(list)

    def add(self, message: DirectMessage, online: set[str]) -> Receipt:
        if earlier := self._repeats.get(message.client_id):
            return Receipt("repeated", *earlier, [])
        if unknown := [agent for agent in message.to if agent not in self._boxes]:
            return Receipt("unknown_recipient", "", False, unknown[:1])
        live = [agent for agent in message.to if agent in online and not self._boxes[agent].used]
        kept = [agent for agent in message.to if agent not in live]
        if full := [agent for agent in kept if not self._fits(self._boxes[agent], len(message.body))]:
            return Receipt("mailbox_full", "", False, full[:1])
        if kept:
            self._keep(message, kept)
        stored = not live
        self._repeats[message.client_id] = message.id, stored
        self._rows["receipts"].append((self._sender, message.client_id, message.id, int(stored), message.ts))
        return Receipt("accepted", message.id, stored, live)

    def write(self) -> None:
        for table, rows in self._rows.items():
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                placeholders = ",".join([f"({_placeholders(some[0])})"] * len(some))
                values = [value for row in some for value in row]
                self._database.execute(f"INSERT INTO {table} VALUES {placeholders}", values)
        self._database.executemany(
            "UPDATE agents SET waiting = ?, waiting_bytes = ? WHERE id = ?",
            [(box.messages, box.size, agent) for agent, box in self._boxes.items()],
        )

    def _read_receipts(self, client_ids: list[str]) -> dict[str, tuple[str, bool]]:
        query = f"""SELECT client_id, id, stored FROM receipts
            WHERE sender = ? AND client_id IN ({_placeholders(client_ids)})"""
        rows = self._database.execute(query, (self._sender, *client_ids))
        return {client_id: (message_id, bool(stored)) for client_id, message_id, stored in rows}

    def _read_mailboxes(self, agents: set[str]) -> dict[str, _Mailbox]:
        query = "SELECT uses_mailbox, waiting, waiting_bytes FROM agents WHERE id = ? AND token_digest IS NOT NULL"
        return {agent: _Mailbox(*row) for agent in agents for row in self._database.execute(query, (agent,))}

    def _fits(self, box: _Mailbox, size: int) -> bool:
        limits = self._settings
        return box.messages < limits.mailbox_messages and box.size + size <= limits.mailbox_bytes

    def _keep(self, message: DirectMessage, agents: list[str]) -> None:
        self._position += 1
        position, size = self._position, len(message.body)
        self._rows["messages"].append((position, message.ts, message.body))
        self._rows["history"] += [(agent, position) for agent in {self._sender, *message.to}]
        for agent in agents:
            self._rows["mail"].append((agent, position, message.id, message.ref, size))
            self._boxes[agent].messages += 1
            self._boxes[agent].size += size


def _placeholders(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
