"""Getting a person's answer to a call that asks."""

import logging
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

from claw_core import recording
from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Denied, Held
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import Invoke, Operation
from claw_core.store import KEPT_FOR, Store
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.approvals import Approval, Approvals
from claw_core.supervision.verdict import Action, Decision, Verdict
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

NO_USER = (
    "Its run named no user, so the approval holds only in the same session. "
    'Name one with acting_as(...) or configurable["user_id"]: a Toolbox\'s user_id covers only its own tools.'
)


@dataclass(frozen=True, slots=True)
class Question:
    approval: Approval
    call: ToolCall
    session: Session
    editable: bool


@dataclass(frozen=True, slots=True)
class EarlierPause:
    """What a framework's own saved state shows of a pause on a call. It outlasts the store, the user and the policy."""

    #: The approval that was shown, if that is known.
    approval_id: str | None = None
    #: The answer with which the run was resumed, if there is one.
    decision: Decision | None = None
    #: Why the call asks, if this store has no approval of it.
    reason: str = "The run was paused on this call, and claw has no approval of it."


class Pause(Protocol):
    """A framework's way to stop a run until a person answers."""

    def __call__(self, question: Question, /) -> Operation[None]:
        """Record the answer with `answer`, or raise the framework's signal for a pause. Otherwise the call is held."""

    def earlier(self, session: Session, call: ToolCall, /) -> EarlierPause | None:
        """None unless the run was paused on this call and is being resumed."""


def answer(session: Session, approval_id: str, decision: Decision) -> None:
    """Record a person's answer. One to an approval that has closed meanwhile changes nothing."""
    try:
        session.supervisor.approvals.decide(approval_id, decision)
    except StoreError:
        raise
    except ClawError as error:
        logger.debug("%s", error)


def note_pause(session: Session, step: str, approval: Approval) -> None:
    record = {"session_id": session.id, "call_id": approval.call_id}
    session.supervisor.store.put(f"paused:{step}", approval.id, record, KEPT_FOR)


def paused_calls(store: Store, step: str) -> dict[str, Any]:
    """The session and call id for each approval on which a model step was paused."""
    return store.items(f"paused:{step}")


class Asker:
    """Finds or asks for the approval of one call."""

    def __init__(self, session: Session, call: ToolCall, claim_key: str, *, editable: bool) -> None:
        self._session = session
        self._approvals: Approvals = session.supervisor.approvals
        self._call = call
        self._claim_key = claim_key
        self._editable = editable

    def carry_over(self, earlier: EarlierPause, verdict: Verdict) -> Verdict:
        """Make a pause count that this store does not have, or has as another user's. A rejection is final."""
        session, call = self._session, self._call
        shown, own = self._approvals.get(earlier.approval_id), self._approvals.of_call(session.id, call)
        rejection = earlier.decision if earlier.decision and not earlier.decision.approved else None
        if shown and shown.state == "rejected":
            rejection = Decision.reject(shown.message)
        asking = Verdict(Action.ASK, verdict.tier, verdict.reasons or (earlier.reason,))
        if rejection and not (own and own.state in ("rejected", "used")):
            if not (own and own.is_open):
                own = self._approvals.open(session.id, session.key, session.turn, call, asking)
            for approval in filter(None, (own, shown)):
                answer(session, approval.id, rejection)
        return verdict if own else asking

    def permission(self, verdict: Verdict, pause: Pause | None) -> Operation[Approval | Held | Denied | None]:
        """The approval that this call has now spent, or why it may not run. None if it needs none."""
        approval = self._earlier(verdict, pause)
        if isinstance(approval, Denied) or (approval is None and verdict.action is Action.ALLOW):
            return approval
        while True:
            if approval is None or not (approval.is_open or self._is_final(approval)):
                reasons = verdict.reasons if approval is None else tuple(approval.reasons)
                verdict = Verdict(Action.ASK, verdict.tier, verdict.reasons or reasons)
                approval = self._approvals.open(
                    self._session.id, self._session.key, self._session.turn, self._call, verdict
                )
            if self._session.supervisor.approver and approval.state == "pending":
                if failure := (yield from self._ask_approver(approval, verdict)):
                    return failure
            elif pause:
                yield from self._pause(pause, approval)
            approval = self._approvals.get(approval.id)
            if approval is None:
                continue
            if approval.state == "rejected":
                return _rejected(approval)
            if self._is_final(approval):
                return approval
            if approval.is_open and approval.state == "pending":
                return self._hold(approval)
            if approval.is_open and (used := self._approvals.use(approval, self._claim_key)):
                return used

    def _pause(self, pause: Pause, approval: Approval) -> Operation[None]:
        try:
            yield from pause(Question(approval, self._call, self._session, self._editable))
        except Exception:  # The run stops here, so the call gets no outcome of its own.
            if approval.state == "pending":
                recording.current.note(self._call, Held(approval.id), approval.tier, ran=False)
            raise

    def _is_final(self, approval: Approval) -> bool:
        return approval.state == "rejected" or (
            approval.state == "used" and approval.used_by == self._claim_key
        )

    def _earlier(self, verdict: Verdict, pause: Pause | None) -> Approval | Denied | None:
        session, call = self._session, self._call
        if not self._approvals.was_ever_asked(session.id, call):
            return None
        if (call.id or pause) and (own := self._approvals.of_call(session.id, call)):
            return own
        twin = self._approvals.of_twin(session.id, call)
        turn = session.turn
        if not (twin and twin.state == "approved"):
            if refusal := self._approvals.refusal(session.id, turn, call):
                return _rejected(refusal)
            # A conversation that now justifies the call outweighs a question left over from another turn.
            if twin is None or (verdict.action is Action.ALLOW and turn and turn != twin.turn):
                return None
        self._approvals.bind(twin, session.id, turn, call)
        return twin

    def _ask_approver(self, approval: Approval, verdict: Verdict) -> Operation[Denied | None]:
        approver = self._session.supervisor.approver
        assert approver is not None
        try:
            reply = yield Invoke(
                approver, deepcopy(self._call), Verdict(Action.ASK, verdict.tier, tuple(approval.reasons))
            )
            if not isinstance(reply, bool | Decision):
                raise TypeError(f"an approver returns True, False or a Decision, not {type(reply).__name__}")
        except Exception as error:
            logger.error("The approver failed, so %s was refused.\n%s", self._call.name, redacted_traceback())
            self._approvals.withdraw(approval.id)
            return Denied(f"It needs approval, and the approver failed with {type(error).__name__}.")
        answer(self._session, approval.id, Decision(reply) if isinstance(reply, bool) else reply)
        return None

    def _hold(self, approval: Approval) -> Held:
        self._approvals.await_twin(approval, self._call)
        logger.warning(
            "Held %s (%s), as nobody can be asked. %s", self._call.name, approval.tier, self._fixes(approval)
        )
        return Held(approval.id, tuple(approval.reasons))

    def _fixes(self, approval: Approval) -> str:
        name = self._call.provider_name or self._call.name
        fixes = (
            f"Set Supervisor(approver=...) or rules=[Rule('allow', {name!r})] "
            "(for a destination, the rule must name its argument), "
            "let the agent pause (a LangGraph checkpointer and a handler that is bound with with_config, "
            "or supervise(pause=True)), "
            f"or run `claw approvals approve {approval.id}`."
        )
        if approval.tier is Tier.WRITE and self._call.origin is None:
            fixes += f" If it only reads, set tiers={{{name!r}: 'read-only'}}."
        return fixes if approval.user_id else f"{fixes} {NO_USER}"


def _rejected(approval: Approval) -> Denied:
    if approval.state != "rejected":
        return Denied("A person already changed this call's arguments, and it ran with theirs.")
    return Denied(f"A person rejected this call{f': {approval.message}' if approval.message else '.'}")
