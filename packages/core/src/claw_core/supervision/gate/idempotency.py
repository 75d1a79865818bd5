"""Sending a write at most once: it is claimed before it is sent, and one that may be a repeat asks."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from claw_core.attachment import Attachment, content_as_data, content_from_data
from claw_core.outcome import Done, Failed, Unconfirmed
from claw_core.redaction import redact_value, redact_whole
from claw_core.sans_io import Operation, Sleep
from claw_core.serialization import digest, encodable
from claw_core.store import DAY, KEPT_FOR, Store, StoreRequest, note_holding
from claw_core.supervision.audit import may_repeat
from claw_core.supervision.policy.hooks import AnswerCheck, CallCheck, Hook, ask_because, log_of
from claw_core.supervision.provenance import destinations_of
from claw_core.supervision.state.records import CallRecord, CallState
from claw_core.tool import Tier, ToolCall, identifying_arguments

Result = Done | Failed | Unconfirmed

ANSWER_ATTEMPTS = 3

_WAIT_FOR_FIRST = 5.0
# A job that was killed may start again in a new session. Much later, the same write is that job's next run.
_DOUBT_IN_OTHER_SESSIONS = 3600.0

_NO_WORD = Unconfirmed("The same call was started before, and is still running or was cut off.")


def replay_key(session_id: str, call: ToolCall) -> str:
    """Equal for a call and the framework's replay of it."""
    return digest(session_id, call.step, call.id, call_fingerprint(session_id, call))


def call_fingerprint(session_id: str, call: ToolCall) -> str:
    """Equal whenever one user makes the same call, under any id and in any session.

    Where no user is named, two sessions may be two people's.
    """
    return digest(
        call.user_id or ["session", session_id], call.origin, call.name, identifying_arguments(call)
    )


def _step_group(session_id: str, step: str) -> str:
    return f"claims:{digest(session_id, step)}"


def _result(record: dict[str, object]) -> Result | None:
    match record:
        case {"state": "done", "value": value, "note": str(note), "content": list(content)}:
            return Done(value, note, content_from_data(content))
        case {"state": "done", "value": value, "note": str(note)}:
            return Done(value, note)
        case {"state": "failed", "message": str(message)}:
            return Failed(message)
        case {"state": "unconfirmed", "message": str(message)}:
            return Unconfirmed(message)
    return None


def erase_claim(store: Store, session_id: str, step: str, key: str) -> None:
    store.delete(_step_group(session_id, step), key)


def erase_stepless_claims(store: Store, session_id: str, results: set[tuple[str | None, str]]) -> None:
    """`results` holds the id of each call and the digest of its result. Other users may have used the same ids."""
    for key, record in store.items(_step_group(session_id, "")).items():
        if (record["call_id"], digest(record.get("value", record.get("message")))) in results:
            erase_claim(store, session_id, "", key)


def results_of_step(store: Store, session_id: str, step: str) -> dict[str, Result]:
    """What became of each write of one model step, by call id."""
    records = store.items(_step_group(session_id, step)).values()
    return {record["call_id"]: _result(record) or _NO_WORD for record in records}


def _doubt_group(session_id: str, call: ToolCall) -> str:
    """Holds each run of the same write that is under way, or came to no known end."""
    return f"in-doubt:{call_fingerprint(session_id, call)}"


def _legacy_doubt_group(session_id: str, call: ToolCall) -> str:
    """Where claw 0.1 kept the writes that were in doubt. Nothing is added to it."""
    return f"doubts:{digest(session_id, call_fingerprint(session_id, call))}"


def _doubts_about(store: Store, session_id: str, call: ToolCall) -> list[dict[str, Any]]:
    own_key = replay_key(session_id, call)
    found = []
    for key, doubt in store.items(_doubt_group(session_id, call)).items():
        is_same_session = doubt["session_id"] == session_id
        # A model that makes one call twice in a step has not repeated it for want of an answer.
        is_parallel = doubt["is_sending"] and is_same_session and call.step and doubt["step"] == call.step
        is_recent = time.time() - doubt["at"] < _DOUBT_IN_OTHER_SESSIONS
        if key != own_key and not is_parallel and (is_same_session or is_recent):
            found.append(doubt)
    return found


def _is_in_doubt(store: Store, session_id: str, call: ToolCall) -> bool:
    """Whether the same write was sent under another id, and has not come to a known end."""
    return bool(_doubts_about(store, session_id, call) or store.items(_legacy_doubt_group(session_id, call)))


def wait_for_same_write(store: Store, session_id: str, call: ToolCall) -> Operation[bool]:
    """Give the same write, if it has only just been sent, a moment to end. True if there was one."""
    deadline, has_waited = time.monotonic() + _WAIT_FOR_FIRST, False
    while time.monotonic() < deadline and any(map(_may_end_soon, _doubts_about(store, session_id, call))):
        has_waited = True
        yield Sleep(0.02)
    return has_waited


def _may_end_soon(doubt: dict[str, Any]) -> bool:
    return bool(doubt["is_sending"] and 0 <= time.time() - doubt["at"] < _WAIT_FOR_FIRST)


@dataclass(slots=True)
class Claim:
    store: Store
    session_id: str
    call: ToolCall
    key: str

    @classmethod
    def on(cls, store: Store, session_id: str, call: ToolCall) -> "Claim":
        return cls(store, session_id, call, replay_key(session_id, call) if call.id else uuid4().hex)

    @property
    def _group(self) -> str:
        return _step_group(self.session_id, self.call.step)

    def reads(self) -> list[tuple[str, ...]]:
        """The reads that come before the claim is taken, so that they can be made together."""
        return [
            ("get", self._group, self.key),
            ("items", _doubt_group(self.session_id, self.call)),
            ("items", _legacy_doubt_group(self.session_id, self.call)),
        ]

    def first_result(self) -> Operation[Result | None]:
        """The result of an earlier run of this very call, if there was one."""
        while record := self.store.get(self._group, self.key):
            if result := _result(record):
                return result
            if not 0 <= time.time() - record["at"] < _WAIT_FOR_FIRST:
                self._update_doubt(_NO_WORD)
                return _NO_WORD
            yield Sleep(0.02)
        return None

    def take(self) -> Operation[Result | None]:
        """None if the write is now ours to send, else the result of whoever had it."""
        while not self._add():
            if result := (yield from self.first_result()):
                self._update_doubt(result)  # `_add` has put one, perhaps after the other had ended.
                return result
        return None

    def _add(self) -> bool:
        """The write is in doubt from the start, as the worker may be killed at any moment."""
        for group in (self._group, _doubt_group(self.session_id, self.call)):
            note_holding(
                self.store, self.call.user_id, group, self.key, KEPT_FOR + DAY, session_id=self.session_id
            )
        record = {"state": "sending", "call_id": self.call.id, "at": time.time()}
        claim = StoreRequest("add", (self._group, self.key, record, KEPT_FOR), {"synced": True})
        was_added, _ = self.store.batch([claim, self._doubt(is_sending=True)])
        return bool(was_added)

    def _update_doubt(self, result: Result) -> None:
        if isinstance(result, Unconfirmed):
            self._doubt().run_on(self.store)
        else:
            self.store.delete(_doubt_group(self.session_id, self.call), self.key)

    def _doubt(self, *, is_sending: bool = False) -> StoreRequest:
        doubt = {
            "session_id": self.session_id,
            "step": self.call.step,
            "at": time.time(),
            "is_sending": is_sending,
        }
        return StoreRequest("put", (_doubt_group(self.session_id, self.call), self.key, doubt, KEPT_FOR))

    def release(self) -> None:
        """Nothing was carried out."""
        self.store.delete(_doubt_group(self.session_id, self.call), self.key)
        self.store.delete(self._group, self.key)

    def settle(self, result: Result) -> None:
        """Keep the result for replays. The write stays in doubt until `end_doubt`."""
        if not self.call.id:
            self.store.delete(self._group, self.key)  # It cannot be replayed, so its result is not kept.
        elif isinstance(result, Done):
            self._keep(state="done", value=result.value, note=result.note, content=result.content)
        else:
            self._keep(
                state="failed" if isinstance(result, Failed) else "unconfirmed", message=result.message
            )

    def end_doubt(self, result: Result, *, was_approved: bool) -> None:
        """Call it only once the session has the call, since one of the two must stop a repeat under another id."""
        self._update_doubt(result)
        if was_approved and isinstance(result, Done):
            # A repeat that a person approved, and that worked, ends the earlier doubts too.
            group = _doubt_group(self.session_id, self.call)
            self.store.clear(_legacy_doubt_group(self.session_id, self.call))
            for key, doubt in self.store.items(group).items():
                if not _may_end_soon(doubt):
                    self.store.delete(group, key)

    def _keep(self, content: Sequence[Any] = (), **record: object) -> None:
        kept = redact_whole(encodable(record))
        if content:  # Redaction passes over attachments, whose base64 may look like a key by chance.
            kept["content"] = content_as_data(
                part if isinstance(part, Attachment) else redact_whole(part) for part in content
            )
        self.store.put(self._group, self.key, {**kept, "call_id": self.call.id}, KEPT_FOR)


def record_of(call: ToolCall, tier: Tier, state: CallState) -> CallRecord:
    """A call in the form in which it is compared with a session's earlier ones."""
    tool = call.provider_name or call.name
    return CallRecord(
        tool=tool, description=call.description, arguments=call.arguments, tier=tier, state=state
    )


def _is_reworded(call: ToolCall, tier: Tier, earlier: CallRecord) -> bool:
    """A model that tries a write again seldom gives the very same text.

    Two calls of one step count too, since all the replies that a model gives within one graph node share a step.
    """
    is_same_tool = (call.provider_name or call.name) == earlier.tool
    if not is_same_tool or redact_value(call.arguments, 300) == earlier.arguments:
        return False
    now, before = (
        {found.value for found in destinations_of(replace(call, arguments=arguments), tier)}
        for arguments in (call.arguments, earlier.arguments)
    )
    return bool(now & before)


class AttemptsHook(Hook):
    """Asks before a write that may be a repeat, and limits the attempts at an answer."""

    name, order = "attempts", 50

    def before_call(self, check: CallCheck) -> None:
        log, call = log_of(check.session), check.call
        if check.tier is Tier.READ_ONLY:
            return
        with log.state() as state:
            earlier_writes = state.writes_before_retry
            unconfirmed = [write for write in state.writes_of_turn if write.state == "unconfirmed"]
        if _is_in_doubt(log.store, log.id, call):
            ask_because(
                check, "repeat", "The same write was sent before, and may already have been carried out."
            )
        elif any(_is_reworded(call, check.tier, write) for write in unconfirmed):
            ask_because(
                check,
                "repeat",
                "A call of this tool to the same destination may already have been carried out.",
            )
        if log.has_lost_turn:
            ask_because(
                check,
                "repeat",
                "claw's record of this turn is lost, so the call may have been made or rejected already.",
            )
        proposed = record_of(call, check.tier, "done")
        if repeated := next((write for write in earlier_writes if may_repeat(proposed, write)), None):
            ask_because(
                check,
                "repeat",
                f"This turn is being tried again, and has already made a call to {repeated.tool}.",
            )

    def after_answer(self, check: AnswerCheck) -> None:
        with log_of(check.session).state() as state:
            check.may_retry = state.failed_answers + 1 < ANSWER_ATTEMPTS
