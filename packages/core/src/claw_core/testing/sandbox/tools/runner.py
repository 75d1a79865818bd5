"""Lists the built-in tools, and runs a call that has passed the vendor's checks."""

from dataclasses import dataclass, replace
from functools import cache

from claw_core.testing.sandbox.apps import Apps
from claw_core.testing.sandbox.catalog import ServedTool, Vendor, read_catalog
from claw_core.testing.sandbox.routing import Json
from claw_core.testing.sandbox.tools import github, gmail, slack
from claw_core.testing.sandbox.tools.definition import listing_item

_BUILT_IN_TOOLS = {
    (tool.vendor, tool.name): tool
    for toolkit in (gmail.toolkit, slack.toolkit, github.toolkit)
    for tool in toolkit.tools
}


@cache
def built_in_catalog() -> list[ServedTool]:
    items = [listing_item(tool) for tool in _BUILT_IN_TOOLS.values()]
    return [replace(tool, built_in=True) for tool in read_catalog(items)]


@dataclass(frozen=True)
class Execution:
    """A call that reached its tool.

    Attributes:
        vendor: Either "arcade" or "composio".
        tool: The vendor's name for the tool.
        version: The version of the tool that ran.
        user_id: The user whom the call was made for.
        arguments: The arguments as they were received.
    """

    vendor: Vendor
    tool: str
    version: str
    user_id: str
    arguments: Json


class ToolRunner:
    def __init__(self) -> None:
        self.executions: list[Execution] = []
        self._apps: dict[str, Apps] = {}

    def apps(self, user_id: str) -> Apps:
        if user_id not in self._apps:
            self._apps[user_id] = Apps.seeded(user_id)
        return self._apps[user_id]

    def run(self, tool: ServedTool, version: str | None, user_id: str, arguments: Json) -> Json:
        """Raises `AppError` if the tool refuses the arguments or fails."""
        built_in = _BUILT_IN_TOOLS.get((tool.vendor, tool.name))
        if built_in and tool.built_in:
            built_in.check(arguments)
        self.executions.append(Execution(tool.vendor, tool.name, version or tool.version, user_id, arguments))
        if built_in is None:
            return {"tool": tool.name, "arguments": arguments}
        return built_in.run(self.apps(user_id), built_in.known_arguments(arguments))
