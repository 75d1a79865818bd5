"""The capability that an application gives its agent."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from pydantic_ai import AbstractToolset, RunContext
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapperCapability
from pydantic_ai.models import Model

from claw_core import ClawError, Supervisor, Toolbox
from claw_core.adapter import IntentModel, Run, supervisor_or_default
from claw_pydantic_ai.intent_model import intent_function
from claw_pydantic_ai.supervised_run import SupervisedRun
from claw_pydantic_ai.toolset import ClawToolset


class ClawCapability(AbstractCapability[Any]):
    """Gives an agent a toolbox's tools, and supervises its runs: every tool call, the prompt and the answer.

    Args:
        toolbox: The hosted tools to give the agent, if any.
        supervisor: The supervisor. The default is the toolbox's, or else the configured one.
        pause: Whether a call that asks is deferred, in place of being held. The agent then needs
            `DeferredToolRequests` among its output types, or a `HandleDeferredToolCalls` capability.
        intent_model: Reads whether the user asked for a call. It is a model, a model's name, or a sync or async
            function from a prompt's text to the answer's text.
        ungated: What the agent may have although claw cannot stop its calls: kinds of native tool, such as
            "web_search", and names of output functions.

    Attributes:
        supervisor: The supervisor that judges the agent's runs.
    """

    def __init__(
        self,
        toolbox: Toolbox | None = None,
        *,
        supervisor: Supervisor | None = None,
        pause: bool = False,
        intent_model: Model | str | IntentModel | None = None,
        ungated: Iterable[str] = (),
    ) -> None:
        self.id = "claw"  # So one that is passed to a run replaces the agent's, and no call is judged twice.
        self._toolset = None if toolbox is None else ClawToolset(toolbox)
        self.supervisor = supervisor_or_default(supervisor or (toolbox.supervisor if toolbox else None))
        self._may_pause = pause
        self._ungated = frozenset([ungated] if isinstance(ungated, str) else ungated)
        self._intent_model = intent_function(intent_model)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_toolset(self) -> AbstractToolset[Any] | None:
        return self._toolset

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def durable_unsupported_reason(self, spec: object) -> str:
        return "claw uses its store in each hook, which a workflow cannot replay"

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        run = Run(
            ctx.user_id,
            ctx.conversation_id or "",
            supervisor=self.supervisor,
            intent_model=self._intent_model,
        )
        return SupervisedRun(self, run, may_pause=self._may_pause, ungated=self._ungated)


def claw_of(agent: AbstractAgent[Any, Any]) -> ClawCapability | None:
    if not isinstance(agent, AbstractAgent):
        raise ClawError(f"Give a Pydantic AI agent, not a {type(agent).__name__}.")
    capabilities: list[AbstractCapability[Any]] = []
    agent.effective_root_capability.apply(capabilities.append)
    for capability in capabilities:
        while isinstance(capability, WrapperCapability):
            capability = capability.wrapped
        if isinstance(capability, ClawCapability):
            return capability
    return None


def unattended(agent: AbstractAgent[Any, Any], supervisor: Supervisor | None) -> ClawCapability:
    """The capability for runs that nobody could resume. It is like the agent's own, if the agent has one."""
    claw = copy(claw_of(agent) or ClawCapability(supervisor=supervisor))
    claw.supervisor, claw._may_pause = supervisor or claw.supervisor, False
    return claw
