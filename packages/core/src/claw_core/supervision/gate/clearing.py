"""The gate that every call passes, claw's or the user's own: review, approval, claim."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.outcome import Denied, Done, Failed, Held, Outcome, Unconfirmed
from claw_core.redaction import redact
from claw_core.sans_io import Operation
from claw_core.serialization import TOO_DEEP, is_too_deep
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.conversation.intake import take_call
from claw_core.supervision.conversation.peers import current_peer
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.approvals import Approval
from claw_core.supervision.gate.asking import Asker, Pause
from claw_core.supervision.gate.claims import Claim, Result, wait_for_twin
from claw_core.supervision.gate.failures import proves_nothing_ran, reports_cut_off
from claw_core.supervision.gate.keys import call_fingerprint
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

_LONGEST_ERROR = 2_000

#: Checks the arguments that a person typed. Gives those to run with, or what is wrong with them.
Revise = Callable[[Mapping[str, Any]], Mapping[str, Any] | Failed]


@dataclass(slots=True)
class Clearance:
    """Leave to run one call. One of its methods says how the call ended."""

    session: Session
    #: With the arguments to use: a person may have changed them.
    call: ToolCall
    verdict: Verdict
    proposed: ToolCall
    approval: Approval | None = None
    claim: Claim | None = None
    started_ns: int = field(default_factory=time.time_ns)

    @property
    def tier(self) -> Tier:
        return self.verdict.tier

    def record(self, outcome: Outcome, *, ran: bool = True) -> None:
        take_call(
            self.session,
            self.call,
            outcome,
            ran=ran,
            verdict=self.verdict,
            claim=self.claim,
            started_ns=self.started_ns,
        )

    @property
    def note(self) -> str:
        if self.approval is None or self.approval.edited_arguments is None:
            return ""
        return (
            "A person changed the arguments of this call. It was made with "
            f"{json.dumps(self.approval.edited_arguments, ensure_ascii=False)} in place of yours. "
            "That was intended: do not make your original call."
        )

    def ran(self, result: Result, *, whole: object = None) -> Result:
        """Keep the result for replays, and give it as the model should hear it. `whole` is its structured form."""
        self.record(result if whole is None else Done(whole))
        if (note := self.note) and isinstance(result, Done):
            result = Done(result.value, note)
        elif note and not isinstance(result, Done):
            result = type(result)(f"{result.message} {note}")
        try:
            if self.claim:
                self.claim.settle(result, was_approved=self.approval is not None)
            if self.approval:
                self.session.supervisor.approvals.erase_edit(self.approval)
        except StoreError as error:
            logger.error(
                "The result of %s was not kept, so a replay is unconfirmed. %s", self.call.name, error
            )
        return result

    def returned(self, value: object, *, is_error: bool = False, whole: object = None) -> Result:
        """A tool of the user's own came to an end. `is_error` says that the framework marks its result so."""
        is_failure = is_error or reads_as_error(value, self.call.arguments.values())
        if is_failure and self.claim and reports_cut_off(str(value)):
            return self.ran(Unconfirmed(str(value)))
        return self.ran(Failed(str(value))) if is_error else self.ran(Done(value), whole=whole)

    def raised(self, error: BaseException, *, before_it_began: bool = False) -> Failed | Unconfirmed:
        """A tool of the user's own ended in an exception that is no pause."""
        message = redact(f"It raised {type(error).__name__}: {error}"[:_LONGEST_ERROR])
        if self.claim and not isinstance(error, Exception):
            return self.cut_off()
        if self.claim and not (before_it_began or proves_nothing_ran(error)):
            self.ran(unconfirmed := Unconfirmed(message))
            return unconfirmed
        self.record(failure := Failed(message))
        self.left_no_result()
        return failure

    def cut_off(self) -> Unconfirmed:
        """The run was cancelled or interrupted in mid-call. No words came back, so nothing untrusted was read."""
        self.ran(unconfirmed := Unconfirmed(""))
        return unconfirmed

    def left_no_result(self) -> None:
        """The framework may run this very call again, as after a pause, on the approval that it has spent."""
        try:
            if self.claim:
                self.claim.release()
        except StoreError as error:
            logger.error("The claim on %s was not released. %s", self.call.name, error)

    def did_not_run(self, outcome: Outcome) -> None:
        """Nothing was carried out, so an approval holds for the next try, under any call id."""
        self.record(outcome, ran=False)
        self.left_no_result()
        approvals = self.session.supervisor.approvals
        try:
            if self.approval and (approval := approvals.give_back(self.approval)):
                approvals.await_twin(approval, self.proposed)
                approvals.await_twin(approval, self.call)
        except StoreError as error:
            logger.error("The approval of %s was lost. %s", self.call.name, error)


def clear(
    session: Session,
    call: ToolCall,
    *,
    pause: Pause | None = None,
    revise: Revise | None = None,
) -> Operation[Clearance | Outcome]:
    """Leave to run the call, or the outcome to give in its place."""
    call, doubt = session.own(call), ""
    if not call.origin and is_too_deep(call.arguments):
        take_call(session, call, Denied(TOO_DEEP), ran=False)
        return Denied(TOO_DEEP)
    if peer := current_peer():
        pause = None  # Nobody is reading this run but the peer.
        # Not a hook: it holds in every mode, and cannot be switched off.
        if not peer.may_use(call):
            denial = peer.denial(call.name)
            take_call(session, call, denial, ran=False)
            return denial
        doubt = peer.doubt(call)
    claim = Claim.on(session.supervisor.store, session.id, call)
    try:
        if first := (yield from _earlier_result(session, claim)):
            return first
        verdict = yield from _review(session, call)
        if verdict.action is Action.ASK and (yield from wait_for_twin(claim.store, session.id, call)):
            if first := (yield from _earlier_result(session, claim)):
                return first
            verdict = yield from _review(session, call)
        if doubt and verdict.action is Action.ALLOW:
            verdict = Verdict(Action.ASK, verdict.tier, (doubt,))
        clearance = Clearance(session, call, verdict, proposed=call)
        if refusal := (yield from _refusal(clearance, claim.key, pause, revise)):
            clearance.record(refusal)
            if peer and isinstance(refusal, Held):
                peer.tell_owner(call, refusal)
                return Held("the owner has been asked")
            return refusal
        if clearance.tier > Tier.READ_ONLY:
            if peer:
                peer.before_write()
            claim.call = clearance.call
            if first := (yield from claim.take()):
                return first
            clearance.claim = claim
    except StoreError as error:
        logger.error("%s was refused. %s", call.name, error)
        return Denied(f"Supervision cannot work. {error}")
    clearance.started_ns = time.time_ns()
    return clearance


def needs_received_values(session: Session) -> bool:
    """Whether a rule may look at `ToolCall.received`. It costs an adapter a second validation to fill that in."""
    peer = current_peer()
    rules = [*session.supervisor.policy.rules, *(peer.rules if peer else ())]
    return any(rule.arguments and rule.action is not Action.ALLOW for rule in rules)


def _review(session: Session, call: ToolCall) -> Operation[Verdict]:
    return session.supervisor.consult(lambda: session.review(call))


def _earlier_result(session: Session, claim: Claim) -> Operation[Result | None]:
    """Of this very call, or, while the agent tries a failed answer again, of the same write."""
    with session.memory() as memory:
        finished = (
            memory.finished.get(call_fingerprint(session.id, claim.call)) if memory.failed_answers else None
        )
        was_sent = claim.key in memory.sent
    if finished:
        claim = replace(claim, call=replace(claim.call, step=finished[0]), key=finished[1])
    first = (yield from claim.first_result()) if claim.call.id else None
    if first is None and was_sent:  # A busy session outlasts its claims.
        return Unconfirmed("This very call was made before, and its result is no longer kept.")
    return first


def _refusal(
    clearance: Clearance, claim_key: str, pause: Pause | None, revise: Revise | None
) -> Operation[Held | Denied | None]:
    session, verdict = clearance.session, clearance.verdict
    if verdict.action is Action.DENY:
        return Denied(" ".join(verdict.reasons))
    asker = Asker(session, clearance.call, claim_key, editable=revise is not None)
    earlier = pause.earlier(session, clearance.call) if pause else None
    if earlier:
        verdict = asker.carry_over(earlier, verdict)
    # A run that resumes under another mode still keeps to the answer.
    if not (session.enforces or earlier):
        return None
    permission = yield from asker.permission(verdict, pause)
    if not isinstance(permission, Approval):
        return permission
    clearance.approval = permission
    if permission.edited_arguments is None:
        return None
    if permission.has_lost_edit:
        return Denied("A person changed its arguments, and a secret among them is no longer kept.")
    if revise is None:
        return Denied("A person changed its arguments, which this framework cannot do for this tool.")
    arguments = revise(permission.edited_arguments)
    if isinstance(arguments, Failed):
        return Denied(f"A person changed its arguments, and the new ones are wrong. {arguments.message}")
    clearance.call = replace(clearance.call, arguments=arguments, received={})
    # What would only ask is answered already: the person wrote these arguments.
    again = yield from _review(session, clearance.call)
    if again.action is Action.DENY:
        return Denied(
            f"A person changed its arguments, and the new ones are refused. {' '.join(again.reasons)}"
        )
    clearance.verdict = replace(again, tier=max(again.tier, verdict.tier))
    return None
