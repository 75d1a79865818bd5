"""A call of one of the application's own tools, from its proposal to its result."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from agents import FunctionTool, ItemHelpers, ModelBehaviorError
from agents.function_schema import function_schema
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall
from pydantic import BaseModel, ValidationError

from claw_core import Failed, Outcome, Tier, ToolCall, Unconfirmed
from claw_core.adapter import Operation, Permit, Run, Turn, digest, in_thread, render_outcome
from claw_openai_agents import _compat
from claw_openai_agents.messages import has_media, text_of
from claw_openai_agents.runs import OuterCall, RunError, SupervisedRun, inside, outer_call

TIER_KEY = "claw_tier"


class OwnTool:
    def __init__(self, tool: FunctionTool) -> None:
        self._tool = tool
        self._is_sub_agent = _compat.agent_behind(tool) is not None

    @cached_property
    def _parameters(self) -> type[BaseModel] | None:
        """What a decorated function's arguments go through. Other tools read their own."""
        function = getattr(self._tool, "__wrapped__", None)
        return function and function_schema(function, strict_json_schema=False).params_pydantic_model

    def authorization(
        self, turn: Turn, run: Run, arguments: dict[str, Any], call_id: str
    ) -> Operation[Permit | Outcome]:
        tool = self._tool
        call = ToolCall(
            id=call_id,
            name=tool.name,
            arguments=arguments,
            description=tool.description,
            step=run.step,
            # Each of a sub-agent's own calls is judged.
            declared_tier=getattr(tool, TIER_KEY, Tier.READ_ONLY if self._is_sub_agent else None),
            parameters=tuple(tool.params_json_schema.get("properties", ())),
            is_third_party=_compat.is_from_mcp(tool),
            received=self._received(arguments) if turn.reads_received_values else {},
            siblings=run.siblings,
        )
        return turn.authorization(call, pause=run.pause, revise=self._revise)

    def _received(self, arguments: dict[str, Any]) -> dict[str, Any]:
        with suppress(Exception):  # The SDK is about to refuse these arguments too.
            return dict(self._parameters(**arguments)) if self._parameters else {}
        return {}

    def _revise(self, edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        try:
            if self._parameters:
                self._parameters.model_validate(edited)
        except ValidationError as error:
            return Failed("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
        return edited

    async def finish(self, run: SupervisedRun, context: ToolContext[Any], permit: Permit | Outcome) -> Any:
        """Run the tool if there is a permit, and give what the model is to get."""
        if not isinstance(permit, Permit):
            return await in_thread(self._in_its_place, run, context, render_outcome(permit))
        errors: list[Exception] = []
        tool, outer = _compat.reporting_errors(self._tool, errors.append), outer_call.get()
        step = digest(await in_thread(run.step), context.tool_call_id)
        context.tool_arguments = json.dumps(dict(permit.arguments), ensure_ascii=False)
        may_pause = self._is_sub_agent and (outer is None or outer.may_pause)
        if self._is_sub_agent:
            permit.note_sub_agent()
        arguments = None if self._is_sub_agent else permit.arguments
        try:
            with inside(run, OuterCall(step, may_pause, arguments, permit)):
                value = await tool.on_invoke_tool(context, context.tool_arguments)
        except BaseException as error:
            await in_thread(self._failed, permit, error)
            raise
        if errors:
            is_unconfirmed = isinstance(await in_thread(self._failed, permit, errors[0]), Unconfirmed)
            # The application chooses how much of an error the model is told.
            value = str(Unconfirmed(str(value))) if is_unconfirmed else value
            await in_thread(run.note_result, context.tool_call_id, str(value))
            return value
        if self._is_sub_agent and _compat.has_paused_sub_agent(context):
            await in_thread(permit.suspended)
            return value
        return await in_thread(self._returned, run, context, permit, value)

    def _in_its_place(self, run: SupervisedRun, context: ToolContext[Any], text: str) -> str:
        if self._tool.output_json_schema:
            raise RunError(
                f"{self._tool.name} has an output schema, so its model cannot be told this: {text}"
            )
        run.note_result(context.tool_call_id, text)
        return text

    def _failed(self, permit: Permit, error: BaseException) -> Outcome:
        was_refused = isinstance(error, ModelBehaviorError) and str(error).startswith(
            f"Invalid JSON input for tool {self._tool.name}"
        )
        return permit.failed(error, before_it_began=was_refused)

    def _returned(self, run: SupervisedRun, context: ToolContext[Any], permit: Permit, value: Any) -> Any:
        call = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")
        output = ItemHelpers.tool_call_output_item(call, value)["output"]
        text = text_of(output)
        is_plain = isinstance(output, str) and isinstance(value, dict | list | BaseModel)
        permit.succeeded(text, structured=value if is_plain else None, has_attachments=has_media(output))
        if permit.note and not self._tool.output_json_schema:
            text = f"{permit.note}\n{text}"
            parts = value if isinstance(value, list | tuple) else [value]
            value = text if isinstance(output, str) else [{"type": "text", "text": permit.note}, *parts]
        run.note_result(context.tool_call_id, text)
        return value
