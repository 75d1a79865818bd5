"""Putting an agent under supervision."""

import types
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, TypeVar, cast

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent, CodeActAgent
from llama_index.core.llms import ChatMessage, ChatResponse
from llama_index.core.memory import BaseMemory
from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools import BaseTool, FunctionTool
from workflows import Context

from claw_core import ClawError, Supervisor
from claw_core.supervision.supervisor import given_or_default
from claw_llamaindex.guard import Guard
from claw_llamaindex.runs import Supervision
from claw_llamaindex.stepping import Stepper, TakeStep, audit_last_answer

Agent = TypeVar("Agent", bound=BaseWorkflowAgent | AgentWorkflow)

_SUPERVISION = "_claw_supervision"
_PATCHED_STEP = "_claw_patched_step"


def supervise(
    agent: Agent, supervisor: Supervisor | None = None, *, pause: bool = False, pause_seconds: float = 1800
) -> Agent:
    """Guard every tool of the agent, or of each agent in a workflow. It changes the agent, and returns it.

    With `pause`, a call that asks waits up to `pause_seconds` for the answer to an `ApprovalRequiredEvent`.
    """
    if not isinstance(agent, BaseWorkflowAgent | AgentWorkflow):
        raise ClawError(f"supervise takes an agent or an AgentWorkflow, not {type(agent).__name__}.")
    supervisor = given_or_default(supervisor)
    supervision = Supervision(supervisor, pause_seconds if pause else None)
    members = list(agent.agents.values()) if isinstance(agent, AgentWorkflow) else [agent]
    for member in members:
        if isinstance(member, CodeActAgent):
            raise ClawError(
                "A CodeActAgent calls tools from its code, behind any guard. Use a FunctionAgent."
            )
        earlier = supervision_of(member)
        if earlier and earlier.supervisor is not supervisor:
            raise ClawError(f"The agent {member.name!r} has another supervisor. Build a new agent for each.")
    for member in members:
        _guard_tools(member, supervision)
        if patched := vars(member).pop("take_step", None):  # It would hide the subclass's.
            vars(member)[_PATCHED_STEP] = patched
        _take_on(member, supervision)
    if isinstance(agent, AgentWorkflow):
        _take_on(agent, supervision)
    return agent


def supervision_of(agent: object) -> Supervision | None:
    return vars(agent).get(_SUPERVISION)


def _take_on(agent: object, supervision: Supervision) -> None:
    """The methods go on a subclass. Set on the agent, they would stay bound to it in every copy."""
    if _SUPERVISION not in vars(type(agent)):
        object.__setattr__(agent, "__class__", _supervised_class(cast(Any, type(agent))))
    vars(agent)[_SUPERVISION] = supervision


@cache
def _supervised_class(base: Any) -> type:
    # take_step is the one method that runs both alone and inside an AgentWorkflow.
    async def take_step(
        self: BaseWorkflowAgent,
        ctx: Context,
        llm_input: list[ChatMessage],
        tools: Sequence[BaseTool],
        memory: BaseMemory,
    ) -> AgentOutput:
        original: TakeStep = vars(self).get(_PATCHED_STEP) or partial(base.take_step, self)
        if (supervision := supervision_of(self)) is None:
            return await original(ctx, llm_input, tools, memory)
        output = await Stepper(self, original, supervision.supervisor).step(ctx, llm_input, tools, memory)
        _guard_tools(self, supervision)  # The application may have added some since.
        return output

    # With early_stopping_method="generate", the last answer comes from here and not from take_step.
    async def get_llm_response(self: object, ctx: Context, *others: Any, **options: Any) -> ChatResponse:
        response: ChatResponse = await base._get_llm_response(self, ctx, *others, **options)
        if supervision := supervision_of(self):
            await audit_last_answer(ctx, response.message, supervision.supervisor)
        return response

    # A workflow is named after its class, so the subclass keeps the name.
    members = {"__module__": base.__module__, "__qualname__": base.__qualname__, "__doc__": base.__doc__}
    members["_get_llm_response"] = get_llm_response
    if issubclass(base, BaseWorkflowAgent):
        members["take_step"] = take_step
    subclass: Any = types.new_class(base.__name__, (base,), exec_body=lambda body: body.update(members))
    subclass._step_functions = base._step_functions  # Steps that were added to the class from outside it.
    setattr(subclass, _SUPERVISION, None)
    return cast(type, subclass)


def _guard_tools(agent: BaseWorkflowAgent, supervision: Supervision) -> None:
    if agent.tools:
        agent.tools = [_guarded(tool, supervision) for tool in agent.tools]
    if agent.tool_retriever is not None:
        agent.tool_retriever = _GuardedRetriever(agent.tool_retriever, supervision)


def _guarded(tool: Any, supervision: Supervision) -> Guard:
    if isinstance(tool, Guard):
        return tool if tool.supervision is supervision else Guard(tool.tool, supervision)
    return Guard(tool if isinstance(tool, BaseTool) else FunctionTool.from_defaults(tool), supervision)


class _GuardedRetriever(ObjectRetriever[Any]):
    def __init__(self, inner: ObjectRetriever[Any], supervision: Supervision) -> None:
        self._inner: ObjectRetriever[Any] = inner._inner if isinstance(inner, _GuardedRetriever) else inner
        self._supervision = supervision

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def retrieve(self, str_or_query_bundle: Any) -> list[Any]:
        return [_guarded(tool, self._supervision) for tool in self._inner.retrieve(str_or_query_bundle)]

    async def aretrieve(self, str_or_query_bundle: Any) -> list[Any]:
        return [
            _guarded(tool, self._supervision) for tool in await self._inner.aretrieve(str_or_query_bundle)
        ]
