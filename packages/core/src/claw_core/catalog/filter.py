"""Which tools a toolbox allows."""

from collections.abc import Iterable

from claw_core.catalog.entry import Entry
from claw_core.catalog.pattern import Pattern
from claw_core.providers.base import Provider, Reach, names
from claw_core.text import squash


class Filter:
    def __init__(self, allow: Iterable[str] | None, deny: Iterable[str] | None) -> None:
        self.allow = None if allow is None else [Pattern(text) for text in names(allow, "allow")]
        self.deny = [Pattern(text, denies=True) for text in names(deny, "deny")]

    def admits(self, entry: Entry) -> bool:
        if is_switched_off(entry.provider, entry.toolkit_key) or any(p.matches(entry) for p in self.deny):
            return False
        if self.allow is None:
            return entry.provider.is_default(entry.definition)
        return any(selects(pattern, entry) for pattern in self.allow)

    def would_admit(self, name: str, providers: Iterable[Provider]) -> bool:
        """Whether a tool of this name would be allowed, if there were one."""
        if any(
            squash(toolkit) in squash(name)
            for provider in providers
            for toolkit in provider.disabled_toolkits
        ):
            return False
        allowed = any(pattern.matches_name(name) for pattern in self.allow or ())
        return allowed and not any(pattern.matches_name(name) for pattern in self.deny)


def selects(pattern: Pattern, entry: Entry) -> bool:
    """Whether an allow pattern takes the entry in."""
    if not pattern.allows(entry) or (entry.definition.deprecated and not pattern.is_exact):
        return False
    return entry.provider.reach(entry.definition) is Reach.ANY_PATTERN or pattern.names_toolkit(entry)


def is_switched_off(provider: Provider, toolkit: str) -> bool:
    return any(squash(name) == squash(toolkit) for name in provider.disabled_toolkits)
