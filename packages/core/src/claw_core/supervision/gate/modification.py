"""Calls whose arguments the application changes before they are reviewed.

Its functions may give other values on each run, such as the time. So such a call is known by what the model
proposed, and once it has asked, it keeps the arguments that the person was shown.
"""

from collections.abc import Callable, Mapping
from typing import Any

from claw_core.outcome import Failed
from claw_core.sans_io import Operation
from claw_core.serialization import digest
from claw_core.tool import ToolCall

#: Gives the call to review. It is passed the arguments that a person has been shown for it, if there are any.
Modify = Callable[[ToolCall, Mapping[str, Any] | None], Operation[ToolCall | Failed]]


def changes_to(call: ToolCall) -> dict[str, Any]:
    """What the application did to the model's arguments. The rest is not stored, as it may hold secrets."""
    before, after = call.proposed, call.arguments
    if before is None or digest(dict(before)) == digest(dict(after)):
        return {}
    changed = {
        key: value
        for key, value in after.items()
        if key not in before or digest(before[key]) != digest(value)
    }
    return {"set": changed, "removed": sorted(before.keys() - after.keys())}


def changes_key(call: ToolCall) -> str:
    changes = changes_to(call)
    return digest(changes) if changes else ""


def with_changes(arguments: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in arguments.items() if key not in changes.get("removed", ())}
    return kept | dict(changes.get("set", {}))
