"""A toolbox's tools as LangChain tools."""

from typing import TYPE_CHECKING

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import ConfigDict

from claw_core import Toolbox, adapter
from claw_langchain.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.teams import Team
    from claw_langchain.retriever import ToolRetriever


class ClawToolkit(BaseToolkit):
    """Gives a toolbox's tools to a LangChain agent. One list serves every user, as each run says whose call it is.

    Args:
        toolbox: The tools.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    toolbox: Toolbox

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox=adapter.checked_toolbox(toolbox))  # type: ignore[call-arg]

    def get_tools(self, *, defer_loading: bool = False) -> list[BaseTool]:
        """Give the tools, and fetch their list if that has not been done.

        Args:
            defer_loading: Whether ToolSearchMiddleware hides each tool until a search finds it.
        """
        return _wrapped(adapter.tools_of(self.toolbox, are_hidden=defer_loading), deferred=defer_loading)

    async def aget_tools(self, *, defer_loading: bool = False) -> list[BaseTool]:
        """Do the same without blocking the event loop.

        Args:
            defer_loading: Whether ToolSearchMiddleware hides each tool until a search finds it.
        """
        return _wrapped(
            await adapter.atools_of(self.toolbox, are_hidden=defer_loading), deferred=defer_loading
        )

    def get_discovery_tools(self) -> list[BaseTool]:
        """Give claw_list_tools, claw_authorize and claw_execute, in place of the tools themselves."""
        return [HostedTool.of(tool) for tool in adapter.discovery_tools(self.toolbox)]

    def get_retriever(self, limit: int = 5) -> "ToolRetriever":
        """Give claw's ranking, for `ToolSearchMiddleware(retriever=...)`.

        Args:
            limit: The most of claw's tools that one search finds.
        """
        from claw_langchain.retriever import ToolRetriever  # It imports LangChain's agents.

        return ToolRetriever(self.toolbox, limit)


def _wrapped(tools: list[adapter.Tool], *, deferred: bool) -> list[BaseTool]:
    with adapter.gc_paused():
        return [HostedTool.of(tool, deferred=deferred) for tool in tools]


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """Give the five arc_* tools, with which an agent can check its own work.

    Args:
        toolbox: If there is one, arc_expand_intent suggests its tools.
    """
    return [HostedTool.of(tool) for tool in adapter.supervision_tools(toolbox)]


def delegation_tool(team: "Team", delegator: str) -> BaseTool:
    """Give the tool delegate_task.

    Args:
        team: The team whose members can be given a task.
        delegator: The name of the agent that will have the tool.
    """
    return HostedTool.of(adapter.delegation_tool(team, delegator))
