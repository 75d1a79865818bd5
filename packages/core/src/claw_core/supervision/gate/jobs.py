"""One instruction carried out on one event. Each attempt at it is a new session, and repeats no earlier one's write."""

import functools
import re
import secrets
import time
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from claw_core.outcome import Done, Failed
from claw_core.redaction import redact_value
from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, Store, note_holding
from claw_core.supervision.audit import may_repeat
from claw_core.supervision.gate import echoes
from claw_core.supervision.gate.idempotency import Claim, Result, call_fingerprint, record_of, results_of_step
from claw_core.supervision.policy.hooks import CallCheck, Hook, ask_because, log_of
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.state.records import CallRecord, Observations
from claw_core.supervision.summary import destinations_in
from claw_core.tool import Tier, ToolCall, identifying_arguments

#: The job is in the session's id, so that it is known wherever a paused attempt is resumed.
_SESSION_ID = re.compile(r"event-([0-9a-f]{24})-[0-9a-f]{8}")
_HOUR = 3600.0


class Briefing(TypedDict):
    """What an attempt was started on."""

    #: The digest of the message that holds both the instruction and the payload.
    prompt: str
    instruction: str
    observations: Observations
    text_keys: list[str]
    #: A digest of whom the event is from, or an empty string.
    sender: str
    answers_per_hour: int


@dataclass(frozen=True, slots=True)
class EarlierWrite:
    call: ToolCall
    tier: Tier
    fingerprint: str
    #: None if it is not known.
    result: Result | None


@dataclass(frozen=True, slots=True)
class Job:
    store: Store
    user_id: str | None
    id: str
    #: That of the present attempt.
    session_id: str

    @classmethod
    def attempt_at(cls, store: Store, user_id: str, event_id: str, instruction: str) -> Self:
        id = digest(user_id, event_id, instruction)[:24]
        return cls(store, user_id, id, f"event-{id}-{secrets.token_hex(4)}")

    @classmethod
    def of(cls, log: SessionLog) -> Self | None:
        found = _SESSION_ID.fullmatch(log.id)
        return cls(log.store, log.user_id, found[1], log.id) if found else None

    @property
    def briefing(self) -> Briefing | None:
        briefing: Briefing | None = self.store.get(self._group, self.session_id)
        return briefing

    def brief(self, briefing: Briefing) -> None:
        self._keep(self._group, self.session_id, briefing)

    @property
    def is_done(self) -> bool:
        return bool(self.store.get(self._group, "done"))

    def finish(self) -> None:
        self._keep(self._group, "done", True)

    def earlier_writes(self) -> list[EarlierWrite]:
        """Those of other attempts that ran or may have. A claim says how each ended."""
        results_of = functools.cache(functools.partial(results_of_step, self.store))
        writes = []
        for write in self.store.items(self._writes).values():
            if write["session_id"] == self.session_id:
                continue
            result = results_of(write["session_id"], write["call"]["step"]).get(write["call"]["id"])
            # A claim is released when nothing was sent. That of a call with no id is not kept at all.
            if not isinstance(result, Failed) and (result or not write["call"]["id"]):
                writes.append(
                    EarlierWrite(ToolCall(**write["call"]), Tier(write["tier"]), write["fingerprint"], result)
                )
        return writes

    def earlier_result(self, call: ToolCall) -> Done | None:
        """That of the same write, if an earlier attempt has made it."""
        fingerprint = call_fingerprint(self.session_id, call)
        results = (write.result for write in self.earlier_writes() if write.fingerprint == fingerprint)
        return next((result for result in results if isinstance(result, Done)), None)

    def note_sending(self, call: ToolCall, tier: Tier, claim: Claim) -> None:
        """`call` has its arguments in a form that can be stored."""
        known_by = {"id": call.id, "step": call.step, "name": call.name, "provider_name": call.provider_name}
        write = {
            "session_id": self.session_id,
            "fingerprint": call_fingerprint(self.session_id, claim.call),
            "tier": tier,
            "call": {
                **known_by,
                "description": call.description[:200],
                "arguments": redact_value(call.arguments, 300),
                "proposed": redact_value(identifying_arguments(call), 300),
            },
        }
        self._keep(self._writes, claim.key, write)
        echoes.note_sending(self.store, call)
        if tier >= Tier.OUTBOUND and (briefing := self.briefing) and briefing["sender"]:
            self._keep(self._answered(briefing), self.id, time.time(), _HOUR)

    def note_sent(self, call: ToolCall, result: object) -> None:
        briefing = self.briefing
        echoes.note_sent(self.store, call, result, briefing["text_keys"] if briefing else ())

    def has_answered_too_often(self) -> bool:
        """Two programs that answer each other write new words under new ids each time."""
        briefing = self.briefing
        if not (briefing and briefing["sender"]):
            return False
        return (
            len(self.store.items(self._answered(briefing)).keys() - {self.id}) >= briefing["answers_per_hour"]
        )

    @property
    def _group(self) -> str:
        return f"job:{digest(self.user_id, self.id)}"

    @property
    def _writes(self) -> str:
        return f"{self._group}:writes"

    def _answered(self, briefing: Briefing) -> str:
        return f"answered:{digest(self.user_id, briefing['instruction'], briefing['sender'])}"

    def _keep(self, group: str, key: str, value: Any, seconds: float = KEPT_FOR) -> None:
        note_holding(self.store, self.user_id, group, None, seconds)
        self.store.put(group, key, value, seconds)


def calls_of_earlier_attempts(log: SessionLog) -> list[CallRecord]:
    """For the audit: an attempt at an event may truly say that what an earlier one did is done."""
    job = Job.of(log)
    return [
        record_of(write.call, write.tier, "done" if isinstance(write.result, Done) else "unconfirmed")
        for write in (job.earlier_writes() if job else ())
    ]


class JobsHook(Hook):
    """Asks before a write that an earlier attempt at the event may have made, or that may be part of a loop."""

    name, order = "events", 52

    def before_call(self, check: CallCheck) -> None:
        job = Job.of(log_of(check.session))
        if job is None or check.tier is Tier.READ_ONLY:
            return
        if earlier := next((write for write in job.earlier_writes() if _may_repeat(check, write)), None):
            reason = f"An earlier attempt at this event has made a call to {earlier.call.name}, which this may repeat."
            ask_because(check, "repeat", reason)
        if check.tier >= Tier.OUTBOUND and job.has_answered_too_often():
            ask_because(
                check,
                "repeat",
                "Many events from this sender were answered in the last hour. It may be a loop.",
            )


def _may_repeat(check: CallCheck, earlier: EarlierWrite) -> bool:
    """A model seldom writes the same words twice. What goes to other people is the rest of the job, though."""
    calls = [(check.call, check.tier), (earlier.call, earlier.tier)]
    now, before = (
        {found.value: found.form for found in destinations_in(call, tier) if found.form != "carried link"}
        for call, tier in calls
    )
    if now and before:
        # A reply names a message, whose sender may be the other call's recipient.
        forms = {*now.values(), *before.values()}
        return bool(now.keys() & before.keys()) or ("item" in forms and forms <= {"item", "address"})
    if now or before:
        return check.call.name == earlier.call.name
    return may_repeat(*(record_of(call, tier, "done") for call, tier in calls))
