"""The gate that every call passes, claw's or the user's own: review, approval, claim."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.outcome import Denied, Done, Failed, Outcome, Unconfirmed
from claw_core.steps import Flow
from claw_core.supervision.approvals import Approval
from claw_core.supervision.asking import Asker, Pause
from claw_core.supervision.claims import Claim, Result
from claw_core.supervision.session import Session
from claw_core.supervision.verdict import Action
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
    tier: Tier
    proposed: ToolCall
    approval: Approval | None = None
    claim: Claim | None = None

    @property
    def note(self) -> str:
        if self.approval is None or self.approval.edited_arguments is None:
            return ""
        return (
            "A person changed the arguments of this call. It was made with "
            f"{json.dumps(self.approval.edited_arguments, ensure_ascii=False)} in place of yours. "
            "That was intended: do not make your original call."
        )

    def ran(self, result: Result) -> Result:
        """Keep the result for replays, and give it as the model should hear it."""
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

    def did_not_run(self) -> None:
        """Nothing was carried out, so an approval holds for the next try, under any call id."""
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
) -> Flow[Clearance | Outcome]:
    """Leave to run the call, or the outcome to give in its place."""
    call = call if call.user_id else replace(call, user_id=session.user_id)
    try:
        return (yield from _clear(session, call, pause, revise))
    except StoreError as error:
        logger.error("%s was refused. %s", call.name, error)
        return Denied(f"Supervision cannot work. {error}")


def _clear(
    session: Session, call: ToolCall, pause: Pause | None, revise: Revise | None
) -> Flow[Clearance | Outcome]:
    claim = Claim.on(session.supervisor.store, session.id, call)
    if call.id and (first := (yield from claim.first_result())):
        return first
    verdict = session.review(call)
    if verdict.action is Action.DENY:
        return Denied(" ".join(verdict.reasons))
    clearance = Clearance(session, call, verdict.tier, proposed=call)
    if session.supervisor.mode == "enforce":
        asker = Asker(session, call, claim.key, editable=revise is not None)
        permission = yield from asker.permission(verdict, pause)
        if not isinstance(permission, Approval | None):
            return permission
        clearance.approval = permission
        edited = permission.edited_arguments if permission else None
        if edited is not None and (refusal := _apply_edit(clearance, edited, revise)):
            return refusal
    if clearance.tier > Tier.READ_ONLY:
        claim.call = clearance.call
        if first := (yield from claim.take()):
            return first
        clearance.claim = claim
    return clearance


def _apply_edit(clearance: Clearance, edited: Mapping[str, Any], revise: Revise | None) -> Denied | None:
    if revise is None:
        return Denied("A person changed its arguments, which this framework cannot do for this tool.")
    arguments = revise(edited)
    if isinstance(arguments, Failed):
        return Denied(f"A person changed its arguments, and the new ones are wrong. {arguments.message}")
    clearance.call = replace(clearance.call, arguments=arguments)
    verdict = clearance.session.review(clearance.call)
    if verdict.action is Action.DENY:
        return Denied(
            f"A person changed its arguments, and the new ones are refused. {' '.join(verdict.reasons)}"
        )
    clearance.tier = max(clearance.tier, verdict.tier)
    return None
