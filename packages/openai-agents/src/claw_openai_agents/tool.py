"""One of claw's tools as a FunctionTool."""

from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from agents import FunctionTool, FunctionToolCustomDataContext, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

from claw_core import ClawError, Outcome
from claw_core.adapter import Run, Tool, in_thread, outcome_as_data
from claw_openai_agents.runs import RunError, current_run, note_sub_agent, user_in

#: Each call's outcome, from its end until the SDK asks for its custom data.
_outcomes: WeakKeyDictionary[ToolContext[Any], Outcome] = WeakKeyDictionary()


class HostedCall:
    """A tool's `on_invoke_tool`. Under `supervise`, a guard makes the call in its place."""

    def __init__(self, tool: Tool, pauses_for_consent: bool) -> None:
        self.tool = tool
        self.pauses_for_consent = pauses_for_consent

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        try:
            run = await in_thread(_run_of, context)
            outcome = await self.tool.acall(run, arguments.strip() or "{}", context.tool_call_id)
        except ClawError as error:
            raise RunError(str(error)) from error
        return await in_thread(self.output, context, outcome)

    def output(self, context: ToolContext[Any], outcome: Outcome) -> Any:
        _outcomes[context] = outcome
        content = self.tool.content(outcome)
        if run := current_run.get():
            run.note_result(context.tool_call_id, content.text)
        urls = [f"data:{image.mime_type};base64,{image.base64}" for image in content.images]
        images = [ToolOutputImage(image_url=url) for url in urls]
        return [ToolOutputText(text=content.text), *images] if images else content.text


def _run_of(context: ToolContext[Any]) -> Run:
    if run := current_run.get():  # The agent runs inside a supervised one.
        note_sub_agent()
        if context.tool_call_id not in run.call_ids:  # claw has not seen what its model was sent.
            run.note_hidden_past()
        return run.run_for(context, context.tool_name)
    # Only a call that a state has approved can be replayed, by resuming that state twice.
    is_resumed = context.is_tool_approved(context.tool_name, context.tool_call_id)
    return Run(user_in(context), step="approved" if is_resumed else uuid4().hex)


def _custom_data(call: FunctionToolCustomDataContext) -> dict[str, Any] | None:
    outcome = _outcomes.pop(call.tool_context, None)
    return None if outcome is None else {"claw": outcome_as_data(outcome)}


def function_tool_for(tool: Tool, *, pauses_for_consent: bool = False) -> FunctionTool:
    return FunctionTool(
        tool.spec.name,
        tool.spec.description,
        dict(tool.spec.parameters),
        HostedCall(tool, pauses_for_consent),
        strict_json_schema=False,  # Strict mode makes every parameter required, and refuses open objects.
        custom_data_extractor=_custom_data,
    )
