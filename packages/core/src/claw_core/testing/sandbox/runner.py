"""Carries out a call that has passed the vendor's checks."""

from dataclasses import dataclass

from .apps import Apps
from .catalog import ServedTool, Vendor
from .exchange import Json
from .tools import WORKING_TOOLS


@dataclass(frozen=True)
class Execution:
    """A call that reached its tool, with the arguments as they were received."""

    vendor: Vendor
    tool: str
    version: str
    user_id: str
    arguments: Json


class Runner:
    def __init__(self) -> None:
        self.executions: list[Execution] = []
        self._apps: dict[str, Apps] = {}

    def apps(self, user_id: str) -> Apps:
        if user_id not in self._apps:
            self._apps[user_id] = Apps.seeded(user_id)
        return self._apps[user_id]

    def run(self, tool: ServedTool, version: str | None, user_id: str, arguments: Json) -> Json:
        """Raises `AppError` if the tool refuses the arguments or fails."""
        working = WORKING_TOOLS.get((tool.vendor, tool.name))
        if working and tool.built_in:
            working.check(arguments)
        self.executions.append(Execution(tool.vendor, tool.name, version or tool.version, user_id, arguments))
        if working is None:
            return {"tool": tool.name, "arguments": arguments}
        return working.run(self.apps(user_id), working.understood(arguments))
