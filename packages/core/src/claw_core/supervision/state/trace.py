"""The record of what a supervisor saw and decided. Each session's records are chained by their hashes."""

import hashlib
import json
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError
from claw_core.lru import LruCache
from claw_core.redaction import redact_value
from claw_core.serialization import digest
from claw_core.store import DAY, Store
from claw_core.store.index import TRACES, IndexQuery, position

FORMAT_VERSION = 1
_HEADS_CACHED = 256

_SPANS = {
    "verdict": "claw.review",
    "intent": "claw.intent",
    "approval": "claw.approval",
    "audit": "claw.audit",
}
_ATTRIBUTES = {
    "tool": "gen_ai.tool.name",
    "call_id": "gen_ai.tool.call.id",
    "action": "claw.action",
    "tier": "claw.tier",
    "state": "claw.state",
    "answer": "claw.intent.answer",
    "status": "claw.audit.status",
    "confidence": "claw.audit.confidence",
}

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def _hash_of(record: Mapping[str, Any]) -> str:
    return hashlib.sha256(
        _canonical({key: record[key] for key in record if key != "hash"}).encode()
    ).hexdigest()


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

    def __init__(self, store: Store, days: float, *, keep_content: bool) -> None:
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
        with self._lock:
            last = self._heads.pop(key, None)
        if last is None or last["expires"] < time.time():  # Then its successor may have expired too.
            last = self._store.last(f"trace:{key}")
        while True:
            now = time.time()
            record = {
                **fields,
                "version": FORMAT_VERSION,
                "kind": kind,
                "session": session_id,
                "user": user_id,
                "number": last["number"] + 1 if last else 1,
                "time": now,
                "expires": now + self._lifetime,
                "previous": last["hash"] if last else "",
                "previous_expires": last["expires"] if last else 0,
            }
            record["hash"] = _hash_of(record)
            if self._store.add(f"trace:{key}", f"{record['number']:010d}", record, self._lifetime):
                break
            last = self._store.last(f"trace:{key}")  # Another worker has written since.
        with self._lock:
            self._heads[key] = record
        _emit_span(kind, session_id, fields, started_ns)
        # A verdict updates the list of traces at most once an hour, so that a review costs one write.
        if kind != "verdict" or not last or int(now // 3600) != int(last["time"] // 3600):
            entry = {"session_id": session_id, "user_id": user_id, "updated": now}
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

    def records(self, key: str) -> list[dict[str, Any]]:
        """Give a session's records that have not expired, the oldest first."""
        return self._store.since(f"trace:{key}", "")

    def verify(self, session: TracedSession) -> str | None:
        """What is wrong with a session's chain, if anything."""
        records = self.records(session.key)
        previous = None
        for index, record in enumerate(records):
            number = previous["number"] + 1 if previous else record.get("number", index + 1)
            if record.get("hash") != _hash_of(record):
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
        case "approval":
            line = f"approval {record['approval_id']} of {record['tool']}: {record['state']}"
        case "call":
            line = f"{record['tool']}: {record['state'].replace('_', ' ')}"
        case "audit":
            line = f"answer: {record['status']}, confidence {record['confidence']:.2f}"
        case "speech":
            line = f"said by {record['speaker']}"
        case "identity":
            line = "user changed"
        case _:
            line = "session ended"
    content = [json.dumps(record["content"], ensure_ascii=False)] if "content" in record else []
    return line, [*record.get("reasons", ()), *content]


def _emit_span(kind: str, session_id: str, fields: Mapping[str, Any], started_ns: int | None) -> None:
    """As an OpenTelemetry span, in the GenAI conventions. It holds no arguments, results or user ids."""
    # A program that collects spans has imported the API. The others need not pay for it.
    if "opentelemetry.trace" not in sys.modules or (kind != "call" and kind not in _SPANS):
        return
    from opentelemetry import trace

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    attributes = {name: fields[key] for key, name in _ATTRIBUTES.items() if fields.get(key) is not None}
    if session_id:
        attributes["gen_ai.conversation.id"] = session_id
    name = _SPANS.get(kind)
    if name is None:
        name = f"execute_tool {fields['tool']}"
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.type": "function"}
    span = trace.get_tracer("claw").start_span(name, attributes=attributes, start_time=started_ns)
    if kind == "call" and fields["state"] != "done":
        span.set_attribute("error.type", fields["state"])
        span.set_status(trace.StatusCode.ERROR)
    span.end()
