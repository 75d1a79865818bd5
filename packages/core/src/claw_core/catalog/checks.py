"""Finding the patterns and toolkit names that do not do what they were meant to."""

from collections.abc import Sequence

from claw_core.catalog.entry import Entry
from claw_core.catalog.fetching import Fetcher
from claw_core.catalog.filter import Filter, is_switched_off, selects
from claw_core.catalog.pattern import NEAR_MISS, Pattern
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.text import squash


def check_patterns(
    fetcher: Fetcher, providers: Sequence[Provider], rules: Filter
) -> Operation[tuple[list[Entry], list[str]]]:
    """The entries for the catalog, and what to warn of. Raises `ClawError` for a typo that leaves a tool open."""
    reports: list[str] = []
    allow, deny = (_in_force(patterns or (), providers) for patterns in (rules.allow, rules.deny))
    reports += yield from _look_for(fetcher, allow)
    entries = fetcher.entries  # What is fetched after this only proves a deny, and must open nothing.
    reports += yield from _look_for(fetcher, deny)
    # Only what a deny or a switch leaves open is looked at.
    is_narrowed = deny or any(provider.disabled_toolkits for provider in providers)
    allowed = [entry for entry in entries if rules.admits(entry)] if is_narrowed else []
    for pattern in allow:
        if not any(selects(pattern, entry) for entry in entries):
            reports.append(_selects_nothing(pattern, entries))
    for pattern in deny:
        if not any(map(pattern.matches, fetcher.entries)):
            _refuse_near_miss(f"deny={pattern.text!r}", pattern, allowed)
            reports.append(f"deny={pattern.text!r} matches no tool.{_nearest(pattern, fetcher.entries)}")
    for provider in providers:
        yield from _check_switches(
            fetcher, provider, [entry for entry in allowed if entry.provider is provider]
        )
        if rules.allow is None:
            reports += _empty_defaults(provider, entries)
    return entries, reports


def _look_for(fetcher: Fetcher, patterns: Sequence[Pattern]) -> Operation[list[str]]:
    try:
        yield from fetcher.look_for(patterns)
    except VendorError as error:
        # What was fetched can still be judged, and an unmatched deny still errs on the safe side.
        return [f"Some patterns could not be looked up. {error}"]
    return []


def _in_force(patterns: Sequence[Pattern], providers: Sequence[Provider]) -> list[Pattern]:
    """Less those for a toolkit that is switched off, and so was not fetched."""
    return [
        pattern
        for pattern in patterns
        if not any(kit and is_switched_off(p, kit) for p in providers for kit in pattern.toolkits(p))
    ]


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


def _refuse_near_miss(setting: str, pattern: Pattern, allowed: Sequence[Entry]) -> None:
    if near := [name for nearness, name in pattern.nearest(allowed) if nearness >= NEAR_MISS]:
        raise ClawError(
            f"{setting} matches no tool, but is close to {', '.join(near)}, which would stay allowed. "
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
    if not empty:
        return []
    return [
        f"{provider.label} lists no default tool for {', '.join(empty)}. "
        "Check the toolkit's name, or choose its tools with allow=."
    ]
