"""Putting an agent under supervision, with the agents that it hands off to or calls as tools."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, ClassVar, TypeVar, cast

from agents import Agent, FunctionTool, Model, RunContextWrapper, Tool, function_tool

from claw_core import ClawError, Supervisor, Tier
from claw_core.adapter import IntentModel, checked_tier, in_thread, supervisor_or_default
from claw_openai_agents import _compat
from claw_openai_agents.guard import guarded, unguarded
from claw_openai_agents.model import supervised_model
from claw_openai_agents.own_tools import TIER_KEY
from claw_openai_agents.runs import Supervision, current_run, outer_call, required_run, wrong_runner
from claw_openai_agents.tool import HostedCall

AnyAgent = TypeVar("AnyAgent", bound=Agent[Any])


def supervise(
    agent: AnyAgent,
    supervisor: Supervisor | None = None,
    *,
    intent_model: Model | str | IntentModel | None = None,
    pause: bool = False,
    ungated: Iterable[str] = (),
) -> AnyAgent:
    """Guard every tool of the agent, of its handoffs and of its sub-agents. It changes them, and returns the agent.

    Run it with claw's `Runner`.

    Args:
        agent: The agent with which runs start.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        intent_model: Reads whether the user asked for a call, in place of the supervisor's. It is a `Model`, a name
            for the run's model provider, or a function from a prompt's text to the answer's text.
        pause: Whether a call that asks ends the run with an interruption. Otherwise it is held.
        ungated: The names of the tools that claw cannot gate and that may run all the same, such as "web_search".

    Raises:
        ClawError: An agent has another supervisor, or a tool or a handoff that claw cannot gate.
    """
    if not isinstance(agent, Agent):
        raise ClawError(f"supervise takes an Agent, not {type(agent).__name__}.")
    is_function = callable(intent_model) and not isinstance(intent_model, type)
    if not (is_function or isinstance(intent_model, Model | str | None)):
        raise ClawError(
            "intent_model must be a Model, a model's name, or a function from a prompt's text to the answer's "
            f"text, not {type(intent_model).__name__}."
        )
    earlier = supervision_of(agent)
    supervisor = supervisor_or_default(supervisor or (earlier.supervisor if earlier else None))
    names = frozenset([ungated] if isinstance(ungated, str) else ungated)
    _supervise_all(agent, Supervision(supervisor, intent_model, pause, names))
    return agent


def supervise_again(agent: Agent[Any], supervisor: Supervisor | None) -> Supervision:
    """Supervise an agent that may be supervised already, and keep its options."""
    earlier = supervision_of(agent)
    if earlier is None:
        supervise(agent, supervisor)
    else:
        supervise(
            agent, supervisor, intent_model=earlier.intent_model, pause=earlier.pause, ungated=earlier.ungated
        )
    return cast(SupervisedAgent, agent).claw_supervision


def with_tier(tool: FunctionTool | Callable[..., Any], tier: Tier | str) -> FunctionTool:
    """Give a copy of a tool of your own, with its tier declared.

    Args:
        tool: A tool, or a function to make one from.
        tier: It replaces claw's own rating. A tier that is given to the `Supervisor` wins over it.

    Raises:
        ClawError: The tier is not valid, or the tool is one of claw's.
    """
    if not isinstance(tool, FunctionTool):
        tool = function_tool(tool)
    declared = copy(unguarded(tool))
    if isinstance(declared.on_invoke_tool, HostedCall):
        raise ClawError(f"{tool.name} is one of claw's tools. Set its tier with Supervisor(tiers=...).")
    setattr(declared, TIER_KEY, checked_tier(tier, tool.name))
    return declared


def supervision_of(agent: object) -> Supervision | None:
    return agent.claw_supervision if isinstance(agent, SupervisedAgent) else None


class SupervisedAgent(Agent[Any]):
    """It is mixed into an agent's class, so that a clone is supervised too."""

    claw_supervision: ClassVar[Supervision]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        """The SDK asks before each step. MCP servers list their tools now, and the application may have added some."""
        _supervise_all(self, self.claw_supervision)
        tools, run = await super().get_all_tools(run_context), current_run.get()
        gated: list[Tool] = [guarded(tool) for tool in tools if isinstance(tool, FunctionTool)]
        ungated = [tool for tool in tools if not isinstance(tool, FunctionTool)]
        if run and run.prepare:
            prepare, run.prepare = run.prepare, None
            await prepare()
        if run and run.turn.is_for_peer:
            return gated
        if run and ungated:
            await in_thread(run.turn.note_untrusted, "[an ungated tool]", "from a tool that claw cannot gate")
        return [*gated, *ungated]

    async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str | None:
        """Only a step with the model asks for it, so this is where a run that claw does not watch is refused."""
        run = required_run()
        is_in_run = run_context is run.context or outer_call.get() is not None
        if not is_in_run or run.turn.supervisor is not self.claw_supervision.supervisor:
            raise wrong_runner()
        return await super().get_system_prompt(run_context)


def _supervise_all(first: Agent[Any], supervision: Supervision) -> None:
    """Another agent that is supervised already keeps its options. Nothing changes unless all can be supervised."""
    agents = [first]
    for agent in agents:
        agents += [other for other in _agents_beside(agent) if all(other is not known for known in agents)]
    chosen = [supervision, *(supervision_of(agent) or supervision for agent in agents[1:])]
    for agent, own in zip(agents, chosen, strict=True):
        if (supervision_of(agent) or own).supervisor is not supervision.supervisor:
            raise ClawError(f"The agent {agent.name!r} has another supervisor. Build a new agent for each.")
        _refuse_ungated_tools(agent, own)
    for agent, own in zip(agents, chosen, strict=True):
        if supervision_of(agent) != own:
            bases = type(agent).__bases__ if supervision_of(agent) else (SupervisedAgent, type(agent))
            agent.__class__ = type(type(agent).__name__, bases, {"claw_supervision": own})
        agent.model = supervised_model(agent.model)
        tools = [guarded(tool) if isinstance(tool, FunctionTool) else tool for tool in agent.tools]
        # The SDK refuses a new list while several runs share the agent.
        if any(new is not old for new, old in zip(tools, agent.tools, strict=True)):
            agent.tools = tools


def _agents_beside(agent: Agent[Any]) -> list[Agent[Any]]:
    targets = [_compat.target_of(handoff) for handoff in agent.handoffs]
    if any(target is None for target in targets):
        raise ClawError(
            f"The agent {agent.name!r} has a hand-built Handoff, so claw cannot find its target to supervise it. "
            "Make it with handoff(agent)."
        )
    behind = (_compat.agent_behind(tool) for tool in agent.tools if isinstance(tool, FunctionTool))
    return [*targets, *filter(None, behind)]


def _refuse_ungated_tools(agent: Agent[Any], supervision: Supervision) -> None:
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool) and tool.name not in supervision.ungated:
            raise ClawError(
                f"claw can gate only function tools, and the agent {agent.name!r} has a {type(tool).__name__}. "
                f"Remove it, or let it run unsupervised with supervise(agent, ungated=[{tool.name!r}])."
            )
