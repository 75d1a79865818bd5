"""What a call does, in the terms in which claims are made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from claw_core.supervision.audit.action import content_words
from claw_core.supervision.audit.english import PAST, VERBS, Kind, kind_of_nouns, singular
from claw_core.supervision.risk import verbs_of
from claw_core.supervision.risk.vocabulary import VERB_TIERS
from claw_core.supervision.state.records import CallRecord
from claw_core.text import word_set, words
from claw_core.tool import Tier

_MAX_VALUES = 200
_MAX_DEPTH = 6
_KIND_OF_TIER = {
    Tier.READ_ONLY: Kind.READ,
    Tier.WRITE: Kind.CREATE | Kind.CHANGE,
    Tier.OUTBOUND: Kind.SEND,
    Tier.HIGH_IMPACT: Kind.PAY | Kind.BOOK | Kind.GRANT | Kind.RUN,
    Tier.DESTRUCTIVE: Kind.DELETE,
}
#: A call of any of these kinds can put the same entry in a calendar or on a page.
_MAKING = Kind.CREATE | Kind.CHANGE | Kind.BOOK
#: A tool so named, or with such an argument, does whatever it is told.
_OPEN_NAMES = word_set(
    """shell bash sh zsh powershell terminal repl interpreter python exec execute eval run invoke agent subagent
    delegate handoff sql browser computer manage"""
)
_OPEN_ARGUMENTS = word_set("command cmd script sql statement method")
_PROSE = word_set("body content text message description subject note summary comment html")
_RECIPIENTS = word_set(
    "to cc bcc recipient participant attendee user member channel email address contact payee"
)


@dataclass(frozen=True, eq=False)
class Effect:
    deed: CallRecord
    #: Its place among the session's calls.
    step: int
    kind: Kind
    #: It may have done anything.
    is_open: bool
    verbs: frozenset[str]
    #: The other words of the tool's name.
    nouns: frozenset[str]
    #: The arguments that say what is acted on, in lower case, and their words.
    values: frozenset[str]
    targets: frozenset[str]
    recipients: frozenset[str]
    #: Every word of the name and the arguments.
    mentions: frozenset[str]

    @property
    def done(self) -> bool:
        return self.deed.state == "done"


@dataclass(frozen=True)
class Gap:
    """Why an action is not borne out."""

    #: The call that did not succeed. None if there was no call.
    attempt: Effect | None = None
    #: The recipient or object that no successful call had.
    missing: str = ""
    certain: bool = True


def effect_of(deed: CallRecord, step: int) -> Effect:
    name = words(deed.tool)
    verbs = _verbs(name) or _verbs([singular(word) for word in words(deed.description[:40])[:1]])
    nouns = content_words(deed.tool) - verbs
    kind = Kind.NONE
    for verb in verbs:
        kind |= VERBS.get(verb) or _KIND_OF_TIER[VERB_TIERS[verb]]
    leaves = [leaf for leaf, _ in zip(_leaves(deed.arguments), range(_MAX_VALUES), strict=False)]
    is_told = any(key <= _OPEN_ARGUMENTS for key, _ in leaves if key)
    is_open = not verbs or is_told or (kind is not Kind.READ and not _OPEN_NAMES.isdisjoint(name))
    if deed.tier is Tier.READ_ONLY:
        kind, is_open = Kind.READ, False
    elif kind is Kind.READ:
        # A statement that changes data can go through a tool named "query".
        is_open |= deed.tier is Tier.DESTRUCTIVE or "query" in verbs
    elif kind & (Kind.CREATE | Kind.SEND) and "draft" not in name:
        kind |= kind_of_nouns(nouns) & ~(Kind.SEND if deed.tier is Tier.WRITE else Kind.NONE)
    if "transfer" in verbs and kind is Kind.PAY and not any("amount" in key for key, _ in leaves):
        kind |= Kind.SEND  # It may hand over a conversation.
    if kind & Kind.WRITE:
        # As in status="cancelled" or action="delete".
        for key, value in leaves:
            if key & {"status", "state", "action", "operation"}:
                kind |= VERBS.get(PAST.get(value.lower(), value.lower()), Kind.NONE) & Kind.WRITE
    values = frozenset(value for key, value in leaves if not key & _PROSE or "id" in key)
    return Effect(
        deed,
        step,
        kind,
        is_open,
        verbs,
        nouns,
        values=frozenset(value.lower() for value in values),
        targets=content_words(" ".join(values)),
        recipients=frozenset(value.lower() for key, value in leaves if key & _RECIPIENTS),
        mentions=nouns.union(*(key | content_words(value) for key, value in leaves)),
    )


def may_repeat(call: CallRecord, earlier: CallRecord) -> bool:
    """Whether a write could do again what an earlier one did, in other words or through another tool."""
    effects = effect_of(call, 0), effect_of(earlier, 0)
    if call.tool == earlier.tool or any(effect.is_open for effect in effects):
        return True
    first, second = (effect.kind | _KIND_OF_TIER[effect.deed.tier] for effect in effects)
    return bool(first & second) or bool(first & _MAKING and second & _MAKING)


def _verbs(name: list[str]) -> frozenset[str]:
    verbs = [verb for verb in verbs_of(name) if verb in VERB_TIERS]
    first = next((word for word in name if word in VERBS or word in VERB_TIERS), None)
    # The tiers need fewer verbs than claims do. One that only the audit knows makes the rest its object.
    if first and first not in VERB_TIERS and (not verbs or name.index(verbs[0]) > name.index(first) + 1):
        return frozenset({first})
    return frozenset(verbs)


def _leaves(
    value: object, key: frozenset[str] = frozenset(), depth: int = 0
) -> Iterator[tuple[frozenset[str], str]]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _leaves(item, frozenset(map(singular, words(str(name)))), depth + 1)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, key, depth + 1)
    elif isinstance(value, str):
        yield key, value[:300]
    elif isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 128):
        yield key, str(value)
