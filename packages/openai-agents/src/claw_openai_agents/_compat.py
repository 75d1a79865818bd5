"""All that claw needs of the SDK and that the SDK does not export. Check it before allowing a newer version."""

from collections.abc import Callable
from copy import copy
from typing import Any

from agents import Agent, FunctionTool, Handoff, Model, RunContextWrapper, RunState, ToolApprovalItem
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool import (
    get_function_tool_origin,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

#: What the SDK asks of a model besides its responses.
MODEL_METHODS = (
    "close",
    "get_default_model_settings",
    "get_live_input_mode",
    "get_retry_advice",
    "_cleanup_on_run_end",
    "_get_request_settings",
    "_supports_default_prompt_cache_key",
)
#: What the SDK answers to each handoff of a step but the first.
IGNORED_HANDOFF = "Multiple handoffs detected, ignoring this one."


def pass_on_model_methods(wrapper: Model, model: Model) -> None:
    vars(wrapper).update({name: getattr(model, name) for name in MODEL_METHODS if hasattr(model, name)})


def agent_behind(tool: FunctionTool) -> Agent[Any] | None:
    """The agent from which `as_tool` made the tool."""
    agent: Agent[Any] | None = tool._agent_instance
    return agent


def target_of(handoff: Agent[Any] | Handoff[Any, Any]) -> Any:
    """None for a hand-built handoff, which chooses its agent when it is called."""
    if isinstance(handoff, Handoff):
        return handoff._agent_ref() if handoff._agent_ref else None
    return handoff


def is_from_mcp(tool: FunctionTool) -> bool:
    origin = get_function_tool_origin(tool)
    return origin is not None and origin.type == "mcp"


def context_of(state: RunState[Any]) -> RunContextWrapper[Any]:
    return state._context or RunContextWrapper(None)


def items_of(state: RunState[Any]) -> tuple[Any, list[Any]]:
    """The paused run's input, and the items that it has added."""
    added = [item for item in state._generated_items if not isinstance(item, ToolApprovalItem)]
    return state._original_input, [item.to_input_item() for item in added]


def answer_in(state: RunState[Any], item: ToolApprovalItem) -> tuple[bool | None, str]:
    """What `approve` or `reject` has said of an interruption, with the rejection's message."""
    context, item = _owner_of(state, item)
    call = item.tool_name or "", item.call_id or ""
    message = context.get_rejection_message(*call, existing_pending=item)
    return context.get_approval_status(*call, existing_pending=item), message or ""


def take_back_approval(state: RunState[Any], item: ToolApprovalItem) -> None:
    """Make the call an open interruption again. The SDK has no other way to pause on it a second time."""
    for record in _owner_of(state, item)[0]._approvals.values():
        if item.call_id in record.approved:
            record.approved = [call_id for call_id in record.approved if call_id != item.call_id]
            record.default_decision = None  # `always_approve` would answer for it.


def _owner_of(
    state: RunState[Any], item: ToolApprovalItem
) -> tuple[RunContextWrapper[Any], ToolApprovalItem]:
    """A sub-agent's interruption belongs to the context of its own run."""
    while nested := state._find_nested_approval_state(item):
        state, item = nested
    return context_of(state), item


async def needs_own_approval(
    tool: FunctionTool, context: RunContextWrapper[Any], arguments: str, call_id: str
) -> bool:
    """What the SDK makes of the tool's own `needs_approval`."""
    evaluation = await evaluate_function_tool_approval(tool, context, arguments, call_id)
    return evaluation.outcome != "invoke"


def reporting_errors(tool: FunctionTool, report: Callable[[Exception], None]) -> FunctionTool:
    """A copy that reports an exception before it turns it into a message for the model, as the tool does."""

    async def handle(context: Any, error: Exception) -> str | None:
        report(error)
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )

    return set_function_tool_failure_error_function(copy(tool), handle)


def has_paused_sub_agent(context: ToolContext[Any]) -> bool:
    if context.tool_call is None:
        return False
    result = peek_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))
    return bool(result and result.interruptions)
