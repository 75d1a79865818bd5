"""The gate that every call passes, claw's or the user's own: review, approval, claim."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.outcome import Denied, Done, Failed, Held, Outcome, Unconfirmed
from claw_core.steps import Flow
from claw_core.supervision.conversation.intake import take_call
from claw_core.supervision.conversation.peers import current_peer
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.approvals import Approval
from claw_core.supervision.gate.asking import Asker, Pause, paused_calls
from claw_core.supervision.gate.claims import Claim, Result
from claw_core.supervision.gate.keys import twin_key
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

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
                self.claim.settle(result)
        except StoreError as error:
            logger.error(
                "The result of %s was not kept, so a replay is unconfirmed. %s", self.call.name, error
            )
        return result

    def raised(self, error: BaseException) -> None:
        """A tool of the user's own ended in an exception that is no pause."""
        if isinstance(error, TimeoutError | ConnectionError) or not isinstance(error, Exception):
            self.fell_short(Unconfirmed(f"It was cut off by {type(error).__name__}."))
        else:
            self.fell_short(Failed(f"It was made once already, and raised {type(error).__name__}."))

    def fell_short(self, result: Result) -> None:
        """An own tool left no result to replay. A mere write may be a flaky read, so it may run again."""
        if self.tier < Tier.OUTBOUND and self.approval is None:
            self.record(result)
            self.left_no_result()
        else:
            self.ran(result)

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
    doubt: str = "",
) -> Flow[Clearance | Outcome]:
    """Leave to run the call, or the outcome to give in its place. `doubt` is the adapter's own reason to ask."""
    call = session.own(call)
    if peer := current_peer():
        pause = None  # Nobody is reading this run but the peer.
        # Not a hook: it holds in every mode, and cannot be switched off.
        if not peer.may_use(call):
            denial = peer.denial(call.name)
            take_call(session, call, denial, ran=False)
            return denial
        doubt = doubt or peer.doubt(call)
    claim = Claim.on(session.supervisor.store, session.id, call)
    try:
        if first := (yield from _earlier_result(session, claim)):
            return first
        verdict = yield from _review(session, call)
        # Where this store has the step's questions, it has the answers too.
        if doubt and verdict.action is Action.ALLOW and not paused_calls(session.supervisor.store, call.step):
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


def _review(session: Session, call: ToolCall) -> Flow[Verdict]:
    return session.supervisor.consult(lambda: session.review(call))


def _earlier_result(session: Session, claim: Claim) -> Flow[Result | None]:
    """Of this very call, or, while the agent tries a failed answer again, of the same write."""
    with session.memory() as memory:
        finished = memory.finished.get(twin_key(session.id, claim.call)) if memory.failed_answers else None
    if finished:
        claim = replace(claim, call=replace(claim.call, step=finished[0]), key=finished[1])
    return (yield from claim.first_result()) if claim.call.id else None


def _refusal(
    clearance: Clearance, claim_key: str, pause: Pause | None, revise: Revise | None
) -> Flow[Held | Denied | None]:
    session, verdict = clearance.session, clearance.verdict
    if verdict.action is Action.DENY:
        return Denied(" ".join(verdict.reasons))
    if not session.enforces:
        return None
    permission = yield from Asker(session, clearance.call, claim_key, editable=revise is not None).permission(
        verdict, pause
    )
    if not isinstance(permission, Approval):
        return permission
    clearance.approval = permission
    if permission.edited_arguments is None:
        return None
    if revise is None:
        return Denied("A person changed its arguments, which this framework cannot do for this tool.")
    arguments = revise(permission.edited_arguments)
    if isinstance(arguments, Failed):
        return Denied(f"A person changed its arguments, and the new ones are wrong. {arguments.message}")
    clearance.call = replace(clearance.call, arguments=arguments)
    # What would only ask is answered already: the person wrote these arguments.
    again = yield from _review(session, clearance.call)
    if again.action is Action.DENY:
        return Denied(
            f"A person changed its arguments, and the new ones are refused. {' '.join(again.reasons)}"
        )
    clearance.verdict = replace(again, tier=max(again.tier, verdict.tier))
    return None
