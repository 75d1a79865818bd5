"""Asking through a LangGraph interrupt, in the per_call shape of HumanInTheLoopMiddleware."""

import threading
from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import Discriminator, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from claw_core import Decision
from claw_core.steps import Flow
from claw_core.store import KEPT_FOR
from claw_core.supervision.gate.asking import Question, answer, note_pause
from claw_langchain.graph import Task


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


class Interrupter:
    """LangGraph hands answers out in order of arrival, and the calls of one ToolNode arrive in any order.

    So the store records which call each of a task's interrupts showed, and an answer goes to that call.
    """

    def __init__(self, task: Task) -> None:
        self._task = task
        self._group = f"interrupts:{task.name}"

    def __call__(self, question: Question) -> Flow[None]:
        with _one_at_a_time:
            self._ask(question)
        yield from ()

    def _ask(self, question: Question) -> None:
        supervisor, approval_id = question.session.supervisor, question.approval.id

        def is_waiting() -> bool:
            approval = supervisor.approvals.get(approval_id)
            return approval is not None and approval.state == "pending" and approval.is_open

        # A call that is alone takes its answer even when it needs none, or a later interrupt would get it.
        must_take = {shown["approval_id"] for shown in supervisor.store.items(self._group).values()} == {
            approval_id
        }
        while must_take or is_waiting():
            must_take = False
            try:
                interrupt(None, response_schema=_ANSWER if question.editable else _ANSWER_WITHOUT_EDIT)
            except GraphInterrupt as signal:
                if is_waiting():
                    raise ApprovalNeeded([replace(signal.args[0][0], value=self._show(question))]) from None
            self._deliver_answers(question)

    def _show(self, question: Question) -> dict[str, Any]:
        """The request for the task's next interrupt. The first call to reach it has it."""
        call, store = question.call, question.session.supervisor.store
        request = {
            "type": "tool_approval",
            "tool_call_id": call.id,
            "name": call.name,
            "args": dict(call.arguments),
            "description": " ".join(question.approval.reasons),
        }
        slot = str(len(self._task.answers))
        # Without the arguments, which may hold a secret. The approval has them for as long as it needs them.
        shown = {"approval_id": question.approval.id, "request": {**request, "args": {}}}
        note_pause(question.session, call.step, question.approval)
        if store.add(self._group, slot, shown, KEPT_FOR):
            return request
        first = store.get(self._group, slot)
        if first["approval_id"] == question.approval.id:
            return {**first["request"], "args": request["args"]}
        approval = question.session.supervisor.approvals.get(first["approval_id"])
        return {**first["request"], "args": approval.arguments if approval else {}}

    def _deliver_answers(self, question: Question) -> None:
        shown = question.session.supervisor.store.items(self._group)
        for slot, given in enumerate(self._task.answers):
            if (asked := shown.get(str(slot))) and (decision := _decision(given, asked["request"])):
                answer(question.session, asked["approval_id"], decision)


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
