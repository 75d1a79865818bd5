"""The guard round a tool. It reviews a call in `needs_approval`, and finishes it in `on_invoke_tool`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, cast

from agents import FunctionTool, RunContextWrapper
from agents.tool_context import ToolContext

from claw_core import ClawError, Failed, Outcome
from claw_core.adapter import Operation, Permit, arun_operation, in_thread, up_to_start
from claw_openai_agents import _compat
from claw_openai_agents.messages import arguments_in
from claw_openai_agents.own_tools import OwnTool
from claw_openai_agents.pause import Interruption, StatePause
from claw_openai_agents.runs import RunError, SupervisedRun, note_sub_agent, outer_call, required_run
from claw_openai_agents.tool import HostedCall

#: Holds arguments that are no JSON object. The SDK would pause the run on them, without asking the guard.
UNREADABLE_KEY = "claw_unreadable_arguments"
#: On a guarded copy, it holds the application's tool and the restrictions that were last taken from it.
_ORIGINAL_KEY = "claw_original"
_RESTRICTIONS = ("is_enabled", "needs_approval", "tool_input_guardrails", "tool_output_guardrails")


def guarded(tool: FunctionTool) -> FunctionTool:
    """A copy of the tool that asks the run's supervisor. The application may use the original elsewhere."""
    original = _follow_original(tool)
    inner, guard = unguarded(tool), tool.on_invoke_tool
    if isinstance(guard, Guard) and inner is guard.tool:
        return tool
    outer = copy(inner)
    outer.on_invoke_tool = guard = Guard(inner)
    outer.needs_approval = guard.needs_approval
    _note_original(outer, original)
    return outer


def _follow_original(tool: FunctionTool) -> FunctionTool:
    """The application still has its own tool, and may switch it off or restrict it after `supervise`."""
    if not (isinstance(tool.on_invoke_tool, Guard) and hasattr(tool, _ORIGINAL_KEY)):
        return tool
    original, taken = cast(tuple[FunctionTool, dict[str, Any]], getattr(tool, _ORIGINAL_KEY))
    for name in _RESTRICTIONS:
        if getattr(original, name) is not taken[name]:
            setattr(tool, name, getattr(original, name))
            _note_original(tool, original)
    return original


def _note_original(outer: FunctionTool, original: FunctionTool) -> None:
    setattr(outer, _ORIGINAL_KEY, (original, {name: getattr(original, name) for name in _RESTRICTIONS}))


def unguarded(tool: FunctionTool) -> FunctionTool:
    """The tool behind a guard, with whatever the application has set on the guarded copy since."""
    guard = tool.on_invoke_tool
    if not isinstance(guard, Guard):
        return copy(tool)
    asks = guard.tool.needs_approval if tool.needs_approval == guard.needs_approval else tool.needs_approval
    if asks is guard.tool.needs_approval and tool.tool_input_guardrails is guard.tool.tool_input_guardrails:
        return guard.tool
    inner = copy(tool)
    inner.on_invoke_tool, inner.needs_approval = guard.tool.on_invoke_tool, asks
    return inner


class Guard:
    def __init__(self, tool: FunctionTool) -> None:
        self.tool = tool
        invoker = tool.on_invoke_tool
        self._target = invoker if isinstance(invoker, HostedCall) else OwnTool(tool)

    async def needs_approval(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        run = required_run()
        if call_id not in run.call_ids:
            # The model is a name in a sub-agent's own config, so claw has not seen what it was sent.
            await in_thread(run.note_hidden_past)
        app_asks = await _compat.needs_own_approval(self.tool, context, json.dumps(arguments), call_id)
        return not await self.review(context, arguments, call_id, app_asks=app_asks) or app_asks

    async def review(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str, *, app_asks: bool
    ) -> bool:
        """Gives False if the call pauses the run. `app_asks` says that it waits for the application's approval."""
        run, outer = required_run(), outer_call.get()
        note_sub_agent()
        step = await in_thread(run.step)
        # An application that asks for approvals itself is ready for interruptions.
        is_resumable = run.pause or app_asks or call_id in run.saved.paused
        may_pause = is_resumable and (outer is None or outer.may_pause) and not run.turn.is_for_peer
        # Only sending a call shows that it lacks consent, and the run could not pause after this review.
        sends_now = may_pause and not app_asks and self._may_pause_for_consent()
        pause = StatePause(run.saved.approval_id(call_id), may_pause=may_pause, asks_first=not sends_now)
        try:
            with _as_run_errors():
                rest = await arun_operation(up_to_start(self._call(run, context, arguments, call_id, pause)))
        except Interruption as interruption:
            run.saved.paused[call_id] = {"approval_id": interruption.approval_id, "step": step}
            run.save()
            return False
        pause.may_pause = False
        run.reviewed[step, call_id] = rest
        return True

    def _may_pause_for_consent(self) -> bool:
        """A tool's input guardrails run after the review, and must be able to stop the call."""
        is_hosted = isinstance(self._target, HostedCall) and self._target.pauses_for_consent
        return is_hosted and not self.tool.tool_input_guardrails

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        run, call_id = required_run(), context.tool_call_id
        rest = run.reviewed.pop((await in_thread(run.step), call_id), None)
        if rest is None:  # `always_approve` skips the review, and the SDK cannot pause from here.
            pause = StatePause(run.saved.approval_id(call_id), may_pause=False, asks_first=False)
            rest = self._call(run, context, arguments_in(arguments), call_id, pause)
        with _as_run_errors():
            result = await arun_operation(rest)
        if isinstance(self._target, OwnTool):
            return await self._target.finish(run, context, result)
        assert not isinstance(result, Permit)  # One of claw's tools makes its call itself.
        return await in_thread(self._target.output, context, result)

    def _call(
        self,
        run: SupervisedRun,
        context: RunContextWrapper[Any],
        arguments: dict[str, Any] | None,
        call_id: str,
        pause: StatePause,
    ) -> Operation[Permit | Outcome]:
        if arguments is None or UNREADABLE_KEY in arguments:
            return Failed(
                "Nothing was run, because the arguments are not a JSON object. Call again with one."
            )
        calling = replace(run.run_for(context, self.tool.name), pause=pause)
        if isinstance(self._target, HostedCall):
            return (yield from self._target.tool.operation(calling, arguments, call_id))
        return (yield from self._target.authorization(run.turn, calling, arguments, call_id))


@contextmanager
def _as_run_errors() -> Iterator[None]:
    try:
        yield
    except ClawError as error:
        raise RunError(str(error)) from error
