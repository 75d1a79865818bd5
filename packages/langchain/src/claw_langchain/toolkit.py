"""A toolbox's tools as LangChain tools."""

from typing import TYPE_CHECKING

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import ConfigDict

from claw_core import Toolbox, sans_io
from claw_core.gc_pause import gc_paused
from claw_core.toolbox.discovery import discovery_tools
from claw_langchain.tool import HostedTool

if TYPE_CHECKING:
    from claw_core.teams import Team
    from claw_langchain.retriever import ToolRetriever


class ClawToolkit(BaseToolkit):
    """One list of tools serves every user: each run says whose call it is."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    toolbox: Toolbox

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox=toolbox)  # type: ignore[call-arg]

    def get_tools(self, *, defer_loading: bool = False) -> list[BaseTool]:
        """With `defer_loading`, ToolSearchMiddleware hides each tool until a search finds it."""
        specs = sans_io.run(self.toolbox.catalog()).specs if defer_loading else self.toolbox.tools()
        with gc_paused():
            return [HostedTool.of(self.toolbox.offer(spec), deferred=defer_loading) for spec in specs]

    async def aget_tools(self, *, defer_loading: bool = False) -> list[BaseTool]:
        await sans_io.arun(self.toolbox.catalog())
        return self.get_tools(defer_loading=defer_loading)

    def get_discovery_tools(self) -> list[BaseTool]:
        """claw_list_tools, claw_authorize and claw_execute, in place of the tools themselves."""
        return [HostedTool.of(offered) for offered in discovery_tools(self.toolbox)]

    def get_retriever(self, limit: int = 5) -> "ToolRetriever":
        """claw's ranking, for `ToolSearchMiddleware(retriever=...)`."""
        from claw_langchain.retriever import ToolRetriever

        return ToolRetriever(self.toolbox, limit)


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """The five arc_* tools. With a toolbox, arc_expand_intent suggests its tools."""
    from claw_core.toolbox.supervision_tools import supervision_tools

    return [HostedTool.of(offered) for offered in supervision_tools(toolbox)]


def delegation_tool(team: "Team", delegator: str) -> BaseTool:
    """delegate_task, for the agent that goes by the name `delegator`."""
    from claw_core.teams.tools import delegation_tool

    return HostedTool.of(delegation_tool(team, delegator))
