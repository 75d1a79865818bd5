"""An agent among other agents."""

from typing import TYPE_CHECKING, Any

from agents import Agent
from pydantic_core import to_json

from claw_core import Supervisor, adapter
from claw_core.adapter import Histories, in_thread
from claw_openai_agents.runner import run_unattended
from claw_openai_agents.supervision import supervise_again

if TYPE_CHECKING:
    from claw_core.relay import RelayClient


class AgentParticipant:
    """An agent as a channel or a team takes it. Its conversations are kept in memory.

    Args:
        agent: The agent. It is supervised, if it is not yet.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        **options: Further arguments of `Runner.run`, such as `run_config`.
    """

    def __init__(self, agent: Agent[Any], supervisor: Supervisor | None = None, **options: Any) -> None:
        self._supervision = supervise_again(agent, supervisor)
        self.supervisor = self._supervision.supervisor
        self._agent, self._options = agent, options
        self._histories = Histories[Any](lambda item: item.get("role") == "user")

    async def respond(self, text: str, conversation: str) -> str:
        """Run the agent, and give its answer. A structured one is given as JSON.

        Args:
            text: The message.
            conversation: The id of the conversation that the message continues.
        """
        items = [*self._histories.of(conversation), {"role": "user", "content": text}]
        result = await run_unattended(self._agent, items, self._supervision, conversation, self._options)
        self._histories.keep(conversation, result.to_input_list())
        answer = result.final_output
        return answer if isinstance(answer, str) else to_json(answer, fallback=str).decode()


async def stay_online(
    agent: Agent[Any],
    client: "RelayClient | None" = None,
    *,
    supervisor: Supervisor | None = None,
    **options: Any,
) -> None:
    """Answer the relay's messages with the agent, until cancelled.

    Args:
        agent: The agent.
        client: The connection. The default is the configured one.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        options: The options of `Channel`.
    """
    participant = await in_thread(AgentParticipant, agent, supervisor)
    await adapter.stay_online(participant, client, **options)
