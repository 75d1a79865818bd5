"""Asking through a LangGraph interrupt, in both shapes of HumanInTheLoopMiddleware: per_call and batched."""

import logging
import threading
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import ValidationError

from claw_core import Approval, Decision, Tier, ToolCall
from claw_core.adapter import EarlierPause, Pause, PauseRecords, Question, digest, note_paused, note_resumed
from claw_langchain._compat import as_invalid_resume, expect_handler_to_raise
from claw_langchain.answers import answer_schema, decision_for, listed_ids, shared_decision, unreadable
from claw_langchain.graph import Task

logger = logging.getLogger("claw")

_NOT_BOUND = (
    "The run was not paused, because its SupervisionHandler was passed to one call and could be missing on resume. "
    "Bind it: agent.with_config(callbacks=[SupervisionHandler()])."
)


_one_at_a_time = threading.Lock()


class ApprovalNeeded(GraphInterrupt):
    def __repr__(self) -> str:
        return "ApprovalNeeded()"  # LangChain logs a handler's exceptions, and the arguments may be private.


class InterruptPause(Pause):
    """LangGraph hands answers out in order of arrival, and the calls of one ToolNode arrive in any order.

    So the store records which call each of a task's interrupts showed, and an answer goes to that call.
    """

    def __init__(self, task: Task, *, may_pause: bool) -> None:
        self._task = task
        self._may_pause = may_pause
        self._has_stray_rejection = False

    def ask(self, question: Question) -> None:
        with _one_at_a_time:
            self._interrupt(question)
        if question.approval.state != "pending":
            note_resumed(question.records, question.approval.id)

    def skip(self, question: Question) -> None:
        self.ask(question)

    def earlier(self, call: ToolCall, records: PauseRecords) -> EarlierPause | None:
        if answered := self._answered(call, records):
            return answered
        # A thread that goes on without its handler would look as if it had read nothing.
        landmarks = [message.id for message in self._task.messages if message.id]
        if call.tier is not Tier.READ_ONLY and records.has_lost_supervision(landmarks):
            return EarlierPause(reason="The thread has gone on without its SupervisionHandler.")
        return None

    def _answered(self, call: ToolCall, records: PauseRecords) -> EarlierPause | None:
        answers = self._task.offered_answers
        if not answers:
            return None
        shown = records.notes(self._task.name)
        slot = max((int(slot) for slot, asked in shown.items() if _was_about(asked, call)), default=None)
        if slot is None:
            if self._was_rejected_elsewhere(call, answers):
                return self._without_record(call, answers[-1:])
            # The answers are to someone else's interrupts, unless this store cannot know of claw's own.
            return self._without_record(call, answers) if not shown and records.may_be_incomplete else None
        # A worker with another store may have asked about the call again, in a later slot.
        own = [answers[at] for at in range(slot, len(answers)) if at == slot or str(at) not in shown]
        asked = shown[str(slot)]
        # The first answer is to this approval. A later one is to the other store's, whose id is not known here.
        decisions = self._decisions(own[:1], asked["request"], asked["approval_id"])
        decisions += self._decisions(own[1:], asked["request"])
        if rejection := _rejection_among(decisions):
            note_resumed(records, asked["approval_id"])
        return EarlierPause(asked["approval_id"], rejection)

    def _decisions(
        self, answers: list[Any], request: dict[str, Any], approval_id: str | None = None
    ) -> list[Decision]:
        decisions = (decision_for(given, self._task.caller, request, approval_id) for given in answers)
        return list(filter(None, decisions))

    def _was_rejected_elsewhere(self, call: ToolCall, answers: list[Any]) -> bool:
        """A worker with another store may have paused on the call. The checkpoint shows what it asked."""
        request = _request_for(call)
        if not _rejection_among(self._decisions(answers[-1:], request)):
            return False
        return any(
            isinstance(value, dict) and request.items() <= value.items() for value in self._task.paused_on
        )

    def _without_record(self, call: ToolCall, answers: list[Any]) -> EarlierPause | None:
        decisions = self._decisions(answers, _request_for(call))
        rejection = _rejection_among(decisions)
        if rejection and self._task.is_models_call:
            self._has_stray_rejection = True
            return EarlierPause(decision=rejection)
        is_this_calls_yes = self._task.is_one_call and all(
            decision.approved and decision.arguments in (None, call.arguments) for decision in decisions
        )
        return EarlierPause() if decisions and not is_this_calls_yes else None

    def _interrupt(self, question: Question) -> None:
        self._take_shared_answer(question.approval.id, question)
        if not self._task.is_one_call and _is_waiting(question):
            self._take_siblings_answers(question)
        must_take = self._has_own_answer(question) or self._has_stray_rejection
        while must_take or _is_waiting(question):
            must_take = False
            try:
                interrupt(None, response_schema=answer_schema(is_editable=question.is_editable))
            except ValidationError as error:
                raise as_invalid_resume(unreadable(error, is_editable=question.is_editable), error) from None
            except GraphInterrupt as signal:
                if _is_waiting(question) and not self._may_pause:
                    logger.warning(_NOT_BOUND)
                    return
                if _is_waiting(question):
                    note_paused(question)
                    expect_handler_to_raise()
                    raise ApprovalNeeded([replace(signal.args[0][0], value=self._show(question))]) from None
            self._deliver_answers(question)

    def _has_own_answer(self, question: Question) -> bool:
        """A call that is alone takes its answer even when it needs none, or a later interrupt would get it."""
        records, topic = question.records, self._task.name
        shown = records.notes(topic)
        if not shown or not all(_was_about(asked, question.call) for asked in shown.values()):
            return False
        slot = str(len(self._task.offered_answers))
        if slot in shown and not _is_waiting(question):
            # It was answered elsewhere, so the answer that fills its slot will be for the tool's own interrupt.
            shown[slot] |= {"is_void": True, "is_skipped": True}
            records.keep_note(topic, slot, shown[slot], replace=True)
        return not all(asked.get("is_skipped") for asked in shown.values())

    def _take_shared_answer(self, approval_id: str, question: Question) -> None:
        """Only the answers that start this run count, since the caller who gave an earlier one is not known."""
        decision = shared_decision(self._task.answers_of_run, self._task.caller, approval_id)
        if decision and not (decision.approved and self._is_another_users(approval_id, question)):
            note_resumed(question.records, approval_id)
            question.records.answer(approval_id, decision)

    def _take_siblings_answers(self, question: Question) -> None:
        """When a call pauses, a sync ToolNode cancels those that have not started, and their answers would be lost."""
        for listed in map(question.records.approval, listed_ids(self._task.answers_of_run)):
            if listed and listed.state == "pending" and _step_of(listed) == _step_of(question.approval):
                self._take_shared_answer(listed.id, question)

    def _show(self, question: Question) -> dict[str, Any]:
        """The request for the task's next interrupt. The first call to reach it has it."""
        call, records, topic = question.call, question.records, self._task.name
        # Without the arguments and reasons, which may hold a secret. The approval has them while it needs them.
        shown: dict[str, Any] = {
            "approval_id": question.approval.id,
            "request": _request_for(call),
            "arguments_key": digest(dict(call.arguments)),
            "is_editable": question.is_editable,
        }
        slot = str(len(self._task.answers))
        if not records.keep_note(topic, slot, shown):
            first = records.notes(topic)[slot]
            other = records.approval(first["approval_id"])
            if other and other.id != question.approval.id and other.state == "pending":
                is_editable = question.is_editable and first.get("is_editable", False)
                others_call = ToolCall(name=first["request"]["name"], arguments=other.arguments)
                return _interrupt_value(first["request"], Question(other, others_call, is_editable, records))
            records.keep_note(topic, slot, shown, replace=True)
        return _interrupt_value(shown["request"], question)

    def _deliver_answers(self, question: Question) -> None:
        records = question.records
        shown = records.notes(self._task.name)
        for slot, given in enumerate(self._task.answers):
            asked = shown.get(str(slot))
            decision = asked and decision_for(
                given, self._task.caller, asked["request"], asked["approval_id"]
            )
            if not (asked and decision) or asked.get("is_void"):
                continue
            if decision.approved and self._is_another_users(asked["approval_id"], question):
                # The answer stays in the checkpoint, where the approval's own user would find it on resume.
                records.keep_note(self._task.name, str(slot), {**asked, "is_void": True}, replace=True)
            else:
                note_resumed(records, asked["approval_id"])
                records.answer(asked["approval_id"], decision)

    def _is_another_users(self, approval_id: str, question: Question) -> bool:
        """A server may let several users into one thread. None of them can approve a call for another."""
        caller = self._task.caller
        approval = question.records.approval(approval_id) if caller.is_signed_in else None
        return approval is not None and approval.user_id not in (caller.user_id, question.call.user_id)


def _step_of(approval: Approval) -> tuple[object, ...]:
    return approval.user_id, approval.session_id, approval.step


def _is_waiting(question: Question) -> bool:
    approval = question.records.approval(question.approval.id)
    return approval is not None and approval.state == "pending" and approval.is_open


def _interrupt_value(request: dict[str, Any], question: Question) -> dict[str, Any]:
    details = question.details
    description = " ".join([*question.approval.reasons, *(link["url"] for link in details["consent_links"])])
    action = {"name": request["name"], "args": details["args"], "description": description}
    decisions = ["approve", "edit", "reject"] if question.is_editable else ["approve", "reject"]
    return {
        **request,
        **details,
        **action,
        "action_requests": [action],
        "review_configs": [{"action_name": request["name"], "allowed_decisions": decisions}],
    }


def _request_for(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_approval", "tool_call_id": call.id, "name": call.name}


def _rejection_among(decisions: list[Decision]) -> Decision | None:
    return next((decision for decision in decisions if not decision.approved), None)


def _was_about(asked: dict[str, Any], call: ToolCall) -> bool:
    """Whether an interrupt showed this call, whichever user it was made for."""
    is_named = (asked["request"]["tool_call_id"], asked["request"]["name"]) == (call.id, call.name)
    return is_named and asked.get("arguments_key") in (None, digest(dict(call.arguments)))
