"""The record of each call that asked, and of its answer."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, get_args

from claw_core.errors import ClawError, NotFound
from claw_core.redaction import redact, redact_value
from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, StoreRequest, note_holding
from claw_core.store.index import APPROVALS, IndexQuery
from claw_core.supervision.gate.approval import (
    EDIT_KEPT_APART,
    OPEN_STATES,
    AlreadyAnswered,
    Approval,
    ApprovalState,
)
from claw_core.supervision.gate.grants import Grants, check_can_remember
from claw_core.supervision.gate.idempotency import call_fingerprint, replay_key
from claw_core.supervision.gate.modification import changes_to, with_changes
from claw_core.supervision.state.batching import BatchingStore
from claw_core.supervision.state.trace import Trace
from claw_core.supervision.verdict import Decision
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

NO_USER = (
    "Its run named no user, so the approval holds only in the same session. "
    "Name one with acting_as(...) or the run's user_id: a Toolbox's user_id covers only its own tools."
)
# With no conversation claw cannot see a turn end, so a refusal bars repeats for this long.
_STATELESS_TURN = 600.0
_AWAITED = "awaited"
_CHANGES = "changes"


class Approvals:
    """Opens, answers and spends approvals in the store. Each change is atomic across workers, and is traced."""

    def __init__(
        self,
        store: BatchingStore,
        trace: Trace,
        grants: Grants,
        lifetime: float,
        announce: Callable[[Approval], None],
    ) -> None:
        self.lifetime = lifetime
        self._trace = trace
        self._store = store
        self._grants = grants
        self._announce = announce

    def get(self, approval_id: str | None) -> Approval | None:
        record = approval_id and self._store.get(APPROVALS, approval_id)
        return self._completed(record) if record else None

    def required(self, approval_id: str, user_id: str | None = None) -> Approval:
        """With `user_id`, another user's approval is not told apart from one that does not exist."""
        is_id = isinstance(approval_id, str) and approval_id.isascii() and approval_id.isidentifier()
        approval = self.get(approval_id) if is_id else None
        if approval is None or user_id not in (None, approval.user_id):
            raise NotFound(f"There is no approval {approval_id!r} in this supervisor's store.")
        return approval

    def like(self, approval: Approval) -> list[Approval]:
        """Give the pending approvals of its group, the oldest first."""
        groups = self._store.items(_in_session(approval.session_key))
        ids = {approval.id, *(id for id, group in groups.items() if group == approval.group)}
        records = self._store.batch([StoreRequest("get", (APPROVALS, id)) for id in ids])
        waiting = (
            other for other in self._all_completed(list(filter(None, records))) if other.state == "pending"
        )
        return sorted(waiting, key=lambda other: other.cursor)

    def open_in(self, session_key: str) -> list[Approval]:
        """Give a session's approvals that can still be answered or used."""
        approvals = map(self.get, self._store.items(_in_session(session_key)))
        return [approval for approval in approvals if approval and approval.is_open]

    def has_held(self, session_key: str) -> bool:
        """Say whether a call of the session waits to be made again."""
        return any(approval.waits == "held" for approval in self.open_in(session_key))

    def pending(self) -> list[Approval]:
        """Give the approvals that wait for an answer, the oldest first."""
        return self.page(IndexQuery(state="pending"))

    def page(self, query: IndexQuery) -> list[Approval]:
        """Give the approvals that match. Fewer than the limit means that there are no more."""
        if query.state not in (None, *get_args(ApprovalState)):
            raise ClawError(
                f"state must be one of {', '.join(get_args(ApprovalState))}, not {query.state!r}."
            )
        if query.state == "expired":
            for state in OPEN_STATES:  # One whose time is up keeps its old state until it is read.
                self.page(IndexQuery(query.user_id, state))
        found: list[Approval] = []
        while True:
            records = list(self._store.page(APPROVALS, query).values())
            approvals = self._all_completed(records)
            matching = [approval for approval in approvals if query.state in (None, approval.state)]
            found += matching
            if query.limit is None or len(records) < query.limit or len(matching) == query.limit:
                return found
            query = replace(query, after=approvals[-1].cursor, limit=query.limit - len(matching))

    def _all_completed(self, records: list[dict[str, Any]]) -> list[Approval]:
        """As `_completed`, with one round trip for all the secrets."""
        approvals = [self._closed_if_late(_read(record)) for record in records]
        needy = [approval for approval in approvals if _needs_secrets(approval)]
        kept = self._store.batch([StoreRequest("get", (_secrets(a.id), _secrets_key(a))) for a in needy])
        whole = {a.id: replace(a, **fields) for a, fields in zip(needy, kept, strict=True) if fields}
        return [whole.get(approval.id, approval) for approval in approvals]

    def _closed_if_late(self, approval: Approval) -> Approval:
        if approval.state in OPEN_STATES and not approval.is_open:
            return self._change(approval, state="expired") or replace(approval, state="expired")
        return approval

    def _completed(self, record: dict[str, Any]) -> Approval:
        """The approval with its secrets, while it needs them. One whose time is up is closed here."""
        approval = self._closed_if_late(_read(record))
        if _needs_secrets(approval):
            return replace(approval, **self._store.get(_secrets(approval.id), _secrets_key(approval)) or {})
        return approval

    def was_ever_asked(self, session_id: str, call: ToolCall) -> bool:
        """Say whether this call or a repeat of it has asked. Few have, so most skip the look-ups below."""
        return self._store.last(_index(session_id, call)) is not None

    def of_call(self, session_id: str, call: ToolCall) -> Approval | None:
        """The approval that an earlier run of this very call asked for."""
        return self.get(self._store.get(_index(session_id, call), replay_key(session_id, call)))

    def of_other_users(self, session_id: str, call: ToolCall) -> list[Approval]:
        """Give those that this very call asked for when its run was resumed as someone else."""
        if not (call.id and call.step):
            return []
        users = self._store.items(_across_users(session_id, call))
        others = (
            self.get(approval_id) for approval_id, user_id in users.items() if user_id != [call.user_id]
        )
        return list(filter(None, others))

    def awaiting(self, session_id: str, call: ToolCall) -> Approval | None:
        """An open approval that waits for the same call to be made again."""
        approval = self.get(self._store.get(_index(session_id, call), _AWAITED))
        return approval if approval and approval.is_open else None

    def arguments_shown(self, session_id: str, call: ToolCall) -> dict[str, Any] | None:
        """What the modifiers made of this call when it asked, if it has asked and has yet to run."""
        if not self.was_ever_asked(session_id, call):
            return None
        approval = (call.id and self.of_call(session_id, call)) or self.awaiting(session_id, call)
        if not approval:
            return None
        changes = self._store.get(_secrets(approval.id), _CHANGES)
        return with_changes(call.arguments, changes) if changes else None

    def refusal(self, session_id: str, turn: str, call: ToolCall) -> Approval | None:
        """The answer that bars this call for the rest of the turn."""
        approval = self.get(self._store.get(_index(session_id, call), digest(session_id, turn)))
        if approval is None or (not turn and time.time() > approval.answered + _STATELESS_TURN):
            return None
        edited = redact_value(approval.edited_arguments)
        was_edited = approval.state == "used" and edited not in (None, approval.arguments)
        return approval if approval.state == "rejected" or was_edited else None

    def open(self, approval: Approval, call: ToolCall) -> Approval:
        """Store the pending approval of a call that asks."""
        # In this order, a crash between the two leaves no pending approval that no call would find.
        self.bind(approval, approval.session_id, approval.turn, call)
        self._keep_secrets(approval, "arguments", "reasons")
        if changes := changes_to(call):
            self._store.put(_secrets(approval.id), _CHANGES, changes, self.lifetime)
        self._store.put(_in_session(approval.session_key), approval.id, approval.group, self.lifetime)
        self._store.put(APPROVALS, approval.id, _write(approval), KEPT_FOR)
        self._record(approval)
        return self.get(approval.id) or approval

    def bind(self, approval: Approval, session_id: str, turn: str, call: ToolCall) -> None:
        """Make the approval the one that a replay of the call finds, and a repeat of it in this turn."""
        group = _index(session_id, call)
        self._note_holding(approval, group, None)
        self._note_holding(approval, _across_users(session_id, call), approval.id)
        for key in (replay_key(session_id, call), digest(session_id, turn)):
            self._store.put(group, key, approval.id, KEPT_FOR)
        self._store.put(_across_users(session_id, call), approval.id, [call.user_id], KEPT_FOR)

    def await_repeat(self, approval: Approval, call: ToolCall) -> None:
        """Make the approval the one that the same call finds when it is made again under a new id."""
        group = _index(approval.session_id, call)
        self._note_holding(approval, group, None)
        self._store.put(group, _AWAITED, approval.id, approval.expires - time.time())

    def _note_holding(self, approval: Approval, group: str, key: str | None) -> None:
        lifetime = KEPT_FOR + self.lifetime
        note_holding(self._store, approval.user_id, group, key, lifetime, session_id=approval.session_id)

    def decide(self, approval_id: str, decision: Decision, *, may_replace: bool = True) -> Approval:
        """Record a person's answer. With `may_replace`, it can change an approval whose call has yet to run."""
        while True:
            approval = self.required(approval_id)
            check_answer(approval, decision, may_replace=may_replace)
            if decided := self._decided(approval, decision):
                return decided

    def answer(self, approval_id: str, decision: Decision) -> None:
        """Record the answer that a run brings, which has nobody to hear an error. A rejection is never dropped."""
        while (approval := self.get(approval_id)) and approval.is_open:
            if decision.approved and _is_anothers(approval, decision):
                return
            try:
                check_can_remember(approval, decision.remember)
            except ClawError as error:
                logger.warning("The call is approved only once. %s", error)
                decision = replace(decision, remember=None)
            if self._decided(approval, decision):
                return

    def _decided(self, approval: Approval, decision: Decision) -> Approval | None:
        """None if someone else has changed it first."""
        edited = None if decision.arguments is None else dict(decision.arguments)
        if approval.state == "approved" and decision.approved and edited is None:
            if decision.remember and approval.edited_arguments is None:
                remembered = replace(approval, answered_by=decision.by or approval.answered_by)
                self._record(remembered, decision.remember)
                self._grants.add(remembered, decision.remember)
            return approval
        answer: dict[str, Any] = {
            "state": "approved" if decision.approved else "rejected",
            "message": decision.message,
            "edited_arguments": edited,
            "answered": time.time(),
            "answered_by": decision.by,
        }
        if edited is not None and decision.approved:
            self._keep_secrets(replace(approval, **answer), "edited_arguments")
        decided = self._change(approval, remembered=decision.remember, **answer)
        if decided is None:
            return None
        if approval.state == "approved":
            self._grants.revoke_from(approval)
        if decision.remember:
            self._grants.add(decided, decision.remember)
        if decided.waits:
            self._tell(decided)
        return decided

    def note_waiting(self, approval_id: str, how: Literal["held", "paused"]) -> None:
        """The call now waits with nobody at hand, so people are told. They may have answered in the meantime."""
        while (record := self._store.get(APPROVALS, approval_id)) and record.get("waits") != how:
            if self._store.swap(APPROVALS, approval_id, record, {**record, "waits": how}, KEPT_FOR):
                if record["state"] in ("pending", "approved", "rejected"):
                    self._tell(replace(_read(record), waits=how))
                return

    def _tell(self, approval: Approval) -> None:
        self._store.flush()  # Whoever hears of it will look it up.
        self._announce(approval)

    def note_pause(self, session_id: str, step: str, approval: Approval) -> None:
        """Record that a model step was paused for the approval, so that a resumed run can find it."""
        record = {"session_id": session_id, "call_id": approval.call_id}
        self._note_holding(approval, f"paused:{step}", approval.id)
        self._store.put(f"paused:{step}", approval.id, record, KEPT_FOR)

    def paused_in(self, step: str) -> dict[str, Any]:
        """The session and call id for each approval on which a model step was paused."""
        return dict(self._store.items(f"paused:{step}"))

    def use(self, approval: Approval, claim_key: str) -> Approval | None:
        """Spend the approval on one call. None if another call was quicker."""
        return self._change(approval, state="used", used_by=claim_key)

    def give_back(self, approval: Approval) -> Approval | None:
        """The approved call never ran, so its approval holds for the next try."""
        return self._change(approval, state="approved", used_by="")

    def withdraw(self, approval_id: str) -> None:
        """Close an approval that is no longer needed, unless it is closed already."""
        if (approval := self.get(approval_id)) and approval.is_open:
            self._change(approval, state="withdrawn")

    def withdraw_if_pending(self, approval: Approval) -> bool:
        """False if it has been answered since it was read."""
        return approval.state == "pending" and self._change(approval, state="withdrawn") is not None

    def withdraw_all(self, session_key: str) -> None:
        """Withdraw the calls of a session that nobody has answered."""
        for approval_id in self._store.items(_in_session(session_key)):
            if approval := self.get(approval_id):
                self.withdraw_if_pending(approval)

    def erase_all(self, user_id: str) -> None:
        """Erase a user's approvals, and leave no record of that."""
        while records := self._store.page(APPROVALS, IndexQuery(user_id, limit=500)):
            with self._store.batched():
                for approval_id, record in records.items():
                    self.erase(approval_id, record["session_key"])

    def erase(self, approval_id: str, session_key: str) -> None:
        """Erase one approval, and leave no record of that."""
        self._store.clear(_secrets(approval_id))
        self._store.delete(_in_session(session_key), approval_id)
        self._store.delete(APPROVALS, approval_id)

    def erase_edit(self, approval: Approval) -> None:
        """Once its call has run, nothing needs the secrets among a person's own arguments, or a modifier's."""
        self._erase_changes(approval)
        if approval.edited_arguments is not None:
            self._store.erase(_secrets(approval.id), _secrets_key(approval))

    def _erase_changes(self, approval: Approval) -> None:
        if approval._changes_key:
            self._store.erase(_secrets(approval.id), _CHANGES)

    def _keep_secrets(self, approval: Approval, *names: str) -> None:
        """Keep these fields whole until the approval expires, if its record does not hold them so."""
        whole, record = {name: getattr(approval, name) for name in names}, _write(approval)
        if digest(whole) != digest({name: record[name] for name in names}):
            lifetime = approval.expires - time.time()
            self._store.put(_secrets(approval.id), _secrets_key(approval), whole, lifetime)

    def _change(
        self, approval: Approval, remembered: str | float | None = None, **changes: Any
    ) -> Approval | None:
        """None if someone else has changed it first."""
        while True:
            record = self._store.get(APPROVALS, approval.id)
            if not record or any(
                record[key] != getattr(approval, key) for key in ("state", "answered", "used_by")
            ):
                return None
            changed = replace(approval, waits=record.get("waits", ""), **changes)
            if self._store.swap(APPROVALS, approval.id, record, _write(changed), KEPT_FOR):
                break
        # Only the person who answers needs the model's secrets, and only the call needs those of their edit.
        is_edit_needed = changed.state in ("approved", "used") and changed.answered == approval.answered
        if not is_edit_needed:
            self._store.erase(_secrets(approval.id), _secrets_key(approval))
        if changed.state not in ("approved", "used"):
            self._erase_changes(approval)
        if changed.state != "used":
            self._record(changed, remembered)
        return changed

    def _record(self, approval: Approval, remembered: str | float | None = None) -> None:
        fields = {
            "approval_id": approval.id,
            "tool": approval.tool,
            "call_id": approval.call_id,
            "state": approval.state,
        }
        details = {
            "reasons": [redact(approval.message)] if approval.message else [],
            "edited": redact_value(approval.edited_arguments),
            "summary": approval.summary,
            "by": approval.answered_by if approval.state in ("approved", "rejected") else None,
            "remember": remembered if approval._coverage else None,
        }
        self._trace.add(
            approval.session_key, approval.session_id, approval.user_id, "approval", fields | details
        )


def check_answer(approval: Approval, decision: Decision, *, may_replace: bool) -> None:
    """Raises a `ClawError` if the approval cannot take this answer."""
    is_answered = approval.state != "pending" and (not may_replace or _is_anothers(approval, decision))
    if is_answered or not approval.is_open:
        has_expired = approval.state in OPEN_STATES and not approval.is_open
        raise AlreadyAnswered(replace(approval, state="expired") if has_expired else approval)
    if decision.approved and approval.consent_toolkit:
        raise ClawError(
            f"The call of {approval.id} needs no approval. It goes on once its user has connected "
            f"{approval.consent_toolkit}, or you can reject it."
        )
    # Otherwise the edit is judged when the call is next made, which may be where it can be edited.
    if decision.arguments is not None and not (approval.is_editable or may_replace):
        raise ClawError(
            f"The call of {approval.id} cannot be edited. Approve it as it is, or reject it with a note."
        )
    check_can_remember(approval, decision.remember)


def _is_anothers(approval: Approval, decision: Decision) -> bool:
    """People may change their own minds. Between two people, the first answer stands."""
    return None not in (approval.answered_by, decision.by) and approval.answered_by != decision.by


def _in_session(session_key: str) -> str:
    """The group that holds the `group` of each of a session's approvals, by its id."""
    return f"approvals-in:{session_key}"


def reads_for_approval(session_id: str, call: ToolCall) -> list[tuple[str, ...]]:
    """The reads that every call's way through the gate makes here, so that they can be made together."""
    return [("last", _index(session_id, call)), ("items", _across_users(session_id, call))]


def _index(session_id: str, call: ToolCall) -> str:
    """The group that names the approvals of a call and of its repeats: by call, by turn, and the awaited one."""
    return f"approvals-of:{call_fingerprint(session_id, call)}"


def _across_users(session_id: str, call: ToolCall) -> str:
    """The group that names the approvals of one of a model's calls, whichever user it was made for."""
    return f"approvals-for:{replay_key(session_id, replace(call, user_id=None))}"


def _needs_secrets(approval: Approval) -> bool:
    has_edit = approval.edited_arguments is not None and approval.state != "expired"
    return approval.state == "pending" or has_edit


def _secrets(approval_id: str) -> str:
    return f"approval-secrets:{approval_id}"


def _secrets_key(approval: Approval) -> str:
    """Each answer has its own, so that of two people's edits the one that counts is the one that runs."""
    return repr(approval.answered)


def _read(record: dict[str, Any]) -> Approval:
    return Approval(**{**record, "tier": Tier(record["tier"])})


def _write(approval: Approval) -> dict[str, Any]:
    """The record outlasts the approval, so it holds no more than the trace does."""
    record = {name: getattr(approval, name) for name in Approval.__slots__}
    edit = approval.edited_arguments
    return record | {
        "arguments": redact_value(approval.arguments),
        "reasons": redact_value(approval.reasons),
        "consent_links": approval.consent_links if approval.state == "pending" else [],
        "edited_arguments": edit if digest(edit) == digest(redact_value(edit)) else EDIT_KEPT_APART,
    }
