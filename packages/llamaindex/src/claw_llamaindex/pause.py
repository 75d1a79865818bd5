"""Asking through the workflow's events."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.events import HumanResponseEvent

from claw_core import Approval, ClawError, Decision, Supervisor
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
from claw_llamaindex.events import ApprovalRequiredEvent, decision_in, request_for, wake_event

logger = logging.getLogger("claw")

_ASKED_KEY = "claw_approval"
#: The run in which the call paused, until a start of its step has seen the pause's waiter.
_PAUSING_IN_KEY = "claw_pausing_in"
WAITING_KEY = "claw_awaits_approval"
_WAITER_ID = re.compile(r"(ap_[0-9a-f]+):")
_WAIT_FOR_LISTENER = 2.0
_WAIT_FOR_ANSWER = 0.1
_MOST_PAUSES_KNOWN = 10_000

#: The pauses from which one start of their step has gone on, by run.
_ended_pauses: LruCache[tuple[object, str], None] = LruCache(_MOST_PAUSES_KNOWN)


#: Gives arguments with which an own tool cannot run, and which hold the model's under `WAITING_KEY`.
Disarm = Callable[[dict[str, Any]], dict[str, Any]]


def was_paused(call: ToolCall) -> bool:
    return _ASKED_KEY in call


def approvals_among(waiter_ids: Iterable[str]) -> list[str]:
    """The approvals on which a run waits. Its tools may have waits of their own."""
    return sorted({found[1] for waiter_id in waiter_ids if (found := _WAITER_ID.match(waiter_id))})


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
        #: Whether the Context was saved after the call had asked, and before LlamaIndex had noted that it waits.
        self._was_saved_early = False

    def earlier(self, call: object, records: PauseRecords) -> EarlierPause | None:
        if not was_paused(self._call):
            return None
        return EarlierPause(self._call[_ASKED_KEY], self._decision())

    def _decision(self) -> Decision | None:
        reply = self._reply()
        return None if reply is None else decision_in(reply)

    def _reply(self) -> HumanResponseEvent | None:
        """The event with which this start of the step was woken."""
        reply = waiters().get(self._waiter_id)
        # A restored Context forgets its requirements for a moment, and hands any answer to any call.
        if isinstance(reply, HumanResponseEvent) and reply.get("approval_id") == self._call[_ASKED_KEY]:
            return reply
        return None

    def rearm(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's own arguments, now that a guard has the call again."""
        if was_paused(self._call) and WAITING_KEY in arguments:
            self._call.tool_kwargs = arguments = arguments[WAITING_KEY]
        return arguments

    async def aask(self, question: Question) -> None:
        is_new = self._was_saved_early or self._call.get(_ASKED_KEY) != question.approval.id
        if not (is_new and self._seconds is not None and await self._has_listener()):
            return
        await in_thread(note_paused, question)
        if was_paused(self._call):
            # Only a step with a result deletes its earlier waiter, which would otherwise start it once more.
            commit_deletions()
        self._call[_ASKED_KEY] = question.approval.id  # The call's event is saved with the Context.
        self._call[_PAUSING_IN_KEY] = str(run_id_of(self._context))
        _ended_pauses.pop(self._pause_key, None)
        if self._disarm:  # The Context may be restored into an agent that has no guards.
            self._call.tool_kwargs = self._disarm(dict(question.call.arguments))
        await self._wait(request_for(question))

    async def take_answer(self, supervisor: Supervisor | None) -> None:
        """Before anything else. A restore starts the step, the answer starts it again, and only one may go on.

        If both gave a result, LlamaIndex would take the second for that of the model's next call, or would hang.
        """
        if not was_paused(self._call):
            return
        pause_key = self._pause_key
        if self._waiter_id not in waiters():
            # An application that saves at one call's event can catch a parallel call in this state.
            self._was_saved_early = self._call.get(_PAUSING_IN_KEY) not in (
                None,
                str(run_id_of(self._context)),
            )
            if not self._was_saved_early:
                raise StepSuperseded  # Another start has finished the call, or has paused it anew.
        self._call[_PAUSING_IN_KEY] = None
        decision, is_pending = self._decision(), False
        try:
            is_pending = supervisor is not None and await self._record(supervisor, decision)
        except ClawError as error:  # The gate comes next, and refuses the call if the store is still away.
            logger.error("%s", error)
        if is_pending:
            if pause_key not in _ended_pauses and not self._was_saved_early:
                with suppress(TimeoutError):
                    await self._wait(None)
        elif decision is None:
            # An answer may be on its way that the store lacks, or that takes an approval back. It must go first.
            await asyncio.sleep(_WAIT_FOR_ANSWER)
        if pause_key in _ended_pauses:
            raise StepSuperseded
        _ended_pauses[pause_key] = None
        delete_waiter(self._waiter_id)

    async def _record(self, supervisor: Supervisor, decision: Decision | None) -> bool:
        """Tell the store that the run goes on, and with which answer. Gives True if the call still waits for one."""
        approval = await in_thread(supervisor.approvals.get, self._call[_ASKED_KEY])
        if approval is None:
            return False
        if decision is None and approval.state == "pending":
            return True
        await in_thread(_go_on_from, supervisor, approval.id, decision)
        if decision:
            for other_id in await self._others_answered(supervisor, approval, decision):
                await in_thread(_go_on_from, supervisor, other_id, decision)
                self._context.send_event(wake_event(other_id))
        return False

    async def _others_answered(
        self, supervisor: Supervisor, approval: Approval, decision: Decision
    ) -> list[str]:
        """The like calls that the answer lists, and that still wait. An edit is for one call."""
        reply = self._reply()
        listed = None if reply is None else reply.get("approval_ids")
        if not (listed and isinstance(listed, list) and decision.arguments is None):
            return []
        return [other.id for other in await in_thread(supervisor.like_calls, approval) if other.id in listed]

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


def _go_on_from(supervisor: Supervisor, approval_id: str, decision: Decision | None) -> None:
    # The claim comes first, so that the notice of this answer makes nobody restore a saved copy of the run.
    PausedRun(supervisor, [approval_id]).claim()
    if decision:
        supervisor.approvals.answer(approval_id, decision)
