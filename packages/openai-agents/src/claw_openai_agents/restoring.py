"""Bringing a resumed state and claw's store into agreement, since an answer may have been given to either."""

from typing import Any

from agents import FunctionTool, ItemHelpers, RunState, ToolApprovalItem

from claw_core import Decision
from claw_core.adapter import PausedRun, Turn, in_thread
from claw_openai_agents import _compat
from claw_openai_agents.guard import Guard
from claw_openai_agents.messages import arguments_in, without_stopped
from claw_openai_agents.runs import OuterCall, SupervisedRun, inside


async def restore(run: SupervisedRun, state: RunState[Any]) -> None:
    given, added = _compat.items_of(state)
    await in_thread(run.resume, without_stopped([*ItemHelpers.input_to_new_input_list(given), *added]))
    for item in state.get_interruptions():
        run.call_ids.add(call_id := item.call_id or "")
        paused = run.saved.paused.get(call_id)
        if paused is None:  # Only the application asks about it.
            continue
        is_approved, message = _compat.answer_in(state, item)
        if is_approved is False:
            await in_thread(run.turn.end_pause, paused["approval_id"], Decision(False, message))
            continue
        if is_approved:
            await in_thread(_approve, run.turn, paused["approval_id"])
        with inside(run, OuterCall(paused["step"], may_pause=True)):
            await _review_again(run, state, item, is_approved=bool(is_approved))


def _approve(turn: Turn, approval_id: str) -> None:
    """A yes in the state does not replace an answer that the store has, such as an edit."""
    approval = turn.supervisor.approvals.get(approval_id)
    is_own = approval and approval.session_id == turn.session_id and turn.user_id in (None, approval.user_id)
    if approval and is_own and approval.state == "pending":
        # The claim comes first, so that the notice of this answer makes nobody resume a saved copy.
        PausedRun(turn.supervisor, [approval_id]).claim()
        turn.supervisor.approvals.answer(approval_id, Decision(True))


async def _review_again(
    run: SupervisedRun, state: RunState[Any], item: ToolApprovalItem, *, is_approved: bool
) -> None:
    """The SDK does not ask `needs_approval` again: it goes by the state alone."""
    call_id, sent = str(item.call_id), item.arguments or ""
    for tool in await item.agent.get_all_tools(run.context):
        is_called = isinstance(tool, FunctionTool) and tool.qualified_name == item.qualified_name
        if not (is_called and isinstance(guard := getattr(tool, "on_invoke_tool", None), Guard)):
            continue
        app_asks = not is_approved and await _compat.needs_own_approval(
            guard.tool, run.context, sent, call_id
        )
        if not await guard.review(run.context, arguments_in(sent) or {}, call_id, app_asks=app_asks):
            _compat.take_back_approval(state, item)
        elif not (is_approved or app_asks):
            state.approve(item)  # The tool then runs, or tells the model why it may not.
