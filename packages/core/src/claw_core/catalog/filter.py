"""Which tools a toolbox allows."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from claw_core.catalog.entry import Entry, name_on_server
from claw_core.errors import ClawError
from claw_core.providers.base import Provider, Reach, names
from claw_core.text import squash, words

NEAR_MISS = 0.75


def _glob(text: str) -> str:
    return re.sub(r"[^\w*?]+|_", "", text).lower()


def _literals(glob: str) -> list[str]:
    return [part for part in re.split(r"[*?]+", glob) if part]


@lru_cache(maxsize=4_096)  # It is asked for each tool of a catalog.
def _literal_start(pattern: str, prefix: str) -> str:
    """The text before the first wildcard, less the prefix of shown names."""
    start = re.split(r"[*?]", pattern)[0]
    return re.sub(rf"(?i)^{prefix}(?:[_\- ]+|$)", "", start) if prefix else start


def _similarity(literal: str, run: str) -> float:
    """From 0 to 1. Texts that differ much in length count as unlike, and take no room in the cache."""
    return _ratio(literal, run) if 0.5 <= len(run) / max(len(literal), 1) <= 2 else 0.0


@lru_cache(maxsize=32_768)
def _ratio(literal: str, run: str) -> float:
    matcher = SequenceMatcher(None, literal, run)
    bound = matcher.quick_ratio()
    return matcher.ratio() if bound >= 0.6 else bound / 2


class Pattern:
    """One name or wildcard of an allow or deny list."""

    def __init__(self, text: str, *, denies: bool = False) -> None:
        self.text = text
        self._denies = denies
        self._name = text.partition("@")[0]
        if not _glob(self._name) or re.search(r"[][,|^$(){}]", self._name):
            raise ClawError(
                f"{text!r} is not a tool pattern. Give each name on its own, as Toolkit.Tool or a Composio slug; "
                "only * and ? are wildcards."
            )
        toolkit, dot, tool = self._name.partition(".")
        self._toolkit_text = toolkit.strip() if dot else None
        self._toolkit, self._tool = _glob(toolkit), _glob(tool)
        self._whole = _glob(self._name)
        self.is_exact = not re.search(r"[*?]", self._name)

    @property
    def toolkit_key(self) -> str | None:
        """The toolkit of a Toolkit.Tool pattern. A slug does not show where its toolkit ends."""
        return None if self._toolkit_text is None else self._toolkit

    def matches(self, entry: Entry) -> bool:
        if self._denies and self._fits_other_name(entry):
            return True
        if self._toolkit_text is not None:
            return self._fits(entry.toolkit_key, self._toolkit) and self._fits(entry.tool_key, self._tool)
        return self._fits(entry.full_key, self._whole) or self._fits_shown_name(entry)

    def matches_name(self, name: str) -> bool:
        """For a tool that is in no catalog."""
        return self._fits(squash(name), self._whole)

    def _fits(self, key: str, glob: str) -> bool:
        return key == glob if self.is_exact else glob == "*" or fnmatchcase(key, glob)

    def _fits_shown_name(self, entry: Entry) -> bool:
        has_prefix = self._whole.startswith(squash(entry.provider.prefix))
        return has_prefix and self._fits(squash(entry.name), self._whole)

    def _fits_other_name(self, entry: Entry) -> bool:
        provider = entry.provider
        on_server = name_on_server(provider, entry.definition)
        if self._toolkit_text is not None:
            # A gateway serves Gmail.SendEmail as Gmail_SendEmail.
            toolkit, *rest = re.split(r"[_.-]", on_server, maxsplit=1)
            fits_tool = bool(rest) and self._fits(squash(rest[0]), self._tool)
            return fits_tool and self._fits(squash(toolkit), self._toolkit)
        # Working out the names is too slow to do for a whole catalog where none can fit.
        starts = (squash(provider.prefix), provider.vendor.lower(), "*", "?")
        if not (on_server or self._whole.startswith(starts)):
            return False
        return any(self._fits(squash(name), self._whole) for name in (entry.name, *entry.other_names))

    def allows(self, entry: Entry) -> bool:
        """Like `matches`, but a separator before a wildcard ends a word: SLACK_* leaves SLACKBOT_ out."""
        if not self.matches(entry):
            return False
        if self._whole_words is None:
            return True
        names = ("_".join(words(entry.definition.provider_name)), entry.name.lower())
        return any(self._whole_words.match(name + "_") for name in names)

    @cached_property
    def _whole_words(self) -> re.Pattern[str] | None:
        start = re.match(r"([^*?]+[_\- ])\*", self._name)
        return re.compile("_*" + "_*".join(squash(start[1])) + "_") if start else None

    def names_toolkit(self, entry: Entry) -> bool:
        """Whether the pattern spells out the entry's toolkit, and is no general wildcard."""
        if self._toolkit_text is not None:
            return self._toolkit == entry.toolkit_key
        # COMPOSIO_* reads as the start of every Composio tool's name, so it names no toolkit.
        return self.is_exact or squash(self._start(entry.provider)).startswith(entry.toolkit_key)

    def is_within_toolkit(self, entry: Entry) -> bool:
        """Whether the pattern is for some tools of the entry's toolkit. SLACKBOT_* is for none of SLACK's."""
        if self._toolkit_text is not None:
            return self._toolkit == entry.toolkit_key
        whole_words = words(self._start(entry.provider))
        starts = ("".join(whole_words[:count]) for count in range(1, len(whole_words) + 1))
        return entry.toolkit_key in starts

    def _start(self, provider: Provider) -> str:
        return _literal_start(self._name, provider.prefix)

    def toolkits(self, provider: Provider) -> Sequence[str | None]:
        """The provider's listings that most likely hold what this matches."""
        if self._toolkit_text is None:
            start = self._start(provider)
            # A start that stops short of a separator, as in Google*, may span several toolkits.
            spans = not self.is_exact and not re.search(r"\w[_\- ]", start)
            return provider.toolkits_for("" if spans else start, whole=False)
        if re.search(r"[*?]", self._toolkit):
            return provider.toolkits_for("", whole=False)
        return provider.toolkits_for(self._toolkit_text, whole=True)

    def could_mean(self, toolkit: str, provider: Provider) -> bool:
        """Whether a toolkit could hold what this matches, or what it was meant to."""
        key = squash(toolkit)
        if self._toolkit_text is not None:
            return _similarity(self._toolkit, key) >= NEAR_MISS
        if not self.is_exact and key.startswith(squash(self._start(provider))):
            return True
        readings = words(self._start(provider)), words(self._name)
        starts = ("".join(parts[:count]) for parts in readings for count in range(1, len(parts) + 1))
        return any(_similarity(start, key) >= NEAR_MISS for start in starts)

    def nearness(self, entry: Entry) -> float:
        """From 0 to 1: how closely each literal part of the pattern resembles some words of the name."""
        toolkit = words(entry.definition.toolkit)
        if self._toolkit_text is None:
            sides = [(self._whole, [*words(entry.provider.prefix), *toolkit, *entry.tool_words])]
        else:
            sides = [(self._toolkit, toolkit), (self._tool, entry.tool_words)]
        nearness = 1.0
        for glob, parts in sides:
            runs = ["".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)]
            for literal in _literals(glob):
                nearness = min(nearness, max((_similarity(literal, run) for run in runs), default=0.0))
        if self.is_exact and (self._toolkit_text is None or nearness < NEAR_MISS):
            # A wrong verb in the right toolkit, as in Gmail.DeleteEmail for Gmail.TrashEmail.
            same_toolkit = self._whole.startswith(entry.toolkit_key)
            nearness = max(nearness, _similarity(self._whole, entry.full_key) * (1 if same_toolkit else 0.7))
        return nearness

    def nearest(self, entries: Iterable[Entry]) -> list[tuple[float, str]]:
        """The three nearest names with their nearness, the nearest first."""
        ranked = sorted(
            (
                -self.nearness(entry),
                abs(len(entry.full_key) - len(self._whole)),
                entry.definition.provider_name,
            )
            for entry in entries
        )
        return [(-negated, name) for negated, _, name in ranked[:3]]


class Filter:
    """A toolbox's allow and deny lists. With no allow list, it admits each provider's default tools."""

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
