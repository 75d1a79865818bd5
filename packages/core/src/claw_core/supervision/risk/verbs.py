"""The verbs of a name, and what a verb does to its object."""

from collections.abc import Sequence
from itertools import pairwise

from claw_core.supervision.risk.access import is_text_token
from claw_core.supervision.risk.vocabulary import (
    ALSO_NOUNS,
    ARITHMETIC,
    CODE,
    INTERPRETERS,
    LOOKUPS,
    NEVER_NOUNS,
    PASTIMES,
    PHRASAL_VERBS,
    PREPOSITIONS,
    REMARKS,
    RUNNING_VERBS,
    SENSITIVE_THINGS,
    SHARED_THINGS,
    VERB_TIERS,
)
from claw_core.tool import Tier

_CONJUNCTIONS = ("and", "or", "then")
_MAKING = frozenset(("create", "add", "submit", "new", "schedule"))
_EVERYTHING = frozenset(("all", "entire", "whole"))
_PARTICLES = frozenset(particle for _, particle in PHRASAL_VERBS)
_SENSITIVE = SENSITIVE_THINGS | {thing + "s" for thing in SENSITIVE_THINGS}
_SHARED = SHARED_THINGS | {thing + "s" for thing in SHARED_THINGS}


def verbs_of(name: list[str]) -> list[str]:
    """The words of a name that say what is done: the first verb, and those that cannot be its object."""
    known = [at for at, word in enumerate(name) if word in VERB_TIERS]
    if len(known) < 2:
        return [name[at] for at in known]
    first, last = known[0], len(name) - 1
    places = {first}
    if name[first] in RUNNING_VERBS and name[first + 1] in LOOKUPS and name[first + 1] in VERB_TIERS:
        places = {first + 1}
    elif name[first] in ALSO_NOUNS:
        # In email_search and order_list the verb comes after the thing.
        later = [at for at in known[1:] if name[at] not in ALSO_NOUNS or (at == last and name[at] == "list")]
        if later and _outranks(name, later[0], first):
            places = {later[0]}
    places.update(at for at in known[1:] if name[at] in NEVER_NOUNS or name[at - 1] in _CONJUNCTIONS)
    if known[-1] == last and name[last] not in ALSO_NOUNS and (first > 0 or name[0] == "find"):
        places.add(last)
    return [name[at] for at in sorted(places)]


def _outranks(name: list[str], later: int, first: int) -> bool:
    """Whether a later word is the verb, and the first only the thing that it acts on."""
    tier = VERB_TIERS[name[first]]
    if tier is Tier.READ_ONLY:
        return True
    # A list can itself be trashed or pinned, but "order_list" lists orders.
    if name[later] == "list" and first == 0 and tier is Tier.DESTRUCTIVE:
        return False
    return later == first + 1


def with_phrasal_verbs(words: list[str]) -> list[str]:
    """The same words with an opening "shut down" as "shutdown", and the like."""
    if _PARTICLES.isdisjoint(words):
        return words
    for at, pair in enumerate(pairwise(words)):
        if pair in PHRASAL_VERBS:
            return [*words[:at], PHRASAL_VERBS[pair], *words[at + 2 :]]
        if pair[0] in VERB_TIERS:
            break
    return words


def object_of(words: Sequence[str]) -> list[str]:
    """Of the words after a verb, those that name what it acts on."""
    end = next((at for at, word in enumerate(words) if word in PREPOSITIONS), len(words))
    return list(words[: min(end, 5)])


def tier_of_act(verb: str, things: Sequence[str]) -> tuple[Tier, str]:
    """The tier of doing `verb` to `things`, and the words that decide it."""
    tier = VERB_TIERS[verb]
    if verb in RUNNING_VERBS:
        if not (CODE.isdisjoint(things) and INTERPRETERS.isdisjoint(things)):
            return Tier.HIGH_IMPACT, verb
        if things and things[-1].removesuffix("s") in LOOKUPS:
            return Tier.READ_ONLY, f"{verb} {things[-1]}"
    if verb in ("add", "evaluate") and not ARITHMETIC.isdisjoint(things):
        return Tier.READ_ONLY, verb
    if verb == "stop" and not PASTIMES.isdisjoint(things):
        return Tier.WRITE, verb
    if tier is Tier.WRITE or tier is Tier.OUTBOUND:
        if verb in ("move", "set", "put") and "trash" in things and "from" not in things:
            return Tier.DESTRUCTIVE, f"{verb} to trash"
        if verb == "replace" and not _EVERYTHING.isdisjoint(things) and "text" not in things:
            return Tier.DESTRUCTIVE, "replace all"
        for at, thing in enumerate(things):
            is_topic = not REMARKS.isdisjoint(things[at + 1 : at + 2])
            if thing in _SENSITIVE and not is_topic and not is_text_token(things, at):
                return Tier.HIGH_IMPACT, verb if verb == thing else f"{verb} {thing}"
        if verb in ("place", "submit", "create") and things and things[-1] in ("order", "orders"):
            return Tier.HIGH_IMPACT, f"{verb} order"
        if verb in _MAKING and "draft" not in things:
            for thing in things:
                if thing in _SHARED:
                    return Tier.OUTBOUND, f"{verb} {thing}"
    return tier, verb
