"""The guard round a tool: the only place where LlamaIndex lets a call be stopped."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from llama_index.core.llms import TextBlock
from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput, adapt_to_async_tool
from llama_index.core.tools.types import AsyncBaseTool
from pydantic import BaseModel, ValidationError
from workflows import Context
from workflows.runtime.types.results import WaitingForEvent

from claw_core import Failed, ToolCall, Unconfirmed, sans_io
from claw_core.catalog.results import DEFAULT_BUDGET, render
from claw_core.supervision.gate.clearing import Clearance, clear, needs_received_values
from claw_core.toolbox.run import Run
from claw_llamaindex.pausing import WAITING_KEY, Pauser
from claw_llamaindex.runs import (
    Supervision,
    current_supervision,
    enclosing_run,
    outer_run,
    run_of_call,
    shown,
)
from claw_llamaindex.tool import HostedTool, output_of


class Guard(AsyncBaseTool):
    def __init__(self, tool: BaseTool, supervision: Supervision) -> None:
        self.tool = tool
        self.supervision = supervision

    @property
    def metadata(self) -> ToolMetadata:
        return self.tool.metadata

    def __call__(self, /, *values: Any, **arguments: Any) -> ToolOutput:
        return self.call(*values, **arguments)

    def call(self, /, *values: Any, **arguments: Any) -> ToolOutput:
        arguments = self._named(values, arguments)
        token = current_supervision.set(self.supervision)
        try:
            if isinstance(self.tool, HostedTool):
                return self.tool.call(**arguments)
            return sans_io.run(self._guarded(enclosing_run(), None, arguments, self.tool))
        finally:
            current_supervision.reset(token)

    async def acall(self, /, *values: Any, **arguments: Any) -> ToolOutput:
        arguments = self._named(values, arguments)
        token = current_supervision.set(self.supervision)
        try:
            if isinstance(self.tool, HostedTool):  # It asks the supervisor itself.
                return await self.tool.acall(**arguments)
            run, call_id, arguments = await run_of_call(self.metadata.get_name(), arguments, self._disarmed)
            return await sans_io.arun(self._guarded(run, call_id, arguments, self._acall_tool))
        finally:
            current_supervision.reset(token)

    def _named(self, values: tuple[Any, ...], arguments: dict[str, Any]) -> dict[str, Any]:
        """Rules and checks know an argument by its name."""
        if not values:
            return arguments
        if isinstance(self.tool, HostedTool):
            raise TypeError(f"{self.metadata.get_name()} takes keywords only.")
        names = list(self.metadata.get_parameters_dict().get("properties", {}))[: len(values)]
        if len(names) < len(values) or arguments.keys() & names:
            raise TypeError(f"{self.metadata.get_name()} got too many positional arguments.")
        return dict(zip(names, values, strict=True)) | arguments

    async def _acall_tool(self, /, **arguments: Any) -> ToolOutput:
        if isinstance(self.tool, FunctionTool) and self.tool.ctx_param_name:
            arguments[self.tool.ctx_param_name] = Context.get_step_context()
        return await adapt_to_async_tool(self.tool).acall(**arguments)

    def _guarded(
        self, run: Run, call_id: str | None, arguments: dict[str, Any], tool: Any
    ) -> sans_io.Operation[ToolOutput]:
        name = self.metadata.get_name()
        call = ToolCall(
            id=call_id, name=name, arguments=arguments, description=self.metadata.description, step=run.step
        )
        session = run.session
        assert session is not None  # A guard sets the supervision from which the run is made.
        if needs_received_values(session):
            call = replace(call, received=self._received(arguments))
        cleared = self._overrides(arguments) or (
            yield from clear(session, call, pause=run.pause, revise=self._revise)
        )
        if not isinstance(cleared, Clearance):
            return shown(output_of(cleared, render(cleared, DEFAULT_BUDGET), name, arguments), run, call_id)
        token = outer_run.set(run)
        try:
            output: ToolOutput = yield sans_io.Invoke(partial(tool, **cleared.call.arguments))
        except WaitingForEvent:
            cleared.left_no_result()
            if isinstance(run.pause, Pauser):
                run.pause.let_start_again()
            raise
        except BaseException as error:
            was_refused = isinstance(error, TypeError) and self._refuses(cleared.call.arguments)
            result = cleared.raised(error, before_it_began=was_refused)
            if call_id is None or not isinstance(error, Exception):
                raise
            # The agent would make the same of it, but would not say that the call may have run.
            text = str(result if isinstance(result, Unconfirmed) else error)
            return shown(ToolOutput(name, text, None, arguments, str(error), True, error), run, call_id)
        finally:
            outer_run.reset(token)
        # The model reads the text. The value shows its fields, unless the two have nothing to do with each other.
        value = output.raw_output
        is_plain = isinstance(value, dict | list | BaseModel) and output.content == str(value)
        cleared.returned(output.content, is_error=output.is_error, whole=value if is_plain else None)
        if cleared.note:
            output.blocks.insert(0, TextBlock(text=cleared.note))
        return shown(output, run, call_id)

    def _received(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """LlamaIndex converts nothing, so a tool that tests a flag takes the text "no" for true."""
        received = {}
        for name, schema in self.metadata.get_parameters_dict().get("properties", {}).items():
            value = arguments.get(name, schema.get("default"))
            is_flag = any(option.get("type") == "boolean" for option in (schema, *schema.get("anyOf", ())))
            received[name] = bool(value) if is_flag and value is not None else value
        return received

    def _refuses(self, arguments: Mapping[str, Any], *, in_part: bool = False) -> bool:
        """Whether the tool's function cannot be called with these, or with these among others."""
        if not isinstance(self.tool, FunctionTool):
            return False
        given = {**self.tool.partial_params, **arguments}
        if self.tool.ctx_param_name:
            given[self.tool.ctx_param_name] = None
        try:
            signature = inspect.signature(self.tool.real_fn)
            signature.bind_partial(**given) if in_part else signature.bind(**given)
        except TypeError:
            return True
        except ValueError:  # Some built-in functions have no signature.
            return False
        return False

    def _disarmed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Where one key too many stops the tool, the others stay for those who read the run's events."""
        waiting = {WAITING_KEY: arguments}
        return arguments | waiting if self._refuses(waiting, in_part=True) else waiting

    def _overrides(self, arguments: Mapping[str, Any]) -> Failed | None:
        """LlamaIndex lets a model replace what the application fixed with partial_params, such as a user's id."""
        fixed = getattr(self.tool, "partial_params", None) or {}
        shown = self.metadata.get_parameters_dict().get("properties", {}) if fixed else {}
        if stray := [key for key in arguments if key in fixed and key not in shown]:
            return Failed(f"{stray[0]} is not a parameter. Call again without it.")
        return None

    def _revise(self, edited: Mapping[str, Any]) -> Mapping[str, Any] | Failed:
        try:
            if self.metadata.fn_schema:
                self.metadata.fn_schema.model_validate(edited)
        except ValidationError as error:
            return Failed("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
        return self._overrides(edited) or edited
