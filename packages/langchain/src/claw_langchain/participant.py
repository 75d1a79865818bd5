"""A LangChain agent among other agents."""

from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool

from claw_core import ClawError, Supervisor, adapter
from claw_langchain.abandoned import results_for_cut_off
from claw_langchain.handler import SupervisionHandler
from claw_langchain.runs import handlers_bound_to
from claw_langchain.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient, RelayClient


def handler_for(agent: Runnable[Any, Any], supervisor: Supervisor | None) -> SupervisionHandler:
    """The agent's bound handler, or else a new one. Without any, its own tools would be open to strangers."""
    if not isinstance(agent, Runnable):
        raise ClawError(f"Give an agent, such as create_agent makes, not {type(agent).__name__}.")
    bound = [handler for handler in handlers_bound_to(agent) if isinstance(handler, SupervisionHandler)]
    return bound[0] if bound and supervisor in (None, bound[0].supervisor) else SupervisionHandler(supervisor)


class AgentParticipant:
    """A LangChain agent as a member of a team, or as the agent behind a channel.

    Without a checkpointer, its conversations are kept in memory.

    Args:
        agent: An agent that takes and gives `messages`.
        supervisor: Judges its calls. The default is that of its bound handler, or else the configured one.
    """

    def __init__(self, agent: Runnable[Any, Any], supervisor: Supervisor | None = None) -> None:
        self._handler = handler_for(agent, supervisor)
        self.supervisor = self._handler.supervisor
        self._agent = agent
        self._histories = adapter.Histories[BaseMessage](lambda message: isinstance(message, HumanMessage))

    async def respond(self, text: str, conversation: str) -> str:
        """Run the agent on another agent's message, and give its answer.

        Args:
            text: The message.
            conversation: Messages with the same one share a history.
        """
        config: RunnableConfig = {"callbacks": [self._handler], "configurable": {"thread_id": conversation}}
        earlier = [*self._histories.of(conversation), *results_for_cut_off(await self._checkpointed(config))]
        state = await self._agent.ainvoke({"messages": [*earlier, HumanMessage(text)]}, config)
        if state.get("__interrupt__"):
            raise ClawError(
                f"The agent paused on thread {conversation!r}, for an answer that only you can give."
            )
        if not getattr(self._agent, "checkpointer", None):
            self._histories.keep(conversation, state["messages"])
        return str(state["messages"][-1].text)

    async def _checkpointed(self, config: RunnableConfig) -> list[Any]:
        saver = getattr(self._agent, "checkpointer", None)
        # Not the graph's state: that includes pending writes, which a new message discards.
        if not (saver and hasattr(saver, "aget") and (checkpoint := await saver.aget(config))):
            return []
        messages = checkpoint["channel_values"].get("messages")
        return messages if isinstance(messages, list) else []


async def stay_online(
    agent: Runnable[Any, Any],
    client: "RelayClient | None" = None,
    *,
    supervisor: Supervisor | None = None,
    **options: Any,
) -> None:
    """Answer the relay's messages with the agent, until cancelled.

    Args:
        agent: An agent that takes and gives `messages`.
        client: The connection to use. The default is the configured one.
        supervisor: Judges the agent's calls. The default is that of its bound handler, or else the configured one.
        **options: Those of `Channel`.
    """
    participant = await adapter.in_thread(AgentParticipant, agent, supervisor)
    await adapter.stay_online(participant, client, **options)


def relay_tools(client: "RelayClient | BlockingRelayClient", *, ask_seconds: float = 120) -> list[BaseTool]:
    """Give the tools with which an agent finds, tells and asks others, votes, and uses KNOWN.md.

    Args:
        client: The connection that the tools use.
        ask_seconds: How long relay_ask_agent waits for an answer.
    """
    return [HostedTool.of(tool) for tool in adapter.relay_tools(client, ask_seconds)]
