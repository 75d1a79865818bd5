"""Lists the built-in tools, and runs a call that has passed the vendor's checks."""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from claw_core.sans_io import Invoke
from claw_core.testing.sandbox.apps import AppError, Apps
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
        #: The functions that a test has put in the place of tools.
        self.responders: dict[tuple[Vendor, str], Callable[[Execution], Any]] = {}
        self._apps: dict[str, Apps] = {}

    def apps(self, user_id: str) -> Apps:
        if user_id not in self._apps:
            self._apps[user_id] = Apps.seeded(user_id)
        return self._apps[user_id]

    def run(self, tool: ServedTool, version: str | None, user_id: str, arguments: Json) -> Any:
        """Raises `AppError` if the tool refuses the arguments or fails."""
        built_in = _BUILT_IN_TOOLS.get((tool.vendor, tool.name))
        if built_in and tool.built_in:
            built_in.check(arguments)
        execution = Execution(tool.vendor, tool.name, version or tool.version, user_id, arguments)
        self.executions.append(execution)
        if responder := self.responders.get((tool.vendor, tool.name)):
            return _response(responder, execution)
        if built_in is None:
            return {"tool": tool.name, "arguments": arguments}
        return built_in.run(self.apps(user_id), built_in.known_arguments(arguments))


def _response(responder: Callable[[Execution], Any], execution: Execution) -> Any:
    try:
        return json.loads(json.dumps(Invoke(responder, deepcopy(execution)).run()))
    except Exception as error:
        raise AppError(422, f"{type(error).__name__}: {error}") from None
