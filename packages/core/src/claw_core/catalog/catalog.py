"""The tools that a toolbox holds, found by any spelling of their names."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter
from claw_core.catalog.modifiers.modified_tool import ModifiedTool
from claw_core.catalog.modifiers.modifiers import Modifiers
from claw_core.catalog.schema.references import SchemaError
from claw_core.errors import ClawError, ClawWarning
from claw_core.gc_pause import gc_paused
from claw_core.outcome import Denied, Failed
from claw_core.providers.base import Provider
from claw_core.text import squash
from claw_core.tool import ToolDefinition, ToolSpec

if TYPE_CHECKING:
    from claw_core.catalog.search import Index

_MODEL_TOOL_LIMIT = 128


@dataclass(frozen=True, slots=True)
class Changes:
    """What `Toolbox.refresh` found. Tools are given by the names that models see.

    Attributes:
        added: The tools that are new.
        changed: The tools whose definitions have changed.
        removed: The tools that are gone. They can no longer be called.
    """

    added: tuple[str, ...]
    changed: tuple[str, ...]
    removed: tuple[str, ...]

    def __str__(self) -> str:
        parts = {"Added": self.added, "Changed": self.changed, "Removed": self.removed}
        lines = []
        for what, names in parts.items():
            if names:
                more = ", ..." if len(names) > 10 else ""
                lines.append(f"{what} {len(names)}: {', '.join(names[:10])}{more}.")
        return " ".join(lines) or "Nothing has changed."


class Catalog:
    """The tools that were fetched for a toolbox. Only those that its filter admits can be called."""

    @gc_paused()
    def __init__(
        self,
        providers: Sequence[Provider],
        entries: Sequence[Entry],
        rules: Filter,
        show: Callable[[Entry], ToolSpec],
        modifiers: Modifiers,
    ) -> None:
        self._modifiers = modifiers
        self._providers = providers
        self._rules = rules
        self._allowed: dict[str, tuple[Entry, ToolSpec]] = {}
        #: The allowed tools that a modifier matches, by name.
        self.modified: dict[str, ModifiedTool] = {}
        self._by_name: dict[str, list[Entry]] = {}
        self._by_spelling: dict[str, list[Entry]] = {}
        self._broken: dict[Entry, str] = {}
        #: The providers that could not be listed, and why.
        self.unavailable: Mapping[Provider, ClawError] = {}
        for entry in sorted(entries, key=lambda entry: (entry.name, entry.definition.provider_name)):
            for name in {entry.name, entry.definition.provider_name}:
                self._by_name.setdefault(name, []).append(entry)
            for spelling in {entry.full_key, squash(entry.name)}:
                self._by_spelling.setdefault(spelling, []).append(entry)
            if rules.admits(entry):
                self._admit(entry, show)

    def _admit(self, entry: Entry, show: Callable[[Entry], ToolSpec]) -> None:
        if entry.name in self._allowed:
            other = self._allowed[entry.name][0]
            if other.provider is not entry.provider:
                raise ClawError(f"Two providers offer a tool named {entry.name}. Give each its own prefix=.")
            self._broken[entry] = (
                f"its name differs from {other.definition.provider_name} only in letter case or separators"
            )
            return
        try:
            spec = show(entry)
            if modified := self._modifiers.modify(entry, spec):
                self.modified[entry.name], spec = modified, modified.spec
            self._allowed[entry.name] = entry, spec
        except SchemaError as error:
            self._broken[entry] = str(error)

    @property
    def specs(self) -> list[ToolSpec]:
        return [spec for _, spec in self._allowed.values()]

    @cached_property
    def index(self) -> "Index":
        from claw_core.catalog.search import Index

        return Index(self.specs)

    def argument_names(self, name: str) -> set[str]:
        """Those that the model is shown for an allowed tool, and those that its vendor may get."""
        _, spec = self._allowed[name]
        vendors = self.modified[name].vendors_spec if name in self.modified else spec
        return {*spec.parameters["properties"], *vendors.parameters["properties"]}

    def entries_of(self, provider: Provider) -> list[Entry]:
        return [entry for entry, _ in self._allowed.values() if entry.provider is provider]

    def connectable(self, provider: Provider) -> list[Entry]:
        """The entries for which a user can connect an account at a provider."""
        stand_in = provider.login_stand_in
        return [Entry(provider, stand_in)] if stand_in else self.entries_of(provider)

    def changes_since(self, before: "Catalog | None") -> Changes:
        old, new = before._allowed if before else {}, self._allowed
        changed = (name for name in new if name in old and new[name][0].definition != old[name][0].definition)
        return Changes(
            *(tuple(sorted(names)) for names in (new.keys() - old.keys(), changed, old.keys() - new.keys()))
        )

    def get(self, name: str) -> tuple[Entry, ToolSpec]:
        """`resolve`, for a name that the application or a person gave."""
        found = self.resolve(name)
        if isinstance(found, Denied):
            raise ClawError(f"{found.reason} See `allow` and `deny`, in claw.toml or on the Toolbox.")
        if isinstance(found, Failed):
            raise ClawError(found.message)
        return found

    def toolkit_of(self, entry: Entry) -> list[ToolDefinition]:
        """The allowed tools of the entry's toolkit."""
        return [
            other.definition
            for other, _ in self._allowed.values()
            if other.provider is entry.provider and other.toolkit_key == entry.toolkit_key
        ]

    @property
    def broken(self) -> list[str]:
        return [f"{entry.definition.provider_name}: {cause}" for entry, cause in self._broken.items()]

    def providers_of(self, name: str) -> list[Provider]:
        """Those that have listed a tool of this name, whether or not it is allowed."""
        return [entry.provider for entry in self._named(_bare(name))]

    def _named(self, name: str) -> list[Entry]:
        return self._by_name.get(name) or self._by_spelling.get(squash(name), [])

    def resolve(self, name: str) -> tuple[Entry, ToolSpec] | Failed | Denied:
        """The one entry that a name means, if the filter admitted that entry."""
        if name in self._allowed:
            return self._allowed[name]
        name = _bare(name)
        found = self._named(name)
        for provider, error in self.unavailable.items():
            if not found and provider.could_own(name):
                return Failed(f"Nothing was sent, because the list of tools could not be fetched. {error}")
        if len(found) > 1 and any(entry.name in self._allowed for entry in found):
            return Failed(
                f"{name!r} could mean {' or '.join(entry.name for entry in found)}. Use one of those."
            )
        if found and found[0] in self._broken:
            return Failed(f"{name} cannot be called, because {self._broken[found[0]]}.")
        if found and found[0].name in self._allowed and self._allowed[found[0].name][0] is found[0]:
            return self._allowed[found[0].name]
        if found or not self._rules.would_admit(name, self._providers):
            hint = "" if found else self._hint(name)
            return Denied(f"{name!r} is not one of the allowed tools.{hint}")
        return Failed(f"There is no tool named {name!r}.{self._hint(name)}")

    def _hint(self, name: str) -> str:
        nearest = get_close_matches(name.lower(), self._allowed, cutoff=0.5)
        return f" The nearest are {', '.join(nearest)}." if nearest else ""


def _bare(name: str) -> str:
    """Without a version."""
    return name[:200].partition("@")[0].strip()


def warn_if_too_many(specs: Sequence[ToolSpec]) -> None:
    if len(specs) > _MODEL_TOOL_LIMIT:
        counts = Counter(spec.toolkit for spec in specs).most_common()
        largest = ", ".join(f"{toolkit} {count}" for toolkit, count in counts[:12])
        others = f", and {len(counts) - 12} more toolkits" if len(counts) > 12 else ""
        warnings.warn(
            f"The toolbox holds {len(specs)} tools ({largest}{others}), and OpenAI's models take "
            f"{_MODEL_TOOL_LIMIT} at most. None was dropped. Narrow them with allow= or deny=, "
            "or give the agent the discovery tools.",
            ClawWarning,
            stacklevel=1,
        )
