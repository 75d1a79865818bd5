"""Asking through a LangGraph interrupt, in the per_call shape of HumanInTheLoopMiddleware."""

import logging
import threading
from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import Discriminator, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from claw_core import Decision, Tier, ToolCall
from claw_core.adapter import EarlierPause, Pause, PauseRecords, Question, digest
from claw_langchain._compat import expect_handler_to_raise
from claw_langchain.graph import Task

logger = logging.getLogger("claw")

_NOT_BOUND = (
    "The run was not paused, because its SupervisionHandler was passed to one call and could be missing on resume. "
    "Bind it: agent.with_config(callbacks=[SupervisionHandler()])."
)


class Approve(TypedDict):
    type: Literal["approve"]
    tool_call_id: NotRequired[str]


class Reject(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str]
    tool_call_id: NotRequired[str]


class EditedAction(TypedDict):
    name: str
    args: dict[str, Any]


class Edit(TypedDict):
    type: Literal["edit"]
    edited_action: EditedAction
    tool_call_id: NotRequired[str]


_ANSWER: Any = Annotated[Approve | Reject | Edit, Discriminator("type")]
_ANSWER_WITHOUT_EDIT: Any = Annotated[Approve | Reject, Discriminator("type")]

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
        return EarlierPause(asked["approval_id"], _rejection_among(_decisions(own, asked["request"])))

    def _was_rejected_elsewhere(self, call: ToolCall, answers: list[Any]) -> bool:
        """A worker with another store may have paused on the call. The checkpoint shows what it asked."""
        request = _request_for(call)
        if not _rejection_among(_decisions(answers[-1:], request)):
            return False
        return any(
            isinstance(value, dict) and request.items() <= value.items() for value in self._task.paused_on
        )

    def _without_record(self, call: ToolCall, answers: list[Any]) -> EarlierPause | None:
        decisions = _decisions(answers, _request_for(call))
        rejection = _rejection_among(decisions)
        if rejection and self._task.is_models_call:
            self._has_stray_rejection = True
            return EarlierPause(decision=rejection)
        is_this_calls_yes = self._task.is_one_call and all(
            decision.approved and decision.arguments in (None, call.arguments) for decision in decisions
        )
        return EarlierPause() if decisions and not is_this_calls_yes else None

    def _interrupt(self, question: Question) -> None:
        def is_waiting() -> bool:
            approval = question.records.approval(question.approval.id)
            return approval is not None and approval.state == "pending" and approval.is_open

        # A call that is alone takes its answer even when it needs none, or a later interrupt would get it.
        shown = question.records.notes(self._task.name).values()
        is_alone = bool(shown) and all(_was_about(asked, question.call) for asked in shown)
        must_take = is_alone or self._has_stray_rejection
        while must_take or is_waiting():
            must_take = False
            try:
                interrupt(None, response_schema=_ANSWER if question.is_editable else _ANSWER_WITHOUT_EDIT)
            except GraphInterrupt as signal:
                if is_waiting() and not self._may_pause:
                    logger.warning(_NOT_BOUND)
                    return
                if is_waiting():
                    expect_handler_to_raise()
                    raise ApprovalNeeded([replace(signal.args[0][0], value=self._show(question))]) from None
            self._deliver_answers(question.records)

    def _show(self, question: Question) -> dict[str, Any]:
        """The request for the task's next interrupt. The first call to reach it has it."""
        call, records, topic = question.call, question.records, self._task.name
        # Without the arguments and reasons, which may hold a secret. The approval has them while it needs them.
        shown: dict[str, Any] = {
            "approval_id": question.approval.id,
            "request": _request_for(call),
            "arguments_key": digest(dict(call.arguments)),
        }
        slot = str(len(self._task.answers))
        if not records.keep_note(topic, slot, shown):
            first = records.notes(topic)[slot]
            other = records.approval(first["approval_id"])
            if other and other.id != question.approval.id and other.state == "pending":
                return {**first["request"], "args": other.arguments, "description": " ".join(other.reasons)}
            records.keep_note(topic, slot, shown, replace=True)
        reasons = " ".join(question.approval.reasons)
        return {**shown["request"], "args": dict(call.arguments), "description": reasons}

    def _deliver_answers(self, records: PauseRecords) -> None:
        shown = records.notes(self._task.name)
        for slot, given in enumerate(self._task.answers):
            asked = shown.get(str(slot))
            if asked and (decision := _decision(given, asked["request"])):
                records.answer(asked["approval_id"], decision)


def _request_for(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_approval", "tool_call_id": call.id, "name": call.name}


def _decisions(answers: list[Any], request: dict[str, Any]) -> list[Decision]:
    return [decision for given in answers if (decision := _decision(given, request))]


def _rejection_among(decisions: list[Decision]) -> Decision | None:
    return next((decision for decision in decisions if not decision.approved), None)


def _was_about(asked: dict[str, Any], call: ToolCall) -> bool:
    """Whether an interrupt showed this call, whichever user it was made for."""
    is_named = (asked["request"]["tool_call_id"], asked["request"]["name"]) == (call.id, call.name)
    return is_named and asked.get("arguments_key") in (None, digest(dict(call.arguments)))


def _decision(given: Any, request: dict[str, Any]) -> Decision | None:
    """None if the answer is not one to this request, which is then shown again."""
    try:
        reply = TypeAdapter(_ANSWER).validate_python(given)
    except ValidationError:
        return None
    if reply.get("tool_call_id", request["tool_call_id"]) != request["tool_call_id"]:
        return None
    if reply["type"] != "edit":
        return Decision(reply["type"] == "approve", reply.get("message", ""))
    if reply["edited_action"]["name"] != request["name"]:
        return Decision.reject(f"they want {reply['edited_action']['name']} to be called in its place.")
    return Decision.edit(reply["edited_action"]["args"])
