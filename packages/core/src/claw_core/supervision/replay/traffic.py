"""The trace's calls in the order in which limits would have met them.

The trace is kept by session, and a limit counts across a user's sessions. So the verdicts are sorted in a
temporary SQLite file, which also holds whatever else would grow with the trace.
"""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from claw_core.errors import ClawError
from claw_core.serialization import digest
from claw_core.supervision.state.trace import TracedSession
from claw_core.supervision.supervisor import Supervisor

_PAGE = 200

_TABLES = """
CREATE TABLE calls (
    session TEXT, number INTEGER, user TEXT, time REAL,
    -- Names the tool and the call's id; and the tool and its arguments.
    identity TEXT, fingerprint TEXT,
    record TEXT, outcome TEXT, is_made_again INTEGER DEFAULT 0
);
CREATE INDEX open_calls ON calls (session, identity) WHERE outcome IS NULL;
CREATE INDEX held_calls ON calls (session, fingerprint) WHERE outcome = 'held' AND NOT is_made_again;
CREATE TABLE sessions (key TEXT PRIMARY KEY, diverged REAL);
CREATE TABLE granted (user_and_tool TEXT PRIMARY KEY);
"""


@dataclass(frozen=True, slots=True)
class TracedCall:
    session_key: str
    #: The last verdict on the call. One call may be judged several times.
    record: dict[str, Any]
    #: The `state` with which it ended, or None if the trace shows no end.
    outcome: str | None
    #: Whether it was held, and the agent later made the same call again.
    is_made_again: bool
    #: Whether its user has had a grant for its tool, or could have got one under the new policy.
    may_have_grant: bool


class Traffic:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._db.executescript(_TABLES)

    def load(self, supervisor: Supervisor, user_id: str | None) -> None:
        started = time.time()
        # A session that is used meanwhile moves to the front of the list, where the first pass has been.
        for session in chain(_sessions(supervisor, user_id, 0), _sessions(supervisor, user_id, started)):
            if self._db.execute("INSERT OR IGNORE INTO sessions VALUES (?, NULL)", (session.key,)).rowcount:
                self._add_session(session.key, _records(supervisor, session.key))
        cursor = None
        while grants := supervisor.grants(user_id, limit=_PAGE, after=cursor):
            for grant in grants:
                self.note_grant(grant.user_id, grant.tool)
            cursor = grants[-1].cursor

    def _add_session(self, key: str, records: Iterator[dict[str, Any]]) -> None:
        users: set[str | None] = set()
        for record in records:
            if record.get("remember") or record.get("grants"):
                self.note_grant(record["user"], record["tool"])
            if record["kind"] == "call":
                self._end_call(key, record)
            elif record["kind"] == "verdict":
                self._add_verdict(key, record)
                users.add(record["user"])
                if len(users) > 1:  # Users are replayed one by one, so neither would see the other's changes.
                    self.note_divergence(key, record["time"])

    def _add_verdict(self, key: str, record: dict[str, Any]) -> None:
        identity, fingerprint = _identity(record), digest(record["tool"], record["arguments"])
        self._db.execute(
            "DELETE FROM calls INDEXED BY open_calls "
            "WHERE session = ? AND identity = ? AND outcome IS NULL AND fingerprint = ?",
            (key, identity, fingerprint),
        )
        self._db.execute(
            "UPDATE calls SET is_made_again = 1 "
            "WHERE session = ? AND fingerprint = ? AND outcome = 'held' AND NOT is_made_again",
            (key, fingerprint),
        )
        self._db.execute(
            "INSERT INTO calls (session, number, user, time, identity, fingerprint, record) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                key,
                record["number"],
                digest(record["user"]),
                record["time"],
                identity,
                fingerprint,
                json.dumps(record),
            ),
        )

    def _end_call(self, key: str, record: dict[str, Any]) -> None:
        """If a person edited the call, two verdicts have its id, and the later one is on what ran."""
        self._db.execute(
            "UPDATE calls SET outcome = ? WHERE rowid = "
            "(SELECT max(rowid) FROM calls WHERE session = ? AND identity = ? AND outcome IS NULL)",
            (record["state"], key, _identity(record)),
        )

    def note_grant(self, user_id: str | None, tool: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO granted VALUES (?)", (digest(user_id, tool),))

    def calls(self) -> Iterator[TracedCall]:
        """One user after another, and each user's calls by their time."""
        self._db.execute("CREATE INDEX in_order ON calls (user, time, session, number)")
        rows = self._db.execute(
            "SELECT session, record, outcome, is_made_again FROM calls ORDER BY user, time, session, number"
        )
        for key, text, outcome, is_made_again in rows:
            record = json.loads(text)
            keys = [digest(record["user"], name) for name in (record["tool"], record.get("provider_name"))]
            granted = self._db.execute("SELECT 1 FROM granted WHERE user_and_tool IN (?, ?)", keys)
            yield TracedCall(key, record, outcome, bool(is_made_again), bool(granted.fetchone()))

    def note_divergence(self, key: str, seconds: float) -> None:
        """From this time on, the session may not have gone as it is recorded."""
        self._db.execute(
            "UPDATE sessions SET diverged = ? WHERE key = ? AND (diverged IS NULL OR diverged > ?)",
            (seconds, key, seconds),
        )

    def has_diverged(self, key: str, seconds: float) -> bool:
        found = self._db.execute("SELECT 1 FROM sessions WHERE key = ? AND diverged <= ?", (key, seconds))
        return bool(found.fetchone())


@contextmanager
def temporary_traffic() -> Iterator[Traffic]:
    # With no name, SQLite makes a private file that is gone once it is closed, and caches about 2 MB of it.
    with closing(sqlite3.connect("")) as db:
        try:
            yield Traffic(db)
        except sqlite3.OperationalError as error:
            raise ClawError(
                f"The trace cannot be sorted in a temporary file: {error}. Set TMPDIR to a folder that has room."
            ) from None


def _identity(record: dict[str, Any]) -> str:
    return digest(record["tool"], record["call_id"])


def _sessions(supervisor: Supervisor, user_id: str | None, since: float) -> Iterator[TracedSession]:
    cursor = None
    while page := supervisor.sessions(user_id, since=since, limit=_PAGE, after=cursor):
        yield from page
        cursor = page[-1].cursor


def _records(supervisor: Supervisor, key: str) -> Iterator[dict[str, Any]]:
    number = 0
    while True:
        page = supervisor.trace.records(key, after=number, limit=_PAGE)
        yield from page
        if len(page) < _PAGE:
            return
        number = page[-1]["number"]
