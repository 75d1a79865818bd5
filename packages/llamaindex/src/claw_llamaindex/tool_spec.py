"""A toolbox's tools as LlamaIndex tools."""

from llama_index.core.tools import BaseTool

from claw_core import Toolbox
from claw_llamaindex.tool import HostedTool


class ClawToolSpec:
    """One list of tools serves every user: `acting_as` says whose call it is."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox

    def to_tool_list(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox.offer(spec)) for spec in self.toolbox.tools()]

    async def to_tool_list_async(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox.offer(spec)) for spec in await self.toolbox.atools()]


def supervision_tools(toolbox: Toolbox | None = None) -> list[BaseTool]:
    """The five arc_* tools. With a toolbox, arc_expand_intent suggests its tools."""
    from claw_core.toolbox.supervision_tools import supervision_tools

    return [HostedTool(offered) for offered in supervision_tools(toolbox)]
