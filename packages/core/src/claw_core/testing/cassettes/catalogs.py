"""The tool definitions in a cassette: those that each toolbox allowed, and no others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.providers.base import Provider
from claw_core.testing.cassettes.bodies import Json
from claw_core.testing.cassettes.playback import canonical
from claw_core.tool import ToolDefinition

_DEFAULTS = asdict(ToolDefinition("", "", "", {}))
_ALWAYS = ("provider_name", "toolkit", "description", "schema")


def toolbox_of(providers: Sequence[Provider], rules: Filter) -> Json:
    """What decides which tools a toolbox has."""
    lists = {
        "allow": [pattern.text for pattern in rules.allow or ()],
        "deny": [pattern.text for pattern in rules.deny],
        "toolkits": [toolkit for provider in providers for toolkit in provider.toolkits],
    }
    vendors = [provider.vendor for provider in providers]
    return {"vendors": vendors} | {name: sorted(set(texts)) for name, texts in lists.items() if texts}


def entries_of(providers: Sequence[Provider], tools: list[list[Json]]) -> list[Entry]:
    return [
        Entry(provider, ToolDefinition(**fields))
        for provider, definitions in zip(providers, tools, strict=False)
        for fields in definitions
    ]


class Catalogs:
    def __init__(self, recorded: list[Json]) -> None:
        self.recorded = recorded
        self._loads: Counter[str] = Counter()

    def keep(self, toolbox: Json, providers: Sequence[Provider], catalog: Catalog) -> list[list[Json]]:
        tools = [[_fields(entry.definition) for entry in catalog.entries_of(p)] for p in providers]
        is_new = tools not in self._versions(toolbox)[-1:]
        self.recorded.append({"toolbox": toolbox, "tools": tools} if is_new else {"toolbox": toolbox})
        return tools

    def play(self, toolbox: Json) -> list[list[Json]] | None:
        """In the order of their loading, for `refresh`. The last serves any further toolbox."""
        versions, key = self._versions(toolbox), canonical(toolbox)
        self._loads[key] += 1
        return versions[: self._loads[key]][-1] if versions else None

    def _versions(self, toolbox: Json) -> list[list[list[Json]]]:
        versions: list[list[list[Json]]] = []
        for catalog in self.recorded:
            if catalog["toolbox"] == toolbox:
                versions += [catalog["tools"]] if "tools" in catalog else versions[-1:]
        return versions


def _fields(definition: ToolDefinition) -> Json:
    return {
        name: value
        for name, value in asdict(definition).items()
        if name in _ALWAYS or value != _DEFAULTS[name]
    }
