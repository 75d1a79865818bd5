"""A toolbox's tools as LlamaIndex tools."""

from llama_index.core.tools import BaseTool

from claw_core import Toolbox
from claw_llamaindex.tool import HostedTool


class ClawToolSpec:
    """One list of tools serves every user: `acting_as` says whose call it is."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox

    def to_tool_list(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox, spec) for spec in self.toolbox.tools()]

    async def to_tool_list_async(self) -> list[BaseTool]:
        return [HostedTool(self.toolbox, spec) for spec in await self.toolbox.atools()]
