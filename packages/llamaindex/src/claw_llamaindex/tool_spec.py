"""A toolbox's tools as LlamaIndex tools."""

from typing import TYPE_CHECKING, Any

from llama_index.core.objects import ObjectRetriever
from llama_index.core.tools import BaseTool

from claw_core import Mcp, Toolbox, adapter
from claw_llamaindex._compat import let_memory_hold_images
from claw_llamaindex.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.teams import Team


class ToolRetriever(ObjectRetriever[Any]):
    """An agent asks it with the user's message, and again with a tool's name, for which that tool comes first."""

    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self._limit = limit

    def retrieve(self, str_or_query_bundle: Any) -> list[Any]:
        query = getattr(str_or_query_bundle, "query_str", str_or_query_bundle)
        return list(map(HostedTool, adapter.search_tools(self._toolbox, query, self._limit, adapter.Run())))

    async def aretrieve(self, str_or_query_bundle: Any) -> list[Any]:
        query = getattr(str_or_query_bundle, "query_str", str_or_query_bundle)
        return list(
            map(HostedTool, await adapter.asearch_tools(self._toolbox, query, self._limit, adapter.Run()))
        )


class ClawToolSpec:
    """A toolbox's tools for a LlamaIndex agent. One list serves every user: `acting_as` says whose call it is.

    Args:
        toolbox: The tools, and how they are called.
    """

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = adapter.checked_toolbox(toolbox)
        # Only MCP tools give images. Waiting for the first would be too late for a context that is restored with one.
        if toolbox.max_result_images and any(isinstance(provider, Mcp) for provider in toolbox.providers):
            let_memory_hold_images()

    def to_tool_list(self) -> list[BaseTool]:
        """Give each of the toolbox's tools."""
        return list(map(HostedTool, adapter.tools_of(self.toolbox)))

    async def to_tool_list_async(self) -> list[BaseTool]:
        """Do the same without blocking the event loop."""
        return list(map(HostedTool, await adapter.atools_of(self.toolbox)))

    def discovery_tools(self) -> list[BaseTool]:
        """Give claw_list_tools, claw_authorize and claw_execute, to use in place of the tools themselves."""
        return list(map(HostedTool, adapter.discovery_tools(self.toolbox)))

    def to_retriever(self, limit: int = 10) -> ToolRetriever:
        """Give an agent's `tool_retriever`, with which the model sees the tools that fit the user's message.

        Args:
            limit: The most tools to show at a step.
        """
        return ToolRetriever(self.toolbox, limit)


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """Give the five arc_* tools, with which a model can check its own work.

    Args:
        toolbox: The toolbox whose tools arc_expand_intent suggests, if any.
    """
    return list(map(HostedTool, adapter.supervision_tools(toolbox)))


def delegation_tool(team: "Team", delegator: str) -> BaseTool:
    """Give delegate_task.

    Args:
        team: The team whose members can be given a task.
        delegator: The name of the agent that will have the tool.
    """
    return HostedTool(adapter.delegation_tool(team, delegator))
