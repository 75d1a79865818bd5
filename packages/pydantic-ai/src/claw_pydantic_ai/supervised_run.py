"""The hooks of one supervised run."""

from asyncio import CancelledError
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_ai import (
    AgentRunResult,
    AgentStreamEvent,
    CallToolsNode,
    DeferredToolRequests,
    ModelRequestNode,
    ModelResponse,
    RunContext,
    SkipModelRequest,
    TextPart,
    ToolCallPart,
    ToolDefinition,
    UserPromptNode,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    AgentNode,
    CapabilityOrdering,
    NodeResult,
    WrapOutputProcessHandler,
    WrapRunHandler,
    WrapToolExecuteHandler,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_graph import End

from claw_core import ClawError, Decision
from claw_core.adapter import Run, in_thread
from claw_pydantic_ai.answers import Answers, takes_plain_text
from claw_pydantic_ai.calls import ServedCall, served_call, served_in
from claw_pydantic_ai.conversation import RunConversation
from claw_pydantic_ai.external_tools import ExternalTools, is_external
from claw_pydantic_ai.pause import DeferringPause, Step, lock_tools, unlocked
from claw_pydantic_ai.sub_agents import OuterRun, outer_run

T = TypeVar("T")


class SupervisedRun(AbstractCapability[Any]):
    """Takes the place of `ClawCapability` for one run, since an agent serves many at once."""

    def __init__(
        self, claw: AbstractCapability[Any], run: Run, *, may_pause: bool, ungated: frozenset[str]
    ) -> None:
        self.id, self._claw = claw.id, claw
        self._may_pause, self._ungated = may_pause, ungated
        self._conversation = RunConversation(run)
        self._turn = self._conversation.turn
        self._answers = Answers(self._turn, is_audited=self._conversation.is_audited)
        self._external = ExternalTools()

    def get_toolset(self) -> Any:
        return self._claw.get_toolset()

    def get_ordering(self) -> CapabilityOrdering | None:
        return self._claw.get_ordering()

    async def before_run(self, ctx: RunContext[Any]) -> None:
        if ctx.realtime:
            raise ClawError(
                "claw cannot supervise a realtime session: it would not see what the model hears."
            )

    async def before_node_run(self, ctx: RunContext[Any], *, node: "AgentNode[Any]") -> "AgentNode[Any]":
        if isinstance(node, UserPromptNode):
            self._conversation.has_prompt = node.user_prompt is not None
            ctx.messages[:] = map(unlocked, ctx.messages)
        elif isinstance(node, ModelRequestNode):
            await in_thread(self._conversation.before_request, ctx.messages, node)
        elif isinstance(node, CallToolsNode):
            await in_thread(self._conversation.before_calls, ctx.messages, node)
        return node

    async def after_node_run(
        self, ctx: RunContext[Any], *, result: "NodeResult[Any]", **_: Any
    ) -> "NodeResult[Any]":
        if isinstance(result, End) and isinstance(result.data.output, DeferredToolRequests):
            hosted = {call_id for call_id, served in self._conversation.served.items() if served.is_claws}
            own = [call.tool_name for call in result.data.output.approvals if call.tool_call_id not in hosted]
            lock_tools(ctx.messages, own)
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._answers.start_step()
        refusal = await in_thread(self._conversation.catch_up, request_context.messages)
        if refusal is None:
            return request_context
        if not takes_plain_text(request_context.model_request_parameters):
            raise ClawError(refusal)  # A structured output has no place for it.
        self._answers.warning = ""
        raise SkipModelRequest(ModelResponse([TextPart(refusal)]))

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters = request_context.model_request_parameters
        # A search of the agent's own tools runs nothing.
        searches = [tool for tool in parameters.native_tools if tool.kind == "tool_search"]
        kinds = sorted({tool.kind for tool in parameters.native_tools} - self._ungated - {"tool_search"})
        if self._turn.is_for_peer:
            request_context = replace(
                request_context, model_request_parameters=replace(parameters, native_tools=searches)
            )
        elif kinds:
            raise ClawError(
                f"The model's provider runs {', '.join(kinds)}, so claw cannot stop a call. "
                f"Remove it, or accept that with ClawCapability(ungated={kinds!r})."
            )
        return await in_thread(self._answers.instructed, request_context)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        response = await in_thread(self._answers.judge_response, request_context, response)
        await in_thread(self._conversation.note_response, response)
        return response

    async def wrap_output_process(
        self,
        ctx: RunContext[Any],
        *,
        output_context: OutputContext,
        output: Any,
        handler: WrapOutputProcessHandler,
    ) -> Any:
        """An output function cannot pause, and a stream calls it again and again with unfinished arguments."""
        if not output_context.has_function:
            return await handler(output)
        name = output_context.function_name or "output_function"  # A union does not say which will run.
        if self._turn.is_for_peer:
            raise ClawError(f"A run that answers another agent cannot use the output function {name}.")
        if name not in self._ungated:
            raise ClawError(
                f"claw cannot gate the output function {name}. "
                f"Make it a tool, or accept that with ClawCapability(ungated={[name]!r})."
            )
        with _setting(outer_run, OuterRun(self._turn, output, hands_off=self._conversation.is_audited)):
            return await handler(output)

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        return output if ctx.partial_output else await in_thread(self._answers.marked, output)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await in_thread(self._conversation.settle, result.all_messages())
        return result

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            return await handler()
        except CancelledError:  # It timed out or its reader left, so it is as likely to be tried again.
            await in_thread(self._turn.note_failure)
            raise

    async def on_run_error(self, ctx: RunContext[Any], *, error: BaseException) -> AgentRunResult[Any]:
        if isinstance(error, Exception):
            await in_thread(self._turn.note_failure)
        raise error

    async def prepare_tools(
        self, ctx: RunContext[Any], tool_defs: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        return list(map(self._external.prepared, tool_defs))

    @property
    def has_wrap_run_event_stream(self) -> bool:
        """Otherwise every run would be streamed, and no answer could be tried again."""
        return False

    async def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[AgentStreamEvent]
    ) -> AsyncIterable[AgentStreamEvent]:
        async for event in stream:
            for shown in self._external.shown(event):
                yield shown

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        served = self._serve(ctx, call, tool_def)
        outer = None
        if not served.is_claws:
            outer = OuterRun(self._turn, served.call.args_as_dict(), note_sub_agent=served.note_sub_agent)
        with _setting(served_call, served), _setting(outer_run, outer):
            return await (handler(args) if served.is_claws else served.guard(args, handler))

    async def after_tool_execute(self, ctx: RunContext[Any], *, result: Any, **_: Any) -> Any:
        served = served_in(ctx)  # A handler's answer to a deferred question comes here too.
        return await served.returned(result) if served else result

    async def on_tool_execute_error(self, ctx: RunContext[Any], *, error: Exception, **_: Any) -> Any:
        if served := served_in(ctx):
            await served.raised(error)
        raise error

    def _serve(self, ctx: RunContext[Any], call: ToolCallPart, definition: ToolDefinition) -> ServedCall:
        step, call_id = Step.ending(ctx.messages), call.tool_call_id
        decision, original = None, call
        if ctx.tool_call_approved and call_id in step.approval_ids:
            original = step.calls.get(call_id, call)
            decision = Decision(
                True,
                arguments=None if call.args_as_dict() == original.args_as_dict() else call.args_as_dict(),
                remember=(ctx.tool_call_metadata or {}).get("remember"),
                by=self._conversation.answered_by.get(call_id),
            )
        may_pause = self._may_pause and not is_external(definition)
        has_pause = may_pause or call_id in step.approval_ids
        pause = DeferringPause(step, call_id, decision, may_pause) if has_pause else None
        run = replace(self._turn.run(step=step.name, pause=pause), siblings=step.siblings_of(call_id))
        is_edited = decision is not None and decision.arguments is not None
        served = ServedCall(ctx, definition, self._turn, run, original, is_edited)
        self._conversation.served[call_id] = served
        return served


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
