"""Which triggers a toolbox's filter allows.

Only the trigger's name is used, so an event that arrives is judged even while the vendor cannot be reached. A name
does not show where its toolkit ends, as in MICROSOFT_TEAMS_NEW_MESSAGE, so each way to split it is tried.
"""

from collections.abc import Sequence
from contextlib import suppress

from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter, Pattern, is_switched_off, selects
from claw_core.providers.base import Provider
from claw_core.providers.composio import Composio
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.text import squash
from claw_core.tool import ToolDefinition

_MOST_TOOLKIT_WORDS = 5


def _readings_of(name: str, provider: Provider) -> list[Entry]:
    """The trigger as a tool of each toolkit that it may belong to."""
    parts = name.upper().split("_")
    toolkits = (
        "_".join(parts[:count]).lower() for count in range(1, min(len(parts), _MOST_TOOLKIT_WORDS) + 1)
    )
    return [Entry(provider, ToolDefinition(name.upper(), toolkit, "", {})) for toolkit in toolkits]


def admits_trigger(rules: Filter, provider: Provider, name: str) -> bool:
    """A trigger is allowed with any tool of its toolkit, unless it is denied. `name` may be a toolkit's too."""
    readings = _readings_of(name, provider)
    for entry in readings:
        if is_switched_off(provider, entry.toolkit_key) or any(rule.matches(entry) for rule in rules.deny):
            return False
    if provider.toolkits:
        readings = [entry for entry in readings if entry.toolkit_key in map(squash, provider.toolkits)]
    if rules.allow is None:
        return bool(readings)
    return any(
        selects(rule, entry) or rule.is_within_toolkit(entry) for rule in rules.allow for entry in readings
    )


def matches_a_trigger(pattern: Pattern, tools: Sequence[Entry]) -> Operation[bool]:
    """For a pattern that matches no tool: whether it is meant for a trigger of these tools' toolkits."""
    toolkits = {(tool.provider, tool.definition.toolkit): tool for tool in tools}
    for (provider, toolkit), tool in toolkits.items():
        if isinstance(provider, Composio) and pattern.is_within_toolkit(tool):
            with suppress(VendorError):  # The pattern is then reported, as any other that matches nothing.
                for trigger in (yield from provider.triggers.of_toolkit(toolkit)):
                    if any(map(pattern.matches, _readings_of(trigger.name, provider))):
                        return True
    return False
