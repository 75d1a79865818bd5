"""Fetching the toolkits that a filter needs, and no others."""

from collections.abc import Iterable, Sequence

from claw_core.catalog.cache import Freshness, cached_listing
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import Filter, is_switched_off
from claw_core.catalog.pattern import Pattern
from claw_core.gc_pause import gc_paused
from claw_core.providers.base import Listing, Provider
from claw_core.sans_io import Operation, Together

Source = tuple[Provider, str | None]


class Fetcher:
    def __init__(self, providers: Sequence[Provider], freshness: Freshness) -> None:
        self._freshness = freshness
        self._providers = providers
        self._fetched: set[Source] = set()
        self._entries: dict[tuple[Provider, str], Entry] = {}
        self.broken: list[str] = []

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def fetch_allowed(self, rules: Filter) -> Operation[None]:
        if rules.allow is None:
            sources: list[Source] = [
                (p, toolkit) for p in self._providers for toolkit in p.default_toolkits()
            ]
        else:
            sources = self._likely(rules.allow)
        yield from self._fetch((p, kit) for p, kit in sources if not (kit and is_switched_off(p, kit)))

    def look_for(self, patterns: Sequence[Pattern]) -> Operation[list[Pattern]]:
        """Search further for the patterns that match nothing so far. Gives those that still do not."""
        yield from self._fetch(source for source in self._likely(self._unplaced(patterns)) if source[1])
        for provider in self._providers:
            if strays := [p for p in self._unplaced(patterns) if self._may_be_elsewhere(p, provider)]:
                yield from self._search(provider, strays)
        return [pattern for pattern in patterns if not any(map(pattern.matches, self._entries.values()))]

    def listing(self, provider: Provider, toolkit: str | None) -> Operation[Listing | None]:
        """The tools of one toolkit, or of all, from the cache or from the provider."""
        return cached_listing(provider, toolkit, self._freshness)

    def _search(self, provider: Provider, patterns: Sequence[Pattern]) -> Operation[None]:
        toolkits = yield from provider.list_toolkits()
        if toolkits is None:
            yield from self._fetch([(provider, None)])
        else:
            likely = (
                kit for kit in toolkits if any(pattern.could_mean(kit, provider) for pattern in patterns)
            )
            yield from self._fetch((provider, toolkit) for toolkit in likely)

    def _may_be_elsewhere(self, pattern: Pattern, provider: Provider) -> bool:
        """False when the pattern's toolkit is a wildcard, or is here and lacks the tool."""
        if None in pattern.toolkits(provider) or (provider, None) in self._fetched:
            return False
        here = {entry.toolkit_key for entry in self._entries.values() if entry.provider is provider}
        return pattern.toolkit_key not in here

    def _likely(self, patterns: Iterable[Pattern]) -> list[Source]:
        return [
            (p, toolkit) for pattern in patterns for p in self._providers for toolkit in pattern.toolkits(p)
        ]

    def _unplaced(self, patterns: Sequence[Pattern]) -> list[Pattern]:
        """Those whose toolkit is not known yet. GOOGLE_* names none, whatever it happens to match so far."""
        entries = self._entries.values()
        return [
            p for p in patterns if not any(p.matches(entry) and p.names_toolkit(entry) for entry in entries)
        ]

    def _fetch(self, wanted: Iterable[Source]) -> Operation[None]:
        sources = [source for source in dict.fromkeys(wanted) if source not in self._fetched]
        covered = self._fetched.union(sources)
        sources = [(p, toolkit) for p, toolkit in sources if toolkit is None or (p, None) not in covered]
        self._fetched.update(sources)
        listings = yield Together([self.listing(*source) for source in sources])
        for (provider, _), listing in zip(sources, listings, strict=True):
            if listing is None:
                yield from self._fetch([(provider, None)])
                continue
            self.broken += listing.broken
            with gc_paused():
                for tool in listing.tools:
                    self._entries.setdefault((provider, tool.provider_name), Entry(provider, tool))
