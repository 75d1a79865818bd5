"""Asking through the workflow's events."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.events import HumanResponseEvent, InputRequiredEvent
from workflows.runtime.types.results import DeleteWaiter, StepWorkerStateContextVar

from claw_core import Decision
from claw_core.steps import Call, Flow
from claw_core.store import KEPT_FOR
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.asking import Question, answer

_ASKED_KEY = "claw_approval"
_YES = ("yes", "y", "approve", "true")
_NO = ("no", "n", "reject", "false", "none", "")
_WAIT_FOR_LISTENER = 2.0


class ApprovalRequiredEvent(InputRequiredEvent):
    """A call waits for a person. Send one of the three answers with `handler.ctx.send_event`."""

    prefix: str
    approval_id: str
    tool_call_id: str | None
    name: str
    args: dict[str, Any]
    description: str

    def approve(self) -> HumanResponseEvent:
        return self._answer(response="yes")

    def reject(self, message: str = "") -> HumanResponseEvent:
        return self._answer(response="no", message=message)

    def edit(self, arguments: Mapping[str, Any]) -> HumanResponseEvent:
        return self._answer(response="yes", args=dict(arguments))

    def _answer(self, **fields: Any) -> HumanResponseEvent:
        return HumanResponseEvent(**fields | {"approval_id": self.approval_id})


class Pauser:
    """A pause ends the step. The answer starts it again from the top, and so does restoring a saved Context."""

    def __init__(self, context: Context, call: ToolCall, seconds: float) -> None:
        self._context = context
        self._call = call
        self._seconds = seconds

    def __call__(self, question: Question) -> Flow[None]:
        if question.approval.state == "pending" and self._call.get(_ASKED_KEY) != question.approval.id:
            yield Call(self._ask, question)

    async def _ask(self, question: Question) -> None:
        if not await self._has_listener():
            return
        reasons, arguments = " ".join(question.approval.reasons), dict(question.call.arguments)
        self._call[_ASKED_KEY] = question.approval.id  # The call's event is saved with the Context.
        await self._wait(
            ApprovalRequiredEvent(
                prefix=f"{reasons} Run it with {arguments!r}? ",
                approval_id=question.approval.id,
                tool_call_id=question.call.id,
                name=question.call.name,
                args=arguments,
                description=reasons,
            )
        )

    async def take_answer(self, session: Session) -> None:
        """Before anything else: of two starts of one step, only the one that has the answer may finish."""
        approval_id, store = self._call.get(_ASKED_KEY), session.supervisor.store
        if approval_id is None:
            return
        approval = session.supervisor.approvals.get(approval_id)
        if (approval is None or approval.state != "pending") and not store.get(
            "answered-by-event", approval_id
        ):
            StepWorkerStateContextVar.get().returns.return_values.append(
                DeleteWaiter(waiter_id=self._waiter_id)
            )
            return
        with suppress(TimeoutError):
            reply = await self._wait(None)
            # A restored Context forgets its requirements for a moment, and hands any answer to any call.
            if reply.get("approval_id") == approval_id:
                store.put("answered-by-event", approval_id, True, KEPT_FOR)
                answer(session, approval_id, _decision(reply))

    @property
    def _waiter_id(self) -> str:
        return f"{self._call[_ASKED_KEY]}:{self._call.tool_id}"

    async def _wait(self, request: ApprovalRequiredEvent | None) -> HumanResponseEvent:
        requirements = {"approval_id": self._call[_ASKED_KEY]}
        return await self._context.wait_for_event(
            HumanResponseEvent, request, self._waiter_id, requirements, self._seconds
        )

    async def _has_listener(self) -> bool:
        # Only the in-process runtime shows this. With another, the timeout ends the wait.
        queues = getattr(getattr(self._context._face, "_internal_adapter", None), "_queues", None)
        if queues is None:
            return True
        for _ in range(100):
            if queues.stream_lock.locked():
                return True
            await asyncio.sleep(_WAIT_FOR_LISTENER / 100)
        return False


def _decision(reply: HumanResponseEvent) -> Decision:
    """Anything but a plain yes rejects."""
    response = str(reply.get("response")).strip()
    if response.lower() not in _YES:
        return Decision.reject(reply.get("message") or ("" if response.lower() in _NO else response))
    return Decision(True, arguments=reply.get("args"))
