"""Runs that nobody attends: for another agent, and on an event."""

from typing import TYPE_CHECKING, Any

from pydantic_ai import AgentRunResult, DeferredToolRequests, ModelMessage, ModelRequest, ToolReturnPart
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import ReinjectSystemPrompt
from pydantic_core import to_json

from claw_core import ClawError, Event, Supervisor, adapter
from claw_core.adapter import ANSWERS_PER_HOUR, EventRun, Histories, in_thread
from claw_pydantic_ai.capability import ClawCapability, unattended

if TYPE_CHECKING:
    from claw_core.relay import RelayClient


async def _run(
    agent: AbstractAgent[Any, Any], claw: ClawCapability, text: str, **options: Any
) -> AgentRunResult[Any]:
    capabilities = [*options.pop("capabilities", ()), claw]
    result: AgentRunResult[Any] = await agent.run(text, capabilities=capabilities, **options)
    if isinstance(result.output, DeferredToolRequests):
        raise ClawError(
            "One of the agent's own tools deferred its call, and nobody can resume this run. "
            "Answer such calls with a HandleDeferredToolCalls capability."
        )
    return result


def _starts_turn(message: ModelMessage) -> bool:
    return isinstance(message, ModelRequest) and not any(
        isinstance(part, ToolReturnPart) for part in message.parts
    )


class AgentParticipant:
    """An agent as a channel or a team takes it. Its conversations are kept in memory.

    Args:
        agent: The agent. These runs are supervised, even if it has no `ClawCapability`.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        deps: The dependencies for each run.
    """

    def __init__(
        self, agent: AbstractAgent[Any, Any], supervisor: Supervisor | None = None, *, deps: Any = None
    ) -> None:
        self._agent, self._claw, self._deps = agent, unattended(agent, supervisor), deps
        self._histories = Histories(_starts_turn)
        self.supervisor = self._claw.supervisor

    async def respond(self, text: str, conversation: str) -> str:
        """Run the agent, and give its answer. A structured one is given as JSON.

        Args:
            text: The message.
            conversation: The id of the conversation that the message continues.
        """
        result = await _run(
            self._agent,
            self._claw,
            text,
            message_history=self._histories.of(conversation),
            conversation_id=conversation,
            deps=self._deps,
            capabilities=[ReinjectSystemPrompt()],  # It is in the first turn, which is not kept for ever.
        )
        self._histories.keep(conversation, result.all_messages())
        return result.output if isinstance(result.output, str) else to_json(result.output).decode()


async def stay_online(
    agent: AbstractAgent[Any, Any],
    client: "RelayClient | None" = None,
    *,
    supervisor: Supervisor | None = None,
    deps: Any = None,
    **options: Any,
) -> None:
    """Answer the relay's messages with the agent, until cancelled.

    Args:
        agent: The agent.
        client: The connection. The default is the configured one.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        deps: The dependencies for each run.
        options: The options of `Channel`.
    """
    participant = await in_thread(AgentParticipant, agent, supervisor, deps=deps)
    await adapter.stay_online(participant, client, **options)


async def run_on_event(
    agent: AbstractAgent[Any, Any],
    instruction: str,
    event: Event,
    *,
    supervisor: Supervisor | None = None,
    answers_per_hour: int = ANSWERS_PER_HOUR,
    **options: Any,
) -> AgentRunResult[Any] | None:
    """Run the agent on an event, as that event's user. A call that asks is held.

    It gives None if the event has been handled already, or if an agent's own write caused it. After a failure,
    call it again: no write is repeated.

    Args:
        agent: The agent. This run is supervised, even if it has no `ClawCapability`.
        instruction: What to do with the event. It is the only authority, so put none of the payload into it.
        event: The event, from `toolbox.triggers` or of your own making.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        answers_per_hour: How many events from one sender may lead to something being sent, before that asks.
        **options: Further arguments of `agent.run`, such as `deps`.
    """
    claw = await in_thread(unattended, agent, supervisor)
    async with EventRun(claw.supervisor, instruction, event, answers_per_hour) as run:
        if not run.is_due:
            return None
        return await _run(
            agent, claw, run.prompt, conversation_id=run.session_id, user_id=event.user_id, **options
        )
