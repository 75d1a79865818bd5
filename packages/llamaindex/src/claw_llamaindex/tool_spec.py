"""A toolbox's tools as LlamaIndex tools."""

from typing import TYPE_CHECKING

from llama_index.core.tools import BaseTool

from claw_core import Toolbox
from claw_core.toolbox.discovery import discovery_tools
from claw_llamaindex.retriever import ToolRetriever
from claw_llamaindex.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.teams import Team


class ClawToolSpec:
    """One list of tools serves every user: `acting_as` says whose call it is."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox

    def to_tool_list(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox.offer(spec)) for spec in self.toolbox.tools()]

    async def to_tool_list_async(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox.offer(spec)) for spec in await self.toolbox.atools()]

    def discovery_tools(self) -> list[BaseTool]:
        """claw_list_tools, claw_authorize and claw_execute, in place of the tools themselves."""
        return [HostedTool(offered) for offered in discovery_tools(self.toolbox)]

    def to_retriever(self, limit: int = 10) -> ToolRetriever:
        """For an agent's `tool_retriever`: at each step the model sees the tools that fit the user's message."""
        return ToolRetriever(self.toolbox, limit)


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """The five arc_* tools. With a toolbox, arc_expand_intent suggests its tools."""
    from claw_core.toolbox.supervision_tools import supervision_tools

    return [HostedTool(offered) for offered in supervision_tools(toolbox)]


def delegation_tool(team: "Team", delegator: str) -> BaseTool:
    """delegate_task, for the agent that goes by the name `delegator`."""
    from claw_core.teams.tools import delegation_tool

    return HostedTool(delegation_tool(team, delegator))
