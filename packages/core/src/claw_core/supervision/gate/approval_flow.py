"""Finding or getting the approval of a call that asks."""

import logging
from dataclasses import replace

from claw_core.outcome import Denied, Held
from claw_core.sans_io import Operation, Twins
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approvals import NO_USER
from claw_core.supervision.gate.approvers import ask_approver, must_take_turns, one_at_a_time
from claw_core.supervision.gate.asking import new_approval
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.gate.modification import Modify, changes_key
from claw_core.supervision.gate.pause import EarlierPause, Pause, PauseRecords, Question
from claw_core.supervision.verdict import Action, Decision, Verdict
from claw_core.tool import Tier, ToolCall, identifying_arguments

logger = logging.getLogger("claw")

_WAITS = ("The same call was made before, and nobody has answered yet.",)


class ApprovalFlow:
    """Takes one call from a verdict to an answer: an approval that it spends, a rejection, or a hold."""

    def __init__(
        self, gate: Gate, call: ToolCall, claim_key: str, *, is_editable: bool, modify: Modify | None = None
    ) -> None:
        self._gate = gate
        self._log = gate.log
        self._approvals = gate.guardrails.approvals
        self._call = call
        self._claim_key = claim_key
        self._is_editable = is_editable
        self._modify = modify

    @property
    def call(self) -> ToolCall:
        """The call that the answer is for. Its modifiers' values may be those of an earlier run."""
        return self._call

    def permission(self, verdict: Verdict, pause: Pause | None) -> Operation[Approval | Held | Denied | None]:
        """The approval that this call has now spent, or why it may not run. None if it needs none."""
        earlier = pause.earlier(self._call, PauseRecords(self._gate)) if pause else None
        if earlier and (shown := self._approvals.get(earlier.approval_id)) and shown.consent_toolkit:
            if earlier.decision and not earlier.decision.approved:
                return rejected(shown)
            earlier = None  # It was paused after it had passed here, and is judged afresh.
        if earlier:  # A run that resumes under another mode still keeps to the answer.
            verdict = self._carry_over(earlier, verdict)
        elif not self._gate.enforces:
            return None
        if earlier or verdict.tier > Tier.READ_ONLY or verdict.action is Action.ASK:
            for other in self._approvals.of_other_users(self._log.id, self._call):
                if other.state == "rejected":
                    return rejected(other)
                if other.state == "used":
                    verdict = self._ask_again(other, verdict)
        answering = self.approval(verdict, pause)
        if verdict.action is Action.ASK and must_take_turns(self._gate, self._call):
            answering = one_at_a_time(self._gate, self._call, answering)
        return (yield from answering)

    def approval(self, verdict: Verdict, pause: Pause | None) -> Operation[Approval | Held | Denied | None]:
        """The same, in every mode."""
        approval, guardrails = self._find(verdict, pause), self._gate.guardrails
        has_approver = guardrails.approver or guardrails.group_approver
        if isinstance(approval, Denied) or (approval is None and verdict.action is Action.ALLOW):
            return approval
        # A grant that was given since has answered it. A paused run may be bringing an answer of its own.
        is_granted = verdict._is_granted and verdict.action is Action.ALLOW
        if is_granted and approval and approval.state == "pending" and approval.waits == "held":
            if self._approvals.withdraw_if_pending(approval):
                return None
            approval = self._approvals.get(approval.id)
        if approval and self._showed_other_arguments(approval):
            yield from self._take_shown_arguments()
        if approval and self._showed_other_arguments(approval):
            self._approvals.withdraw(approval.id)
            approval = replace(approval, state="withdrawn")
        while True:
            if approval is None or not (approval.is_open or self._is_final(approval)):
                reasons = verdict.reasons if approval is None else tuple(approval.reasons)
                verdict = replace(verdict, action=Action.ASK, reasons=verdict.reasons or reasons)
                approval = self._open(verdict)
            if has_approver and approval.state == "pending":
                if failure := (yield from ask_approver(self._gate, self._call, approval, self._modify)):
                    return failure
            elif pause:
                yield from self.put_to(pause, approval)
            approval = self._approvals.get(approval.id)
            if approval is None:
                continue
            if approval.state == "rejected":
                return rejected(approval)
            if self._is_final(approval):
                return approval
            if approval.is_open and approval.state == "pending":
                return self._hold(approval, verdict)
            if approval.is_open and (used := self._approvals.use(approval, self._claim_key)):
                return used

    def _carry_over(self, earlier: EarlierPause, verdict: Verdict) -> Verdict:
        """Make a pause count that this store does not have, or has as another user's. A rejection is final."""
        shown = self._approvals.get(earlier.approval_id)
        own = self._approvals.of_call(self._log.id, self._call)
        rejection = earlier.decision if earlier.decision and not earlier.decision.approved else None
        if shown and shown.state == "rejected":
            rejection = Decision(False, shown.message, by=shown.answered_by)
        asking = replace(verdict, action=Action.ASK, reasons=verdict.reasons or (earlier.reason,))
        if rejection and not (own and own.state in ("rejected", "used")):
            if not (own and own.is_open):
                own = self._open(asking)
            for approval in filter(None, (own, shown)):
                self._approvals.answer(approval.id, rejection)
        return verdict if own else asking

    def _ask_again(self, spent: Approval, verdict: Verdict) -> Verdict:
        """The call has run as another user, and an answer from before that did not mean a second run."""
        own = self._approvals.of_call(self._log.id, self._call)
        if own and own.created <= spent.answered:
            self._approvals.withdraw(own.id)
        reason = "This very call has run already, when its run was resumed as another user."
        return Verdict(Action.ASK, verdict.tier, (reason, *verdict.reasons))

    def _open(self, verdict: Verdict) -> Approval:
        approval = new_approval(self._gate, self._call, verdict, is_editable=self._is_editable)
        return self._approvals.open(approval, self._call)

    def _find(self, verdict: Verdict, pause: Pause | None) -> Approval | Denied | None:
        """The approval of this very call, or one that waits for the same call to be made again."""
        session_id, call = self._log.id, self._call
        if not self._approvals.was_ever_asked(session_id, call):
            return None
        if (call.id or pause) and (own := self._approvals.of_call(session_id, call)):
            return own
        awaited, turn = self._approvals.awaiting(session_id, call), self._log.turn
        if not (awaited and awaited.state == "approved"):
            if refusal := self._approvals.refusal(session_id, turn, call):
                return rejected(refusal)
            # A conversation that now justifies the call outweighs a question left over from another turn.
            if awaited is None or (verdict.action is Action.ALLOW and turn and turn != awaited.turn):
                return None
        self._approvals.bind(awaited, session_id, turn, call)
        return awaited

    def _showed_other_arguments(self, approval: Approval) -> bool:
        """As when a fixed value has changed since. A rejection stands, and an edit says itself what to send."""
        if approval.state == "rejected" or approval.edited_arguments is not None:
            return False
        return approval._changes_key != changes_key(self._call)

    def _take_shown_arguments(self) -> Operation[None]:
        """A parallel call or another worker may have asked since this call's modifiers ran."""
        if self._modify:
            proposed = replace(self._call, arguments=identifying_arguments(self._call), proposed=None)
            shown = self._approvals.arguments_shown(self._log.id, proposed)
            modified = shown and (yield from self._modify(proposed, shown))
            if isinstance(modified, ToolCall):
                self._call = modified

    def _is_final(self, approval: Approval) -> bool:
        is_spent_here = approval.state == "used" and approval.used_by == self._claim_key
        return approval.state == "rejected" or is_spent_here

    def put_to(self, pause: Pause, approval: Approval) -> Operation[None]:
        """Record the answer that the run brings, if any. It may raise the framework's signal for a pause."""
        question = Question(approval, self._call, self._is_editable, PauseRecords(self._gate))
        if approval.state != "pending":
            pause.skip(question)
            return
        try:
            decision = yield Twins(pause.ask, pause.aask, question)
        except Exception:  # The run stops here, so the call gets no outcome of its own.
            self._approvals.note_pause(self._log.id, self._call.step, approval)
            self._approvals.note_waiting(approval.id, "paused")
            self._gate.on_outcome(self._call, Held(approval.id), approval.tier, ran=False)
            raise
        if decision:
            self._approvals.answer(approval.id, decision)

    def _hold(self, approval: Approval, verdict: Verdict) -> Held:
        self._approvals.await_repeat(approval, self._call)
        self._approvals.note_waiting(approval.id, "held")
        fixes = self._fixes(approval)
        logger.warning("Held %s (%s), as nobody can be asked. %s", self._call.name, approval.tier, fixes)
        # The approval's own reasons quote titles from results, which the model must not take for claw's words.
        return Held(approval.id, verdict.reasons or _WAITS)

    def _fixes(self, approval: Approval) -> str:
        name = self._call.provider_name or self._call.name
        approving = f"`claw approvals approve {approval.id}`"
        if self._log.store.location is None:  # The command cannot reach a store in this process's memory.
            approving = f"supervisor.approve({approval.id!r})"
        fixes = (
            f"To let it run, use {approving}. To be asked about such calls, set "
            "Supervisor(approver=...), or let the agent pause (in LangChain with a checkpointer and a handler that "
            "is bound with with_config, in LlamaIndex and the OpenAI Agents SDK with supervise(pause=True), and in "
            "Pydantic AI with ClawCapability(pause=True)). To let those with known arguments run unasked, add "
            f"Rule('allow', {name!r}, {{ARGUMENT: PATTERN}})."
        )
        if approval.tier is Tier.WRITE and self._call.origin is None:
            fixes += f" If it only reads, set tiers={{{name!r}: 'read-only'}}."
        return fixes if approval.user_id else f"{fixes} {NO_USER}"


def rejected(approval: Approval) -> Denied:
    """What the model is told of a call that a person's answer has barred."""
    if approval.consent_toolkit:
        sentence = f"The user did not connect {approval.consent_toolkit}"
    elif approval.state == "rejected":
        sentence = "A person rejected this call"
    else:
        return Denied("A person already changed this call's arguments, and it ran with theirs.")
    return Denied(f"{sentence}: {approval.message}" if approval.message else f"{sentence}.")
