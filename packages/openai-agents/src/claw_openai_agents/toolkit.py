"""A toolbox's tools, and claw's own, as the SDK's function tools."""

from typing import TYPE_CHECKING

from agents import Tool

from claw_core import Toolbox, adapter
from claw_openai_agents.tool import function_tool_for

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient, RelayClient
    from claw_core.teams import Team


class ClawToolkit:
    """A toolbox's tools for an agent. One list serves every user: a run's context or `acting_as` names theirs.

    Args:
        toolbox: The tools, and how they are called.
    """

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = adapter.checked_toolbox(toolbox)

    def get_tools(self) -> list[Tool]:
        """Give each of the toolbox's tools."""
        return self._function_tools(adapter.tools_of(self.toolbox))

    async def aget_tools(self) -> list[Tool]:
        """Do the same without blocking the event loop."""
        return self._function_tools(await adapter.atools_of(self.toolbox))

    def get_discovery_tools(self) -> list[Tool]:
        """Give claw_list_tools, claw_authorize and claw_execute, to use in place of the tools themselves."""
        return self._function_tools(adapter.discovery_tools(self.toolbox))

    def _function_tools(self, tools: list[adapter.Tool]) -> list[Tool]:
        return [function_tool_for(tool, pauses_for_consent=self.toolbox.pause_for_consent) for tool in tools]


def supervision_tools(toolbox: Toolbox | None = None) -> list[Tool]:
    """Give the five arc_* tools, with which a model can check its own work.

    Args:
        toolbox: The toolbox whose tools arc_expand_intent suggests, if any.
    """
    return [function_tool_for(tool) for tool in adapter.supervision_tools(toolbox)]


def relay_tools(client: "RelayClient | BlockingRelayClient", *, ask_seconds: float = 120) -> list[Tool]:
    """Give the tools with which an agent finds, tells and asks others, votes, and uses KNOWN.md.

    Args:
        client: The connection that the tools use.
        ask_seconds: How long relay_ask_agent waits for an answer.
    """
    return [function_tool_for(tool) for tool in adapter.relay_tools(client, ask_seconds)]


def delegation_tool(team: "Team", delegator: str) -> Tool:
    """Give delegate_task.

    Args:
        team: The team whose members can be given a task.
        delegator: The name of the agent that will have the tool.
    """
    return function_tool_for(adapter.delegation_tool(team, delegator))
