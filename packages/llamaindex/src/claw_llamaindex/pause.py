"""Asking through the workflow's events."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.events import HumanResponseEvent, InputRequiredEvent

from claw_core import Decision, Supervisor
from claw_core.adapter import (
    EarlierPause,
    LruCache,
    Pause,
    PausedRun,
    PauseRecords,
    Question,
    in_thread,
    note_paused,
)
from claw_llamaindex._compat import (
    StepSuperseded,
    commit_deletions,
    delete_waiter,
    has_listener,
    run_id_of,
    waiters,
)

_ASKED_KEY = "claw_approval"
WAITING_KEY = "claw_awaits_approval"
_WAKE_KEY = "claw_answered_in_store"
_WAITER_ID = re.compile(r"(ap_[0-9a-f]+):")
_YES = ("yes", "y", "approve", "true")
_NO = ("no", "n", "reject", "false", "none", "")
_WAIT_FOR_LISTENER = 2.0
_WAIT_FOR_ANSWER = 0.1
_MOST_PAUSES_KNOWN = 10_000

#: The pauses from which one start of their step has gone on, by run.
_ended_pauses: LruCache[tuple[object, str], None] = LruCache(_MOST_PAUSES_KNOWN)


class ApprovalRequiredEvent(InputRequiredEvent):
    """A call waits for a person. Send one of the three answers with `handler.ctx.send_event`.

    Attributes:
        prefix: The whole question, for a terminal.
        approval_id: The id of the call's approval.
        session_id: Names the conversation, as in a notice. Keep the run under it, to `resume` it later.
        tool_call_id: The model's id for the call.
        name: The tool's name.
        args: The call's arguments.
        description: Why the call asks.
    """

    prefix: str
    approval_id: str
    session_id: str = ""
    tool_call_id: str | None
    name: str
    args: dict[str, Any]
    description: str

    def approve(self) -> HumanResponseEvent:
        """Give the answer that lets the call run."""
        return self._answer(response="yes")

    def reject(self, message: str = "") -> HumanResponseEvent:
        """Give the answer that stops the call.

        Args:
            message: What the model is told of the reason.
        """
        return self._answer(response="no", message=message)

    def edit(self, arguments: Mapping[str, Any]) -> HumanResponseEvent:
        """Give the answer that lets the call run with other arguments.

        Args:
            arguments: All the arguments, in place of the model's.
        """
        return self._answer(response="yes", args=dict(arguments))

    def _answer(self, **fields: Any) -> HumanResponseEvent:
        return HumanResponseEvent(**fields | {"approval_id": self.approval_id})


#: Gives arguments with which an own tool cannot run, and which hold the model's under `WAITING_KEY`.
Disarm = Callable[[dict[str, Any]], dict[str, Any]]


def was_paused(call: ToolCall) -> bool:
    return _ASKED_KEY in call


def approvals_among(waiter_ids: Iterable[str]) -> list[str]:
    """The approvals on which a run waits. Its tools may have waits of their own."""
    return sorted({found[1] for waiter_id in waiter_ids if (found := _WAITER_ID.match(waiter_id))})


def wake_event(approval_id: str) -> HumanResponseEvent:
    """Ends a pause without answering it, so that the call goes by what the store has."""
    fields: dict[str, Any] = {"approval_id": approval_id, _WAKE_KEY: True}
    return HumanResponseEvent(**fields)


class EventPause(Pause):
    """A pause ends the step. The answer starts it again from the top, and so does restoring a saved Context."""

    def __init__(
        self, context: Context, call: ToolCall, seconds: float | None, disarm: Disarm | None
    ) -> None:
        """With no `seconds`, it only finishes a pause that has begun."""
        self._context = context
        self._call = call
        self._seconds = seconds
        self._disarm = disarm

    def earlier(self, call: object, records: PauseRecords) -> EarlierPause | None:
        if not was_paused(self._call):
            return None
        return EarlierPause(self._call[_ASKED_KEY], self._decision())

    def _decision(self) -> Decision | None:
        """The answer with which this start of the step was woken."""
        reply = waiters().get(self._waiter_id)
        # A restored Context forgets its requirements for a moment, and hands any answer to any call.
        if isinstance(reply, HumanResponseEvent) and reply.get("approval_id") == self._call[_ASKED_KEY]:
            return None if reply.get(_WAKE_KEY) else _decision(reply)
        return None

    def rearm(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's own arguments, now that a guard has the call again."""
        if was_paused(self._call) and WAITING_KEY in arguments:
            self._call.tool_kwargs = arguments = arguments[WAITING_KEY]
        return arguments

    async def aask(self, question: Question) -> None:
        is_new = self._call.get(_ASKED_KEY) != question.approval.id
        if not (is_new and self._seconds is not None and await self._has_listener()):
            return
        await in_thread(note_paused, question)
        reasons, arguments = " ".join(question.approval.reasons), dict(question.call.arguments)
        if was_paused(self._call):
            # Only a step with a result deletes its earlier waiter, which would otherwise start it once more.
            commit_deletions()
        self._call[_ASKED_KEY] = question.approval.id  # The call's event is saved with the Context.
        _ended_pauses.pop(self._pause_key, None)
        if self._disarm:  # The Context may be restored into an agent that has no guards.
            self._call.tool_kwargs = self._disarm(arguments)
        await self._wait(
            ApprovalRequiredEvent(
                prefix=f"{reasons} Run it with {arguments!r}? ",
                approval_id=question.approval.id,
                session_id=question.approval.session_id,
                tool_call_id=question.call.id,
                name=question.call.name,
                args=arguments,
                description=reasons,
            )
        )

    async def take_answer(self, supervisor: Supervisor) -> None:
        """Before anything else. A restore starts the step, the answer starts it again, and only one may go on."""
        if not was_paused(self._call):
            return
        approval_id, pause_key = self._call[_ASKED_KEY], self._pause_key
        if self._waiter_id not in waiters():
            raise StepSuperseded  # Another start has finished the call, or has paused it anew.
        approval, decision = await in_thread(supervisor.approvals.get, approval_id), self._decision()
        if approval and (decision or approval.state != "pending"):
            # First, so that the notice of this answer makes nobody restore a saved copy of the run.
            await in_thread(lambda: PausedRun(supervisor, [approval_id]).claim())
        if decision:
            await in_thread(supervisor.approvals.answer, approval_id, decision)
        elif approval is None or approval.state != "pending":
            # An answer may be on its way that the store lacks, or that takes an approval back. It must go first.
            await asyncio.sleep(_WAIT_FOR_ANSWER)
        elif approval.state == "pending" and pause_key not in _ended_pauses:
            with suppress(TimeoutError):
                await self._wait(None)
        if pause_key in _ended_pauses:
            raise StepSuperseded
        _ended_pauses[pause_key] = None
        delete_waiter(self._waiter_id)

    def let_start_again(self) -> None:
        """The tool itself is about to pause the step."""
        if was_paused(self._call):
            _ended_pauses.pop(self._pause_key, None)

    @property
    def _pause_key(self) -> tuple[object, str]:
        return run_id_of(self._context), self._waiter_id

    @property
    def _waiter_id(self) -> str:
        return f"{self._call[_ASKED_KEY]}:{self._call.tool_id}"

    async def _wait(self, request: ApprovalRequiredEvent | None) -> HumanResponseEvent:
        requirements = {"approval_id": self._call[_ASKED_KEY]}
        return await self._context.wait_for_event(
            HumanResponseEvent, request, self._waiter_id, requirements, self._seconds
        )

    async def _has_listener(self) -> bool:
        for _ in range(100):
            if has_listener(self._context):
                return True
            await asyncio.sleep(_WAIT_FOR_LISTENER / 100)
        return False


def _decision(reply: HumanResponseEvent) -> Decision:
    """Anything but a plain yes rejects."""
    response = str(reply.get("response")).strip()
    if response.lower() not in _YES:
        return Decision.reject(reply.get("message") or ("" if response.lower() in _NO else response))
    return Decision(True, arguments=reply.get("args"))
