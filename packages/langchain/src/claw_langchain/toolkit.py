"""A toolbox's tools as LangChain tools."""

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import ConfigDict

from claw_core import Toolbox
from claw_langchain.tool import HostedTool


class ClawToolkit(BaseToolkit):
    """One list of tools serves every user: each run says whose call it is."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    toolbox: Toolbox

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox=toolbox)  # type: ignore[call-arg]

    def get_tools(self) -> list[BaseTool]:
        return [HostedTool.of(self.toolbox.offer(spec)) for spec in self.toolbox.tools()]

    async def aget_tools(self) -> list[BaseTool]:
        return [HostedTool.of(self.toolbox.offer(spec)) for spec in await self.toolbox.atools()]


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """The five arc_* tools. With a toolbox, arc_expand_intent suggests its tools."""
    from claw_core.toolbox.supervision_tools import supervision_tools

    return [HostedTool.of(offered) for offered in supervision_tools(toolbox)]
