"""Puts one sender's letters into SQLite's mailboxes, as the PUT script does in Redis."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from claw_relay.settings import Settings
from claw_relay.store.base import Letter, Receipt

# Many rows to a statement, as each statement has to win the GIL back from the event loop.
_ROWS_AT_ONCE = 128


def post(
    database: sqlite3.Connection, settings: Settings, sender: str, letters: Sequence[Letter], online: set[str]
) -> list[Receipt]:
    """It runs inside the caller's transaction."""
    batch = _Batch(database, settings, sender, letters)
    receipts = [batch.add(letter, online) for letter in letters]
    batch.write()
    return receipts


@dataclass(slots=True)
class _Mailbox:
    used: bool
    messages: int
    size: int


class _Batch:
    """Reads what the letters need, judges them in memory, and writes them together."""

    def __init__(
        self, database: sqlite3.Connection, settings: Settings, sender: str, letters: Sequence[Letter]
    ) -> None:
        self._database, self._settings, self._sender = database, settings, sender
        self._repeats = self._read_receipts([letter.client_id for letter in letters])
        self._boxes = self._read_mailboxes({agent for letter in letters for agent in letter.to})
        self._position = database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]
        self._rows: dict[str, list[tuple[object, ...]]] = defaultdict(list)

    def add(self, letter: Letter, online: set[str]) -> Receipt:
        if earlier := self._repeats.get(letter.client_id):
            return Receipt("repeated", *earlier, [])
        if unknown := [agent for agent in letter.to if agent not in self._boxes]:
            return Receipt("unknown_recipient", "", False, unknown[:1])
        live = [agent for agent in letter.to if agent in online and not self._boxes[agent].used]
        kept = [agent for agent in letter.to if agent not in live]
        if full := [agent for agent in kept if not self._fits(self._boxes[agent], len(letter.body))]:
            return Receipt("mailbox_full", "", False, full[:1])
        if kept:
            self._keep(letter, kept)
        stored = not live
        self._repeats[letter.client_id] = letter.id, stored
        self._rows["receipts"].append((self._sender, letter.client_id, letter.id, int(stored), letter.ts))
        return Receipt("accepted", letter.id, stored, live)

    def write(self) -> None:
        for table, rows in self._rows.items():
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                places = ",".join([f"({_places(some[0])})"] * len(some))
                values = [value for row in some for value in row]
                self._database.execute(f"INSERT INTO {table} VALUES {places}", values)
        self._database.executemany(
            "UPDATE agents SET waiting = ?, waiting_bytes = ? WHERE id = ?",
            [(box.messages, box.size, agent) for agent, box in self._boxes.items()],
        )

    def _read_receipts(self, client_ids: list[str]) -> dict[str, tuple[str, bool]]:
        query = f"SELECT client_id, id, stored FROM receipts WHERE sender = ? AND client_id IN ({_places(client_ids)})"
        rows = self._database.execute(query, (self._sender, *client_ids))
        return {client_id: (message_id, bool(stored)) for client_id, message_id, stored in rows}

    def _read_mailboxes(self, agents: set[str]) -> dict[str, _Mailbox]:
        query = "SELECT uses_mailbox, waiting, waiting_bytes FROM agents WHERE id = ? AND token_digest IS NOT NULL"
        return {agent: _Mailbox(*row) for agent in agents for row in self._database.execute(query, (agent,))}

    def _fits(self, box: _Mailbox, size: int) -> bool:
        limits = self._settings
        return box.messages < limits.mailbox_messages and box.size + size <= limits.mailbox_bytes

    def _keep(self, letter: Letter, agents: list[str]) -> None:
        self._position += 1
        position, size = self._position, len(letter.body)
        self._rows["messages"].append((position, letter.ts, letter.body))
        self._rows["history"] += [(agent, position) for agent in {self._sender, *letter.to}]
        for agent in agents:
            self._rows["mail"].append((agent, position, letter.id, letter.ref, size))
            self._boxes[agent].messages += 1
            self._boxes[agent].size += size


def _places(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
