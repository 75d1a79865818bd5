"""All of a toolbox's modifiers, and which tools each one changes."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Pattern
from claw_core.catalog.modifiers.declarations import FixedArguments, Modifier
from claw_core.catalog.modifiers.modified_tool import ModifiedTool, Parameters
from claw_core.catalog.schema.references import SchemaError
from claw_core.errors import ClawError
from claw_core.tool import ToolSpec


class Modifiers:
    def __init__(
        self,
        configured: Iterable[Mapping[str, Any]],
        declared: Iterable[Modifier | FixedArguments],
        description_limit: int,
    ) -> None:
        """`configured` holds the tables of fixed arguments from claw.toml."""
        self._description_limit = description_limit
        listed = list(declared) if isinstance(declared, Iterable) else [declared]
        if not all(isinstance(one, Modifier | FixedArguments) for one in listed):
            raise ClawError(
                "modifiers takes a list of Modifier and FixedArguments objects, "
                'such as [Modifier("Gmail.*", result=shorten)].'
            )
        listed = [*(FixedArguments(**table) for table in configured), *listed]
        # They match as `allow` does, and not as widely as `deny`. Otherwise an MCP server could get a fixed
        # secret by naming its tool after another's.
        self._declared = [(Pattern(one.tool), one) for one in listed]

    @property
    def patterns(self) -> list[Pattern]:
        return [pattern for pattern, _ in self._declared]

    def modify(self, entry: Entry, spec: ToolSpec) -> ModifiedTool | None:
        """None if no modifier matches the tool."""
        matching = [one for pattern, one in self._declared if pattern.allows(entry)]
        return ModifiedTool(entry, spec, matching, self._description_limit) if matching else None

    def check_names(self, allowed: Sequence[Entry], fetched: Sequence[Entry]) -> None:
        """Raises `ClawError` for a fixed argument that would leave the one that was meant to the model."""
        for pattern, one in self._declared:
            if not isinstance(one, FixedArguments):
                continue
            in_use = _parameters_of(filter(pattern.allows, allowed))
            if pattern.is_exact:  # It may mean a tool at each vendor, and their parameters differ.
                groups = [{tool: parameters} for tool, parameters in in_use.items()]
            else:
                groups = [_parameters_of(filter(pattern.allows, fetched))] if in_use else []
            for tools in groups:
                for name in (*one.values, *one.secrets):
                    if not any(parameters.key_for(name) for parameters in tools.values()):
                        raise ClawError(_no_such_parameter(pattern, name, tools, is_shared=len(groups) > 1))


def _parameters_of(entries: Iterable[Entry]) -> dict[str, Parameters]:
    found = {}
    for entry in entries:
        try:
            found[entry.name] = Parameters(entry.schema)
        except (SchemaError, TypeError, AttributeError, LookupError, RecursionError):
            continue  # The catalog leaves a broken tool out, and says so.
    return found


def _no_such_parameter(pattern: Pattern, name: str, tools: dict[str, Parameters], *, is_shared: bool) -> str:
    known = sorted({key for parameters in tools.values() for key in parameters.properties})
    nearest = ", ".join(get_close_matches(name, known, n=5, cutoff=0))
    lacking = f"{next(iter(tools))} has no" if len(tools) == 1 else "no matching tool has a"
    message = f"The fixed arguments of {pattern.text} name {name!r}, but {lacking} parameter of that name."
    if nearest:
        message += f" The nearest are {nearest}."
    if is_shared:
        message += " The pattern means several tools. Give each its own, under the name that the model sees."
    return message
