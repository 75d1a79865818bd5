"""Puts messages into the SQLite store's mailboxes."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from claw_relay.settings import Settings
from claw_relay.store.base import REFUSED, DirectMessage, Receipt
from claw_relay.wire import RELAY

# Many rows to a statement, as each statement has to win the GIL back from the event loop.
_ROWS_AT_ONCE = 128


def put_messages(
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
        self._database, self._sender = database, sender
        self._most_messages, self._most_bytes = settings.mailbox_limits(is_from_relay=sender == RELAY)
        self._repeats = self._read_receipts([message.client_id for message in messages])
        self._boxes = self._read_mailboxes({agent for message in messages for agent in message.to})
        self._position = database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]
        self._rows: dict[str, list[tuple[object, ...]]] = defaultdict(list)

    def add(self, message: DirectMessage, online: set[str]) -> Receipt:
        if earlier := self._repeats.get(message.client_id):
            return Receipt("repeated", *earlier, [])
        if unknown := [agent for agent in message.to if agent not in self._boxes]:
            return self._refuse(message, Receipt("unknown_recipient", "", False, unknown[:1]))
        live = [agent for agent in message.to if agent in online and not self._boxes[agent].used]
        kept = [agent for agent in message.to if agent not in live]
        if full := [agent for agent in kept if not self._fits(self._boxes[agent], len(message.body))]:
            return self._refuse(message, Receipt("mailbox_full", "", False, full[:1]))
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

    def _refuse(self, message: DirectMessage, refusal: Receipt) -> Receipt:
        if self._sender.startswith("@"):
            final = REFUSED + refusal.outcome
            self._repeats[message.client_id] = final, False
            self._rows["receipts"].append((self._sender, message.client_id, final, 0, message.ts))
        return refusal

    def _read_receipts(self, client_ids: list[str]) -> dict[str, tuple[str, bool]]:
        query = f"""SELECT client_id, id, stored FROM receipts
            WHERE sender = ? AND client_id IN ({_placeholders(client_ids)})"""
        rows = self._database.execute(query, (self._sender, *client_ids))
        return {client_id: (message_id, bool(stored)) for client_id, message_id, stored in rows}

    def _read_mailboxes(self, agents: set[str]) -> dict[str, _Mailbox]:
        query = "SELECT uses_mailbox, waiting, waiting_bytes FROM agents WHERE id = ? AND token_digest IS NOT NULL"
        return {agent: _Mailbox(*row) for agent in agents for row in self._database.execute(query, (agent,))}

    def _fits(self, box: _Mailbox, size: int) -> bool:
        return box.messages < self._most_messages and box.size + size <= self._most_bytes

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
