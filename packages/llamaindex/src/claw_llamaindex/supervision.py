"""Putting an agent under supervision."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent, CodeActAgent
from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from llama_index.core.memory import BaseMemory
from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools import BaseTool, FunctionTool
from workflows import Context

from claw_core import ClawError, Supervisor, Tier
from claw_core.adapter import IntentModel, supervisor_or_default
from claw_llamaindex._compat import LAST_ANSWER_METHOD, let_memory_hold_images, workflow_of
from claw_llamaindex.guard import Guard
from claw_llamaindex.intent_model import intent_function
from claw_llamaindex.model_step import ModelStep, audit_last_answer
from claw_llamaindex.runs import Supervision
from claw_llamaindex.tiers import declare_tier

Agent = TypeVar("Agent", bound=BaseWorkflowAgent | AgentWorkflow)


def supervise(
    agent: Agent,
    supervisor: Supervisor | None = None,
    *,
    intent_model: LLM | IntentModel | None = None,
    pause: bool = False,
    pause_seconds: float = 1800,
) -> Agent:
    """Guard every tool of the agent, or of each agent in a workflow. It changes the agent, and returns it.

    Args:
        agent: A FunctionAgent, a ReActAgent or an AgentWorkflow.
        supervisor: The supervisor. The default is the configured one.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It is an LLM, or a
            function from a prompt's text to the answer's text.
        pause: Whether a call that asks waits for the answer to an `ApprovalRequiredEvent`.
        pause_seconds: How long it waits before it is held.
    """
    if not isinstance(agent, BaseWorkflowAgent | AgentWorkflow):
        raise ClawError(f"supervise takes an agent or an AgentWorkflow, not {type(agent).__name__}.")
    if pause and pause_seconds is None:  # LlamaIndex's own waits take None for no limit.
        raise ClawError("pause_seconds must be a number. For a long wait, give a large one.")
    if pause:  # A paused run may be saved, and its user may have sent an image.
        let_memory_hold_images()
    supervisor = supervisor_or_default(supervisor)
    supervision = Supervision(
        supervisor, pause_seconds if pause else None, intent_model=intent_function(intent_model)
    )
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
        own = supervision.or_intent_model_of(supervision_of(member))
        _guard_tools(member, own)
        _SupervisedStep.install(member, own)
        _AuditedLastAnswer.install(member, own)
    if isinstance(agent, AgentWorkflow):
        _AuditedLastAnswer.install(agent, supervision)
    return agent


def with_tier(tool: BaseTool | Callable[..., Any], tier: Tier | str) -> BaseTool:
    """Declare the tier of a tool of your own. It changes the tool, and returns it.

    Args:
        tool: A tool, or a function to make one from.
        tier: It replaces claw's own rating. A tier that is given to the `Supervisor` wins over it.

    Raises:
        ClawError: The tier is not valid, or the tool is one of claw's.
    """
    if not isinstance(tool, BaseTool):
        tool = FunctionTool.from_defaults(tool)
    declare_tier(tool.tool if isinstance(tool, Guard) else tool, tier)
    return tool


def supervision_of(agent: object) -> Supervision | None:
    replaced = vars(agent).get(LAST_ANSWER_METHOD)
    return replaced.supervision if isinstance(replaced, _Replacement) else None


class _Replacement:
    """Stands on an agent in place of one of its methods. Copies of the agent share it."""

    method: ClassVar[str]

    def __init__(self, owner: Any, supervision: Supervision) -> None:
        earlier = vars(owner).get(self.method)
        self._patch: Any = earlier._patch if isinstance(earlier, _Replacement) else earlier
        self._owner = owner
        self.supervision = supervision

    def __deepcopy__(self, memo: object) -> "_Replacement":
        return self

    @classmethod
    def install(cls, owner: object, supervision: Supervision) -> None:
        vars(owner)[cls.method] = cls(owner, supervision)

    async def _original(self, context: Context) -> tuple[Any, Any]:
        """The agent that is running, which may be a copy of the supervised one, and its own method."""
        owner = workflow_of(context)
        if isinstance(owner, AgentWorkflow) and vars(owner).get(self.method) is not self:
            owner = owner.agents.get(await context.store.get("current_agent_name", default=""))
        if owner is None or vars(owner).get(self.method) is not self:
            owner = self._owner
        return owner, self._patch or partial(getattr(type(owner), self.method), owner)


class _SupervisedStep(_Replacement):
    method = "take_step"  # The one method that runs both alone and inside an AgentWorkflow.

    async def __call__(
        self, ctx: Context, llm_input: list[ChatMessage], tools: Sequence[BaseTool], memory: BaseMemory
    ) -> AgentOutput:
        agent, take_step = await self._original(ctx)
        output = await ModelStep(agent, take_step, self.supervision.supervisor).run(
            ctx, llm_input, tools, memory
        )
        _guard_tools(agent, self.supervision)  # The application may have added some since.
        return output


class _AuditedLastAnswer(_Replacement):
    method = LAST_ANSWER_METHOD

    async def __call__(self, ctx: Context, *others: Any, **options: Any) -> ChatResponse:
        _, get_response = await self._original(ctx)
        response: ChatResponse = await get_response(ctx, *others, **options)
        await audit_last_answer(ctx, response.message, self.supervision.supervisor)
        return response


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
