"""Loading a catalog: fetching the toolkits that a filter needs, and reporting the patterns that match nothing."""

import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from claw_core.catalog.cache import Freshness, cached_listing
from claw_core.catalog.catalog import Catalog, Changes
from claw_core.catalog.entry import Entry
from claw_core.catalog.filter import NEAR_MISS, Filter, Pattern, is_switched_off, selects
from claw_core.catalog.modifiers.modifiers import Modifiers
from claw_core.catalog.trigger_filter import matches_a_trigger
from claw_core.errors import ClawError, ClawWarning
from claw_core.gc_pause import gc_paused
from claw_core.providers.base import Listing, Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Once, Operation, Together
from claw_core.text import squash
from claw_core.tool import ToolSpec

Source = tuple[Provider, str | None]

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class Listed:
    """What one loading got from the providers."""

    versions: dict[Provider, int] = field(default_factory=dict)
    listings: dict[Source, Listing | None] = field(default_factory=dict)
    #: The providers that could not be listed, and that the toolbox does without.
    down: dict[Provider, VendorError] = field(default_factory=dict)
    reports: Sequence[str] = ()


class CatalogLoader:
    """Loads a toolbox's catalog on first use, and again on request."""

    def __init__(
        self,
        providers: Sequence[Provider],
        rules: Filter,
        show: Callable[[Entry], ToolSpec],
        modifiers: Modifiers,
    ) -> None:
        self.providers = providers
        self.rules = rules
        self.show = show
        self.modifiers = modifiers
        self._loading = Once(lambda: self.load("fresh"))
        #: What the catalog was made from, so that one provider's change costs no listing of the others.
        self._listed = Listed()

    def catalog(self, name: str | None = None) -> Operation[Catalog]:
        """The catalog, which is loaded on first use, and kept until a provider's tools change.

        `name` is that of a tool which is about to be called.
        """
        is_loaded = self._loading.result is not None
        catalog: Catalog = self._loading.result or (yield self._loading)
        if is_loaded and (outdated := self._outdated(catalog, name)):
            return (yield from self._load_again("fresh", outdated))
        return catalog

    def _outdated(self, catalog: Catalog, name: str | None) -> list[Provider]:
        changed = [p for p, version in self._listed.versions.items() if p.tools_version() != version]
        if name is None:
            return changed
        if owners := catalog.providers_of(name):  # A call does not wait for another provider's listing.
            return [provider for provider in changed if provider in owners]
        # A server's word of a new tool may still be on its way, and some never send it.
        return [provider for provider in self.providers if provider in changed or provider.could_own(name)]

    def reload(self) -> Operation[Changes]:
        """Ask the providers again, and say what has changed."""
        before: Catalog | None = self._loading.result or (yield from self.load_cached())
        return (yield from self._load_again("new")).changes_since(before)

    def _load_again(self, freshness: Freshness, only: Sequence[Provider] = ()) -> Operation[Catalog]:
        try:
            self._loading.result = catalog = yield from self.load(freshness, only)
        except VendorError:
            raise
        except ClawError:
            self._loading.result = None  # The filter no longer holds, so no call may go by the old list.
            raise
        return catalog

    def load(self, freshness: Freshness, only: Sequence[Provider] = ()) -> Operation[Catalog]:
        """Fetch the allowed tools, and warn of those that are broken and of patterns that match nothing.

        With `only`, the other providers' tools stay as they were last listed.
        """
        fetcher = Fetcher(self.providers, freshness, self._listed, only)
        yield from fetcher.fetch_allowed(self.rules)
        entries, reports = yield from check_patterns(fetcher, self.providers, self.rules)
        reports += yield from _check_modifiers(fetcher, self, entries)
        catalog = Catalog(self.providers, entries, self.rules, self.show, self.modifiers)
        catalog.unavailable = fetcher.listed.down
        if broken := [*dict.fromkeys(fetcher.broken), *catalog.broken]:
            reports.append(f"These tools were left out: {'; '.join(broken)}.")
        reports += [
            f"The tools of {p.label} were left out for now. {why}" for p, why in catalog.unavailable.items()
        ]
        for report in reports:
            if not (only and report in self._listed.reports):
                warnings.warn(report, ClawWarning, stacklevel=1)
        self._listed = replace(fetcher.listed, reports=reports)
        return catalog

    def load_cached(self) -> Operation[Catalog | None]:
        """The copy on disk, however old. It serves only to be compared with a new one."""
        fetcher = Fetcher(self.providers, "any")
        try:
            yield from fetcher.fetch_allowed(self.rules)
            return Catalog(self.providers, fetcher.entries, self.rules, self.show, self.modifiers)
        except ClawError:
            return None


class Fetcher:
    """Fetches the toolkits that a filter needs, and no others. With `only`, the rest come from `before`."""

    def __init__(
        self,
        providers: Sequence[Provider],
        freshness: Freshness,
        before: Listed | None = None,
        only: Sequence[Provider] = (),
    ) -> None:
        self._freshness = freshness
        self._providers = providers
        self._before = before or Listed()
        self._only = only
        self._fetched: set[Source] = set()
        self._entries: dict[tuple[Provider, str], Entry] = {}
        self.broken: list[str] = []
        kept = {p: version for p, version in self._before.versions.items() if only and p not in only}
        self.listed = Listed({provider: provider.tools_version() for provider in providers} | kept)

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
        has_tools = any(listing and listing.tools for listing in self.listed.listings.values())
        if self.listed.down and not has_tools:
            raise next(iter(self.listed.down.values()))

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

    def checkable(self, patterns: Sequence[Pattern]) -> list[Pattern]:
        """Less those for a toolkit that is switched off or a provider that is down, as neither was fetched."""
        return [
            pattern
            for pattern in patterns
            if not any(
                kit and is_switched_off(p, kit) for p in self._providers for kit in pattern.toolkits(p)
            )
            and not any(provider.could_own(pattern.text) for provider in self.listed.down)
        ]

    def _listing_or_earlier(self, source: Source) -> Operation[Listing | None]:
        provider, before = source[0], self._before
        if self._only and provider not in self._only and provider in before.down:
            self.listed.down[provider] = before.down[provider]
            return Listing()
        if self._only and provider not in self._only and source in before.listings:
            listing = before.listings[source]
        else:
            try:
                listing = yield from self.listing(*source)
            except VendorError as error:
                is_needed = provider.is_required or len(self._providers) == 1
                if source in before.listings and (self._only or not is_needed):
                    logger.warning("%s Using its earlier tool list.", error)
                    listing = before.listings[source]
                elif is_needed:
                    raise
                else:
                    self.listed.down[provider] = error
                    return Listing()
        self.listed.listings[source] = listing
        return listing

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
        listings = yield Together([self._listing_or_earlier(source) for source in sources])
        for (provider, _), listing in zip(sources, listings, strict=True):
            if listing is None:
                yield from self._fetch([(provider, None)])
                continue
            self.broken += listing.broken
            with gc_paused():
                for tool in listing.tools:
                    self._entries.setdefault((provider, tool.provider_name), Entry(provider, tool))


def check_patterns(
    fetcher: Fetcher, providers: Sequence[Provider], rules: Filter
) -> Operation[tuple[list[Entry], list[str]]]:
    """The entries for the catalog, and what to warn of. Raises `ClawError` for a typo that leaves a tool open."""
    reports: list[str] = []
    allow, deny = (fetcher.checkable(patterns or ()) for patterns in (rules.allow, rules.deny))
    reports += yield from _look_for(fetcher, allow)
    entries = fetcher.entries  # What is fetched after this only proves a deny, and must open nothing.
    reports += yield from _look_for(fetcher, deny)
    # Only what a deny or a switch leaves open is looked at.
    is_narrowed = deny or any(provider.disabled_toolkits for provider in providers)
    allowed = [entry for entry in entries if rules.admits(entry)] if is_narrowed else []
    for pattern in allow:
        is_used = any(selects(pattern, entry) for entry in entries)
        if not (is_used or (yield from matches_a_trigger(pattern, entries))):
            reports.append(_selects_nothing(pattern, entries))
    for pattern in deny:
        is_used = any(map(pattern.matches, fetcher.entries))
        if not (is_used or (yield from matches_a_trigger(pattern, fetcher.entries))):
            _refuse_near_miss(f"deny={pattern.text!r}", pattern, allowed)
            reports.append(f"deny={pattern.text!r} matches no tool.{_nearest(pattern, fetcher.entries)}")
    for provider in providers:
        yield from _check_switches(
            fetcher, provider, [entry for entry in allowed if entry.provider is provider]
        )
        if rules.allow is None and provider not in fetcher.listed.down:
            reports += _empty_defaults(provider, entries)
    return entries, reports


def _check_modifiers(
    fetcher: Fetcher, loader: CatalogLoader, entries: Sequence[Entry]
) -> Operation[list[str]]:
    """What to warn of. Raises `ClawError` for a typo that leaves a tool as the vendor made it."""
    patterns = fetcher.checkable(loader.modifiers.patterns)
    allowed = [entry for entry in entries if loader.rules.admits(entry)] if loader.modifiers.patterns else []
    strays = [pattern for pattern in patterns if not any(map(pattern.allows, entries))]
    reports = yield from _look_for(fetcher, strays)
    for pattern in strays:
        if not any(map(pattern.allows, fetcher.entries)):
            setting = f"The modifier for {pattern.text!r}"
            _refuse_near_miss(setting, pattern, allowed, "unchanged")
            reports.append(f"{setting} matches no tool.{_nearest(pattern, fetcher.entries)}")
    loader.modifiers.check_names(allowed, entries)
    return reports


def _look_for(fetcher: Fetcher, patterns: Sequence[Pattern]) -> Operation[list[str]]:
    try:
        yield from fetcher.look_for(patterns)
    except VendorError as error:
        # What was fetched can still be judged, and an unmatched deny still errs on the safe side.
        return [f"Some patterns could not be looked up. {error}"]
    return []


def _selects_nothing(pattern: Pattern, entries: Sequence[Entry]) -> str:
    if passed_over := next(filter(pattern.allows, entries), None):
        return (
            f"allow={pattern.text!r} matches only tools that a wildcard leaves out, such as "
            f"{passed_over.definition.provider_name}. Name a deprecated tool in full, and an *Api toolkit "
            "by its name or with Arcade(api_toolkits=True)."
        )
    return f"allow={pattern.text!r} matches no tool.{_nearest(pattern, entries)}"


def _nearest(pattern: Pattern, entries: Sequence[Entry]) -> str:
    names = ", ".join(name for _, name in pattern.nearest(entries))
    return f" The nearest names are {names}." if names else ""


def _refuse_near_miss(
    setting: str, pattern: Pattern, allowed: Sequence[Entry], stays: str = "allowed"
) -> None:
    if near := [name for nearness, name in pattern.nearest(allowed) if nearness >= NEAR_MISS]:
        raise ClawError(
            f"{setting} matches no tool, but is close to {', '.join(near)}, which would stay {stays}. "
            "Correct it or remove it."
        )


def _check_switches(fetcher: Fetcher, provider: Provider, allowed: Sequence[Entry]) -> Operation[None]:
    toolkits = {entry.definition.toolkit for entry in allowed}
    for name in provider.disabled_toolkits:
        pattern = Pattern(f"{name}.*")
        # Only a suspect is fetched, to learn whether it is a toolkit in its own right.
        suspect = any(pattern.could_mean(toolkit, provider) for toolkit in toolkits)
        if suspect and (yield from fetcher.look_for([pattern])):
            _refuse_near_miss(f"disabled_toolkits={name!r}", pattern, allowed)


def _empty_defaults(provider: Provider, entries: Sequence[Entry]) -> list[str]:
    if not provider.default_toolkits():
        return [f"{provider.label} gives no tools until you name some, with toolkits= or allow=."]
    served = {e.toolkit_key for e in entries if e.provider is provider and provider.is_default(e.definition)}
    empty = [
        toolkit
        # A project need not have every toolkit of claw's default list. One that the user named is another matter.
        for toolkit in (provider.toolkits if served else provider.default_toolkits())
        if squash(toolkit) not in served and not is_switched_off(provider, toolkit)
    ]
    if not empty or provider.login_stand_in:
        return []
    return [
        f"{provider.label} lists no default tool for {', '.join(empty)}. "
        "Check the toolkit's name, or choose its tools with allow=."
    ]
