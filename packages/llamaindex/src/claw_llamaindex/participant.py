"""A LlamaIndex agent among other agents."""

import asyncio
from typing import TYPE_CHECKING, Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import BaseTool
from workflows import Context
from workflows.handler import WorkflowHandler

from claw_core import Supervisor, adapter
from claw_core.adapter import Histories, LruCache, supervisor_or_default
from claw_llamaindex.supervision import supervise, supervision_of
from claw_llamaindex.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient, RelayClient

_CONTEXTS_KEPT = 256


def supervise_again(agent: BaseWorkflowAgent | AgentWorkflow, supervisor: Supervisor | None) -> Supervisor:
    """Even an agent that is supervised may have gained a tool since, which would be open to strangers."""
    earlier = supervision_of(agent)
    supervisor = supervisor_or_default(supervisor or (earlier.supervisor if earlier else None))
    pause_seconds = earlier.pause_seconds if earlier else None
    supervise(agent, supervisor, pause=pause_seconds is not None, pause_seconds=pause_seconds or 0)
    return supervisor


async def result_of(run: WorkflowHandler) -> Any:
    """Wait for a run. If the wait is cancelled, stop the run, which would otherwise go on writing."""
    try:
        return await asyncio.shield(run)
    except asyncio.CancelledError:
        await run.cancel_run()
        raise


class AgentParticipant:
    """An agent as a channel or a team takes it. Its conversations are kept in memory.

    Args:
        agent: The agent or workflow. It is supervised, if it is not yet.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
    """

    def __init__(
        self, agent: BaseWorkflowAgent | AgentWorkflow, supervisor: Supervisor | None = None
    ) -> None:
        self.supervisor, self._agent = supervise_again(agent, supervisor), agent
        self._contexts: LruCache[str, Context] = LruCache(_CONTEXTS_KEPT)
        self._histories = Histories[ChatMessage](lambda message: message.role == "user")

    async def respond(self, text: str, conversation: str) -> str:
        """Run the agent, and give its answer.

        Args:
            text: The message.
            conversation: The id of the conversation that the message continues.
        """
        # A Context whose run failed cannot be used again, so it is put back only at the end. The history
        # is kept apart from it, and so outlasts a failure.
        context = self._contexts.pop(conversation, None) or Context(self._agent)
        run = self._agent.run(text, chat_history=self._histories.of(conversation), ctx=context)
        answer = await result_of(run)
        self._contexts[conversation] = context
        memory = await context.store.get("memory")
        self._histories.keep(conversation, await memory.aget_all())
        return str(answer)


async def stay_online(
    agent: BaseWorkflowAgent | AgentWorkflow,
    client: "RelayClient | None" = None,
    *,
    supervisor: Supervisor | None = None,
    **options: Any,
) -> None:
    """Answer the relay's messages with the agent, until cancelled.

    Args:
        agent: The agent or workflow.
        client: The connection. The default is the configured one.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        options: The options of `Channel`.
    """
    participant = await adapter.in_thread(AgentParticipant, agent, supervisor)
    await adapter.stay_online(participant, client, **options)


def relay_tools(client: "RelayClient | BlockingRelayClient", *, ask_seconds: float = 120) -> list[BaseTool]:
    """Give the tools with which an agent finds, tells and asks others, votes, and uses KNOWN.md.

    Args:
        client: The connection that the tools use.
        ask_seconds: How long relay_ask_agent waits for an answer.
    """
    return list(map(HostedTool, adapter.relay_tools(client, ask_seconds)))
