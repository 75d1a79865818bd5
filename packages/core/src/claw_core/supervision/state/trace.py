"""The record of what a supervisor saw and decided. Each session's records are chained by their hashes."""

import hashlib
import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError
from claw_core.lru import LruCache
from claw_core.redaction import redact_value
from claw_core.serialization import digest
from claw_core.store import DAY, Predecessor, StoreRequest
from claw_core.store.index import TRACES, IndexQuery, position
from claw_core.supervision.state.batching import BatchingStore
from claw_core.supervision.state.spans import emit_span

FORMAT_VERSION = 1
_HEADS_CACHED = 256
#: The store remembers for a year that a session existed, so its user's list of sessions lasts longer.
_LISTED_FOR = 400 * DAY
#: What is left of a record that is erased. With these, the chain still leads through it.
_LINKS = ("version", "number", "time", "expires", "previous", "previous_expires", "hash")

_ERASURE_KINDS = ("erased", "erasure")

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def _hash_of(record: Mapping[str, Any]) -> str:
    return hashlib.sha256(
        _canonical({key: record[key] for key in record if key != "hash"}).encode()
    ).hexdigest()


def _record_key(number: int) -> str:
    return f"{number:010d}"


def _sessions_of(user_id: str) -> str:
    return f"sessions-of:{digest(user_id)}"


@dataclass(frozen=True, slots=True)
class TracedSession:
    """A session's entry in the list of traces.

    Attributes:
        key: Names the session in the trace.
        session_id: The id that the application gave it.
        user_id: Its user.
        updated: When it was last active, in seconds since 1970. Verdicts alone move this at most once an hour.
        count: The number of a late record, so that cutting the chain short shows.
        head: That record's hash.
    """

    key: str
    session_id: str
    user_id: str | None
    updated: float
    count: int
    head: str

    @property
    def cursor(self) -> str:
        """Pass it as `after` to list the sessions that follow this one."""
        return position(self.updated, self.key)


class Trace:
    """Appends records to each session's hash chain in the store, reads them, and verifies the chain."""

    def __init__(self, store: BatchingStore, days: float, *, keep_content: bool) -> None:
        self._store = store
        self._lifetime = days * DAY
        self._keep_content = keep_content
        self._heads: LruCache[str, dict[str, Any]] = LruCache(_HEADS_CACHED)
        self._lock = threading.Lock()

    def content(self, value: Any) -> dict[str, Any]:
        """The fields that stand for a message, a result or an answer."""
        if self._keep_content:
            return {"digest": digest(value), "content": redact_value(value, 20_000)}
        return {"digest": digest(value)}

    def add(
        self,
        key: str,
        session_id: str,
        user_id: str | None,
        kind: str,
        fields: Mapping[str, Any],
        started_ns: int | None = None,
    ) -> None:
        """Append a record to the chain under `key`. `fields` must be plain JSON, and already redacted."""
        with self._store.batched():
            head = None if self._has_unsaved(key) else self._head(key)
            unsaved = self._store.append_to(f"trace:{key}", lambda: _UnsavedRecords(self, key, head))
            unsaved.add(
                {**fields, "version": FORMAT_VERSION, "kind": kind, "session": session_id, "user": user_id}
            )
        emit_span(kind, session_id, fields, started_ns)

    def expect_add(self, key: str) -> None:
        """Have the chain's last record come with the batch's next request, if it is not known."""
        if key not in self._heads:
            self._store.expect("last", f"trace:{key}")

    def _has_unsaved(self, key: str) -> bool:
        batch = self._store.open_batch
        return batch is not None and f"trace:{key}" in batch.appends

    def _head(self, key: str) -> dict[str, Any] | None:
        with self._lock:
            last = self._heads.pop(key, None)
        if last is None or last["expires"] < time.time():  # Then its successor may have expired too.
            last = self._store.last(f"trace:{key}")
        return last

    def _chained(self, fields: Mapping[str, Any], last: dict[str, Any] | None) -> dict[str, Any]:
        now = time.time()
        record = {
            **fields,
            "number": last["number"] + 1 if last else 1,
            "time": now,
            "expires": now + self._lifetime,
            "previous": last["hash"] if last else "",
            "previous_expires": last["expires"] if last else 0,
        }
        record["hash"] = _hash_of(record)
        return record

    def _list(self, key: str, record: dict[str, Any], last: dict[str, Any] | None) -> None:
        user_id = record["user"]
        if user_id and (not last or last["user"] != user_id or record["time"] // DAY != last["time"] // DAY):
            self._store.put(_sessions_of(user_id), key, record["session"], self._lifetime + _LISTED_FOR)
        # A verdict updates the list of traces at most once an hour, so that a review costs one write.
        if record["kind"] != "verdict" or not last or record["time"] // 3600 != last["time"] // 3600:
            entry = {"session_id": record["session"], "user_id": record["user"], "updated": record["time"]}
            self._store.put(
                "traces", key, {**entry, "count": record["number"], "head": record["hash"]}, self._lifetime
            )

    def sessions(
        self,
        user_id: str | None = None,
        *,
        since: float = 0,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[TracedSession]:
        """Give the sessions that have a trace, the latest first."""
        query = IndexQuery(user_id, after=after, limit=limit, latest_first=True, since=since)
        return [TracedSession(key, **entry) for key, entry in self._store.page(TRACES, query).items()]

    def session(self, key: str) -> TracedSession | None:
        entry = self._store.get(TRACES, key) if key.isascii() and key.isalnum() else None
        return TracedSession(key, **entry) if entry else None

    def find(self, name: str | None, user_id: str | None = None) -> list[TracedSession]:
        """The sessions with this id, or whose key starts so. With no name, all."""
        mine = self.sessions(user_id)
        if name is None:
            return mine
        found = [session for session in mine if session.session_id == name]
        if not found and len(name) >= 6:
            found = [session for session in mine if session.key.startswith(name)]
        if not found:
            raise ClawError(f"There is no trace of a session {name!r}. See `claw trace list`.")
        return found

    def records(self, key: str, *, after: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """Give a session's records that have not expired, the oldest first. `after` is a record's number."""
        return list(self._store.since(f"trace:{key}", _record_key(after + 1) if after else "", limit))

    def sessions_with(self, user_id: str) -> dict[str, str]:
        """The id of each session that has ever held something of this user's, by its key."""
        listed = {session.key: session.session_id for session in self.sessions(user_id)}
        return listed | dict(self._store.items(_sessions_of(user_id)))

    def erase(self, key: str, user_id: str) -> None:
        """Erase a user's records. In a chain that has another user's too, each leaves a blank that keeps its links."""
        records = self.records(key)
        others = [record for record in records if record["user"] not in (None, user_id)]
        # A record that names no user may hold this one's words.
        own = [
            record
            for record in records
            if record["user"] in (None, user_id) and record["kind"] not in _ERASURE_KINDS
        ]
        if not others:
            self._store.clear(f"trace:{key}")
            self._store.delete(TRACES, key)
        elif own:
            numbers = [record["number"] for record in own]
            self.add(key, others[-1]["session"], others[-1]["user"], "erasure", {"erased": numbers})
            for record in own:
                blank = {name: record[name] for name in _LINKS} | {
                    "kind": "erased",
                    "session": others[-1]["session"],
                    "user": None,
                }
                self._store.put(
                    f"trace:{key}",
                    _record_key(record["number"]),
                    blank,
                    max(record["expires"] - time.time(), 1),
                )
        self._store.delete(_sessions_of(user_id), key)

    def verify(self, session: TracedSession) -> str | None:
        """What is wrong with a session's chain, if anything."""
        records = self.records(session.key)
        erased = {
            number for record in records if record.get("kind") == "erasure" for number in record["erased"]
        }
        previous = None
        for index, record in enumerate(records):
            number = previous["number"] + 1 if previous else record.get("number", index + 1)
            is_blank = number in erased and record.get("kind") == "erased"
            if not is_blank and record.get("hash") != _hash_of(record):
                return f"Record {number} was altered."
            if previous and (record["previous"] != previous["hash"] or record["number"] != number):
                return f"Record {number} is missing, or the one before it was replaced."
            if not previous and record["previous_expires"] > time.time() + 1:
                return f"Record {number - 1} is missing, and had not expired."
            if number == session.count and record["hash"] != session.head:
                return f"Record {number} was replaced."
            previous = record
        if not previous or previous["number"] < session.count:
            return f"Record {previous['number'] + 1 if previous else 1} and those after it are missing."
        return None


class _UnsavedRecords:
    """The records that a batch has yet to add to one chain."""

    def __init__(self, trace: Trace, key: str, head: dict[str, Any] | None) -> None:
        self._trace, self._key, self._head = trace, key, head
        self._fields: list[Mapping[str, Any]] = []
        self._records: dict[str, dict[str, Any]] = {}

    def add(self, fields: Mapping[str, Any]) -> None:
        record = self._trace._chained(fields, self._head)
        self._trace._list(self._key, record, self._head)
        self._fields.append(fields)
        self._records[_record_key(record["number"])] = self._head = record

    def request(self) -> StoreRequest:
        # Another worker may have erased the chain since this one last wrote to it.
        first = next(iter(self._records.values()))
        after = (
            Predecessor(_record_key(first["number"] - 1), first["previous"]) if first["previous"] else None
        )
        return StoreRequest("add_all", (f"trace:{self._key}", self._records, self._trace._lifetime, after))

    def settle(self, was_added: bool) -> None:
        store = self._trace._store
        while not was_added:  # Another worker has written since.
            fields, self._fields, self._records = self._fields, [], {}
            self._head = store.last(f"trace:{self._key}")
            for one in fields:
                self.add(one)
            was_added = self.request().run_on(store)
        if self._head:
            with self._trace._lock:
                self._trace._heads[self._key] = self._head

    def abandon(self) -> None:
        pass


def describe(record: Mapping[str, Any]) -> tuple[str, list[str]]:
    """A line that says what happened, and the sentences that say why."""
    match record["kind"]:
        case "message":
            line = f"message from {record['source']}"
            if record["reasons"]:
                line += " (stopped)"
        case "intent":
            line = f"intent for {record['tool']}: {record['answer']}"
            if record["quote"]:
                line += f", quoting {json.dumps(record['quote'], ensure_ascii=False)}"
        case "verdict":
            arguments = json.dumps(record["arguments"], ensure_ascii=False)
            line = f"{record['action']} {record['tool']} ({record['tier']}) {arguments}"
            if record.get("grants"):
                line += f", with the grant {' and '.join(record['grants'])}"
        case "approval":
            line = f"approval {record['approval_id']} of {record['tool']}: {record['state']}"
            if record.get("by"):
                line += f" by {record['by']}"
            if remember := record.get("remember"):
                spans = {"always": "always", "conversation": "for the conversation"}
                line += f", remembered {spans.get(remember) or f'for {remember} s'}"
        case "call":
            line = f"{record['tool']}: {record['state'].replace('_', ' ')}"
        case "audit":
            line = f"answer: {record['status']}, confidence {record['confidence']:.2f}"
        case "speech":
            line = f"said by {record['speaker']}"
        case "erased":
            line = "erased"
        case "erasure":
            line = "another user's records were erased"
        case "identity":
            line = "user changed"
        case _:
            line = "session ended"
    content = [json.dumps(record["content"], ensure_ascii=False)] if "content" in record else []
    return line, [*record.get("reasons", ()), *content]
