"""The way from a proposed call to permission to run it: review, approval, claim."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.outcome import Denied, Done, Failed, Held, Outcome, Unconfirmed
from claw_core.redaction import redact
from claw_core.sans_io import Invoke, Operation
from claw_core.serialization import TOO_DEEP, is_too_deep
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approval_flow import ApprovalFlow
from claw_core.supervision.gate.approvals import reads_for_approval
from claw_core.supervision.gate.failures import proves_nothing_ran
from claw_core.supervision.gate.gate import Gate, readable
from claw_core.supervision.gate.idempotency import Claim, Result, call_fingerprint, wait_for_same_write
from claw_core.supervision.gate.jobs import Job
from claw_core.supervision.gate.modification import Modify
from claw_core.supervision.gate.outages import note_outage
from claw_core.supervision.gate.pause import Pause, ReadyToStart
from claw_core.supervision.policy.tally import Share
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

_LONGEST_ERROR = 2_000

#: Checks the arguments that a person typed. Gives those to run with, or what is wrong with them.
Revise = Callable[[Mapping[str, Any]], Mapping[str, Any] | Failed]


class Attempt:
    """One call on its way through the gate. Once it may run, one of these methods must say how it ended."""

    def __init__(self, gate: Gate, call: ToolCall, verdict: Verdict) -> None:
        self.gate = gate
        self.proposed = call
        #: With the arguments to use, which a person may have changed.
        self.call = call
        self.verdict = verdict
        self.approval: Approval | None = None
        self.claim: Claim | None = None
        #: What the call takes up of the user's limits.
        self.share: Share = {}
        self.started_ns = time.time_ns()
        #: What an adapter reports of the application's own tool.
        self.has_attachments = self.has_sub_agent = False

    @property
    def tier(self) -> Tier:
        return self.verdict.tier

    @property
    def note(self) -> str:
        if self.approval is None or self.approval.edited_arguments is None:
            return ""
        edited = self.approval.edited_arguments if self.call.proposed is None else self.call.proposed
        return (
            "A person changed the arguments of this call. It was made with "
            f"{json.dumps(edited, ensure_ascii=False)} in place of yours. "
            "That was intended: do not make your original call."
        )

    def record(self, outcome: Outcome, *, ran: bool = True) -> None:
        self.gate.record(
            self.call,
            outcome,
            ran=ran,
            verdict=self.verdict,
            claim=self.claim,
            started_ns=self.started_ns,
            has_attachments=self.has_attachments,
            is_sub_agents=self.has_sub_agent,
        )

    def ran(self, result: Result, *, structured: object = None) -> Result:
        """Keep the result for replays, and give it as the model should hear it."""
        told = result
        if note := self.note:
            told = (
                replace(result, note=note)
                if isinstance(result, Done)
                else replace(result, message=f"{result.message} {note}")
            )
        try:
            with self.gate.log.store.batched():
                self.record(result if structured is None else Done(structured))
                if self.claim:
                    self.claim.settle(told)
                if self.claim and isinstance(result, Done) and (job := Job.of(self.gate.log)):
                    job.note_sent(readable(self.call), result.value if structured is None else structured)
                if self.approval:
                    self.gate.guardrails.approvals.erase_edit(self.approval)
                if self.claim and self.gate.log.is_stored():
                    self.claim.end_doubt(told, was_approved=self.approval is not None)
        except StoreError as error:
            logger.error(
                "The result of %s was not kept, so a replay is unconfirmed. %s", self.call.name, error
            )
        return told

    def raised(self, error: BaseException, *, before_it_began: bool = False) -> Result:
        if self.claim and not isinstance(error, Exception):
            return self.cut_off()
        message = redact(f"It raised {type(error).__name__}: {error}"[:_LONGEST_ERROR])
        if not (before_it_began or proves_nothing_ran(error)):
            if self.claim:
                return self.ran(Unconfirmed(message))
            self.share = {}  # A read that failed has still run.
        self.record(Failed(message))
        self.release()
        return Failed(message)

    def cut_off(self) -> Result:
        """The run was cancelled or interrupted in mid-call. No words came back, so nothing untrusted was read."""
        return self.ran(Unconfirmed(""))

    def release(self) -> None:
        """The framework may run this very call again, as after a pause, on the approval that it has spent."""
        try:
            if self.claim:
                self.claim.release()
            share, self.share = self.share, {}
            self.gate.guardrails.meter.give_back(self.call.user_id, share)
        except StoreError as error:
            logger.error("The claim on %s was not released. %s", self.call.name, error)

    def did_not_run(self, outcome: Outcome) -> None:
        """Nothing was carried out, so an approval holds for the next try, under any call id."""
        self.record(outcome, ran=False)
        self.release()
        approvals = self.gate.guardrails.approvals
        try:
            if self.approval and (approval := approvals.give_back(self.approval)):
                approvals.await_repeat(approval, self.proposed)
                approvals.await_repeat(approval, self.call)
        except StoreError as error:
            logger.error("The approval of %s was lost. %s", self.call.name, error)


def authorize(
    gate: Gate,
    call: ToolCall,
    *,
    pause: Pause | None = None,
    revise: Revise | None = None,
    modify: Modify | None = None,
) -> Operation[Attempt | Outcome]:
    """The attempt, if the call may run now. Otherwise the outcome to give in its place."""
    call, peer = gate.log.as_users(call), gate.peer
    if modify:
        modified = yield from _modified(gate, call, modify)
        if not isinstance(modified, ToolCall):
            return modified
        call = modified
    # These two are no hooks: they hold in every mode, and cannot be switched off.
    denial = None
    if not call.origin and is_too_deep(call.arguments):
        denial = Denied(TOO_DEEP)
    elif peer and not peer.may_use(call):
        denial = peer.denial(call.name)
    if denial:
        gate.record(call, denial, ran=False)
        return denial
    try:
        return (yield from gate.log.store.in_batches(_authorize(gate, call, pause, revise, modify)))
    except StoreError as error:
        return _without_store(gate, call, error)


def _without_store(gate: Gate, call: ToolCall, error: StoreError) -> Denied:
    logger.error("%s was refused. %s", call.name, error)
    note_outage(gate.log)
    return Denied(f"Supervision cannot work. {error}")


def _modified(gate: Gate, call: ToolCall, modify: Modify) -> Operation[ToolCall | Outcome]:
    """A replay ends before the application's functions run, or their failure would make a write look undone."""
    try:
        if first := (yield from _earlier_result(gate, Claim.on(gate.log.store, gate.log.id, call))):
            return first
        shown = gate.guardrails.approvals.arguments_shown(gate.log.id, call)
    except StoreError as error:
        return _without_store(gate, call, error)
    modified = yield from modify(call, shown)
    if isinstance(modified, Failed):
        gate.record(call, modified, ran=False)
    return modified


def _as_if_proposed(call: ToolCall, edited: Mapping[str, Any]) -> dict[str, Any] | None:
    """A person's edit as the model may hear it: without what the application added and they left as it was."""
    if call.proposed is None:
        return None
    added = {
        name
        for name, value in edited.items()
        if name not in call.proposed and value == call.arguments.get(name)
    }
    return {name: value for name, value in edited.items() if name not in {*added, *call.fixed}}


def _authorize(
    gate: Gate, call: ToolCall, pause: Pause | None, revise: Revise | None, modify: Modify | None
) -> Operation[Attempt | Outcome]:
    peer, claim = gate.peer, Claim.on(gate.log.store, gate.log.id, call)
    peers_doubt = peer.doubt(call) if peer else ""
    for method, *arguments in [*claim.reads(), *reads_for_approval(gate.log.id, call)]:
        gate.log.store.expect(method, *arguments)
    if first := (yield from _earlier_result(gate, claim)):
        return first
    verdict = yield from gate.review(call)
    if verdict.action is Action.ASK and (yield from wait_for_same_write(claim.store, gate.log.id, call)):
        if first := (yield from _earlier_result(gate, claim)):
            return first
        verdict = yield from gate.review(call)
    # A replay that came a moment after the call itself may have met the limit that the call filled.
    is_limited = verdict.action is Action.DENY and gate.guardrails.policy.limits_for(call)
    if is_limited and (first := (yield from _earlier_result(gate, claim))):
        return first
    if verdict.action is Action.ALLOW and verdict.tier > Tier.READ_ONLY and gate.reserve(call, verdict.tier):
        verdict = yield from gate.review(call)  # A parallel call may have reserved the request first.
    if peers_doubt and verdict.action is Action.ALLOW:
        verdict = Verdict(Action.ASK, verdict.tier, (peers_doubt,))

    attempt = Attempt(gate, call, verdict)
    # Nobody is reading a peer's run but the peer, so it cannot pause.
    if refusal := (yield from _refusal(attempt, claim.key, None if peer else pause, revise, modify)):
        attempt.record(refusal)
        if peer and isinstance(refusal, Held):
            yield Invoke(peer.tell_owner, call, refusal)
            return Held("the owner has been asked")
        return refusal

    if pause and pause.asks_first:
        yield ReadyToStart()
    if attempt.tier > Tier.READ_ONLY:
        if peer:
            peer.before_write()
        claim.call = attempt.call
        if first := (yield from claim.take()):
            return first
        attempt.claim = claim
        if job := Job.of(gate.log):
            job.note_sending(readable(attempt.call), attempt.tier, claim)
    if denial := _count(attempt):
        attempt.did_not_run(denial)
        return denial
    attempt.started_ns = time.time_ns()
    return attempt


def _count(attempt: Attempt) -> Denied | None:
    """Count the call towards its limits. This comes after the claim, so that a replay is not counted twice."""
    gate = attempt.gate
    try:
        taken = (
            {} if gate.is_off else gate.guardrails.meter.take(readable(attempt.call), enforces=gate.enforces)
        )
    except StoreError as error:
        if gate.enforces:
            return _without_store(gate, attempt.call, error)
        logger.error("%s", error)
        return None
    if isinstance(taken, str):
        return Denied(taken)
    attempt.share = taken
    return None


def _earlier_result(gate: Gate, claim: Claim) -> Operation[Result | None]:
    """Of this very call, or of the same write while the agent tries a failed answer or an event again."""
    with gate.log.state() as state:
        finished = (
            state.finished.get(call_fingerprint(gate.log.id, claim.call)) if state.failed_answers else None
        )
        was_sent = claim.key in state.sent
    if finished:
        step, key = finished
        claim = replace(claim, call=replace(claim.call, step=step), key=key)
    first = (yield from claim.first_result()) if claim.call.id else None
    if first is None and was_sent:  # A busy session outlasts its claims.
        return Unconfirmed("This very call was made before, and its result is no longer kept.")
    if first is None and (job := Job.of(gate.log)):
        return job.earlier_result(claim.call)
    return first


def _refusal(
    attempt: Attempt, claim_key: str, pause: Pause | None, revise: Revise | None, modify: Modify | None
) -> Operation[Held | Denied | None]:
    gate, verdict = attempt.gate, attempt.verdict
    if verdict.action is Action.DENY:
        return Denied(" ".join(verdict.reasons))
    flow = ApprovalFlow(gate, attempt.call, claim_key, is_editable=revise is not None, modify=modify)
    permission = yield from flow.permission(verdict, pause)
    if not isinstance(permission, Approval):
        return permission
    attempt.approval = permission
    if flow.call is not attempt.call:  # Those arguments were reviewed when the approval was opened.
        attempt.call, attempt.verdict = flow.call, replace(verdict, tier=max(verdict.tier, permission.tier))
    if permission.edited_arguments is None:
        return None
    if permission.has_lost_edit:
        return Denied("A person changed its arguments, and a secret among them is no longer kept.")
    if revise is None:
        return Denied("A person changed its arguments, which this framework cannot do for this tool.")
    arguments = revise(permission.edited_arguments)
    if isinstance(arguments, Failed):
        return Denied(f"A person changed its arguments, and the new ones are wrong. {arguments.message}")
    proposed = _as_if_proposed(attempt.call, arguments)
    attempt.call = replace(attempt.call, arguments=arguments, received={}, proposed=proposed)
    # What would only ask is answered already: the person wrote these arguments.
    again = yield from gate.review(attempt.call)
    if again.action is Action.DENY:
        return Denied(
            f"A person changed its arguments, and the new ones are refused. {' '.join(again.reasons)}"
        )
    attempt.verdict = replace(again, tier=max(again.tier, verdict.tier))
    return None
