"""A LangChain agent among other agents."""

from collections import OrderedDict
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool

from claw_core import ClawError, Supervisor
from claw_core.recent import remember
from claw_langchain.handler import SupervisionHandler
from claw_langchain.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient, RelayClient

_CONVERSATIONS_KEPT = 256
_TURNS_KEPT = 20
_CUT_OFF = "The turn was stopped before this call gave a result. It may or may not have been made."


class AgentParticipant:
    """An agent that takes and gives `messages`. Without a checkpointer, its conversations are kept in memory."""

    def __init__(self, agent: Runnable[Any, Any], supervisor: Supervisor | None = None) -> None:
        if not isinstance(agent, Runnable):
            raise ClawError(f"Give an agent, such as create_agent makes, not {type(agent).__name__}.")
        callbacks = (getattr(agent, "config", None) or {}).get("callbacks") or []
        bound = [h for h in getattr(callbacks, "handlers", callbacks) if isinstance(h, SupervisionHandler)]
        # Without a handler, the agent's own tools would be open to any peer.
        self._handler = (
            bound[0]
            if bound and supervisor in (None, bound[0].supervisor)
            else SupervisionHandler(supervisor)
        )
        self.supervisor = self._handler.supervisor
        self._agent = agent
        self._histories: OrderedDict[str, list[BaseMessage]] = OrderedDict()

    async def respond(self, text: str, conversation: str) -> str:
        config: RunnableConfig = {"callbacks": [self._handler], "configurable": {"thread_id": conversation}}
        messages = [
            *self._histories.get(conversation, ()),
            *await self._missing_results(config),
            HumanMessage(text),
        ]
        state = await self._agent.ainvoke({"messages": messages}, config)
        if state.get("__interrupt__"):
            raise ClawError(
                f"The agent paused on thread {conversation!r}, for an answer that only you can give."
            )
        if not getattr(self._agent, "checkpointer", None):
            self._keep(conversation, state["messages"])
        return str(state["messages"][-1].text)

    async def _missing_results(self, config: RunnableConfig) -> list[ToolMessage]:
        """A stopped turn can leave a checkpoint with calls that have no result, which model providers refuse."""
        saver = getattr(self._agent, "checkpointer", None)
        # Not the graph's state: that includes pending writes, which a new message discards.
        if not (saver and hasattr(saver, "aget") and (checkpoint := await saver.aget(config))):
            return []
        saved, answered = checkpoint["channel_values"].get("messages"), set()
        for message in reversed(saved if isinstance(saved, list) else []):
            if not isinstance(message, ToolMessage):
                calls = getattr(message, "tool_calls", ())
                return [
                    ToolMessage(_CUT_OFF, tool_call_id=call["id"], name=call["name"], status="error")
                    for call in calls
                    if call["id"] not in answered
                ]
            answered.add(message.tool_call_id)
        return []

    def _keep(self, conversation: str, messages: list[BaseMessage]) -> None:
        starts = [at for at, message in enumerate(messages) if isinstance(message, HumanMessage)] or [0]
        remember(self._histories, conversation, messages[starts[-_TURNS_KEPT:][0] :], _CONVERSATIONS_KEPT)


async def stay_online(
    agent: Runnable[Any, Any],
    client: "RelayClient | None" = None,
    *,
    supervisor: Supervisor | None = None,
    **options: Any,
) -> None:
    """Answer the relay's messages with the agent, until cancelled. `options` are those of `Channel`."""
    from claw_core.relay import Channel

    await Channel(AgentParticipant(agent, supervisor), client, **options).run()


def relay_tools(client: "RelayClient | BlockingRelayClient", *, ask_seconds: float = 120) -> list[BaseTool]:
    """relay_send_message, relay_ask_agent and relay_list_agents."""
    from claw_core.relay.tools import relay_tools

    return [HostedTool.of(offered) for offered in relay_tools(client, ask_seconds)]
