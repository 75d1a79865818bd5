"""Putting an agent under supervision."""

from collections.abc import Sequence
from typing import Any, TypeVar

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent, CodeActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools import BaseTool, FunctionTool
from workflows import Context

from claw_core import ClawError, Supervisor
from claw_core.supervision.supervisor import given_or_default
from claw_llamaindex.guard import Guard
from claw_llamaindex.runs import Supervision
from claw_llamaindex.stepping import Stepper

Agent = TypeVar("Agent", bound=BaseWorkflowAgent | AgentWorkflow)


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
        earlier = member.take_step
        if isinstance(earlier, SupervisedStep) and earlier.supervision.supervisor is not supervisor:
            raise ClawError(f"The agent {member.name!r} has another supervisor. Build a new agent for each.")
    for member in members:
        step = SupervisedStep(member, supervision)
        step.guard_tools()
        # take_step is the one method that runs both alone and inside an AgentWorkflow.
        object.__setattr__(member, "take_step", step)
    return agent


class SupervisedStep:
    def __init__(self, agent: BaseWorkflowAgent, supervision: Supervision) -> None:
        self._agent = agent
        self.supervision = supervision
        earlier: Any = agent.take_step
        original = earlier._stepper.take_step if isinstance(earlier, SupervisedStep) else earlier
        self._stepper: Stepper = Stepper(agent, original, supervision.supervisor)

    def guard_tools(self) -> None:
        agent = self._agent
        if agent.tools:
            agent.tools = [_guarded(tool, self.supervision) for tool in agent.tools]
        if agent.tool_retriever is not None:
            agent.tool_retriever = _GuardedRetriever(agent.tool_retriever, self.supervision)

    async def __call__(
        self, ctx: Context, llm_input: list[ChatMessage], tools: Sequence[BaseTool], memory: BaseMemory
    ) -> AgentOutput:
        output = await self._stepper.step(ctx, llm_input, tools, memory)
        self.guard_tools()  # The application may have added some since.
        return output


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
