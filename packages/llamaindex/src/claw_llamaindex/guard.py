"""The guard round a tool: the only place where LlamaIndex lets a call be stopped."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from llama_index.core.llms import TextBlock
from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput, adapt_to_async_tool
from llama_index.core.tools.types import AsyncBaseTool
from pydantic import BaseModel, ValidationError
from workflows import Context

from claw_core import Failed, Outcome, ToolCall, Unconfirmed
from claw_core.adapter import ModelContent, Permit, in_thread, render_outcome
from claw_llamaindex._compat import WaitingForEvent
from claw_llamaindex.pause import WAITING_KEY, EventPause
from claw_llamaindex.runs import (
    ServedCall,
    Supervision,
    agents_call,
    current_supervision,
    direct_call,
    outer_call,
)
from claw_llamaindex.tiers import declared_tier
from claw_llamaindex.tool import HostedTool


class Guard(AsyncBaseTool):
    """Looks like its tool to the agent, and gets a permit before it calls it."""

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
        with self._supervising():
            if isinstance(self.tool, HostedTool):  # It asks the supervisor itself.
                return self.tool.call(**arguments)
            served = direct_call(arguments)
            assert served.turn is not None  # A guard sets the supervision from which the turn is made.
            permit = self._overrides(arguments) or served.turn.authorize(
                self._proposed(served), revise=self._revise
            )
            if not isinstance(permit, Permit):
                return self._refused(served, permit)
            try:
                with _set(outer_call, served.running(permit)):
                    output = self.tool(**permit.arguments)
            except BaseException as error:
                return self._raised(served, permit, error)
            return self._returned(served, permit, output)

    async def acall(self, /, *values: Any, **arguments: Any) -> ToolOutput:
        arguments = self._named(values, arguments)
        with self._supervising():
            if isinstance(self.tool, HostedTool):
                return await self.tool.acall(**arguments)
            served = await agents_call(self.metadata.get_name(), arguments, self._disarmed)
            assert served.turn is not None
            permit = self._overrides(served.arguments) or await served.turn.aauthorize(
                self._proposed(served), pause=served.run.pause, revise=self._revise
            )
            if not isinstance(permit, Permit):
                return await in_thread(self._refused, served, permit)
            try:
                with _set(outer_call, served.running(permit)):
                    async with served.noting_cancellation():
                        output = await self._acall_tool(**permit.arguments)
            except BaseException as error:
                return await in_thread(self._raised, served, permit, error)
            return await in_thread(self._returned, served, permit, output)

    def _supervising(self) -> AbstractContextManager[None]:
        return _set(current_supervision, self.supervision.or_intent_model_of(current_supervision.get()))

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

    def _proposed(self, served: ServedCall) -> ToolCall:
        needs_values = served.turn and served.turn.reads_received_values
        return ToolCall(
            id=served.id,
            name=self.metadata.get_name(),
            arguments=served.arguments,
            description=self.metadata.description,
            step=served.run.step,
            declared_tier=declared_tier(self.tool),
            parameters=tuple(self.metadata.get_parameters_dict().get("properties", ())),
            is_third_party=_is_from_mcp(self.tool),
            received=self._received(served.arguments) if needs_values else {},
            siblings=served.run.siblings,
        )

    def _refused(self, served: ServedCall, outcome: Outcome) -> ToolOutput:
        return served.output(self.metadata.get_name(), outcome, ModelContent(render_outcome(outcome)))

    def _raised(self, served: ServedCall, permit: Permit, error: BaseException) -> ToolOutput:
        if isinstance(error, WaitingForEvent):
            permit.suspended()
            if isinstance(served.run.pause, EventPause):
                served.run.pause.let_start_again()
            raise error
        was_refused = isinstance(error, TypeError) and self._refuses(permit.arguments)
        outcome = permit.failed(error, before_it_began=was_refused)
        if served.id is None or not isinstance(error, Exception):
            raise error
        # The agent would make the same of it, but would not say that the call may have run.
        text = str(outcome if isinstance(outcome, Unconfirmed) else error)
        return served.shown(
            ToolOutput(self.metadata.get_name(), text, None, served.arguments, str(error), True, error)
        )

    def _returned(self, served: ServedCall, permit: Permit, output: ToolOutput) -> ToolOutput:
        # The model reads the text. The value shows its fields, unless the two have nothing to do with each other.
        value = output.raw_output
        is_plain = isinstance(value, dict | list | BaseModel) and output.content == str(value)
        if output.is_error:
            permit.failed(output.content)
        else:
            has_attachments = any(not isinstance(block, TextBlock) for block in output.blocks)
            permit.succeeded(
                output.content, structured=value if is_plain else None, has_attachments=has_attachments
            )
        if permit.note:
            output.blocks.insert(0, TextBlock(text=permit.note))
        return served.shown(output)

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
            bind = signature.bind_partial if in_part else signature.bind
            bind(**given)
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


def _is_from_mcp(tool: BaseTool) -> bool:
    """Then a server wrote its description."""
    module = getattr(tool.real_fn, "__module__", None) if isinstance(tool, FunctionTool) else None
    return str(module).startswith("llama_index.tools.mcp")


@contextmanager
def _set(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
