"""The tier of a tool, whatever its arguments."""

from claw_core.supervision.risk.vocabulary import (
    ALSO_NOUNS,
    INTERPRETERS,
    NEVER_NOUNS,
    SENSITIVE_THINGS,
    SHARED_THINGS,
    VERB_TIERS,
)
from claw_core.tool import Tier

_CONJUNCTIONS = ("and", "or", "then")


def tool_tier(name: list[str], *, read_only: bool | None = None, destructive: bool = False) -> Tier:
    """From the words of the name and the vendor's metadata, which never lowers what the name says."""
    if destructive:
        return Tier.DESTRUCTIVE
    tier = _tier_of_name(name)
    if tier is None:
        return Tier.READ_ONLY if read_only else Tier.WRITE
    return max(tier, Tier.WRITE) if read_only is False else tier


def verbs_of(name: list[str]) -> list[str]:
    """The words of a name that say what is done: the first verb, and those that cannot be its object."""
    known = [at for at, word in enumerate(name) if word in VERB_TIERS]
    if not known:
        return []
    first, last = known[0], len(name) - 1
    places = {first}
    if name[first] in ("execute", "run") and name[first + 1 : first + 2] in (
        ["select"],
        ["search"],
        ["read"],
    ):
        places = {first + 1}
    elif name[first] in ALSO_NOUNS:
        # In email_search and order_list the verb comes after the thing.
        later = [at for at in known[1:] if name[at] not in ALSO_NOUNS or (at == last and name[at] == "list")]
        if later and (later[0] == first + 1 or VERB_TIERS[name[first]] is Tier.READ_ONLY):
            places = {later[0]}
    places |= {at for at in known if name[at] in NEVER_NOUNS or (at and name[at - 1] in _CONJUNCTIONS)}
    if last in known and name[last] not in ALSO_NOUNS and first > 0:
        places.add(last)
    return [name[at] for at in sorted(places)]


def _tier_of_name(name: list[str]) -> Tier | None:
    verbs = verbs_of(name)
    if not verbs:
        return Tier.HIGH_IMPACT if INTERPRETERS.intersection(name) else None
    tier = max(VERB_TIERS[verb] for verb in verbs)
    things = {word.removesuffix("s") for word in name} | set(name)
    if tier in (Tier.WRITE, Tier.OUTBOUND) and things & SENSITIVE_THINGS:
        return Tier.HIGH_IMPACT
    makes = {"create", "add", "submit", "new", "schedule"}.intersection(verbs)
    if tier is Tier.WRITE and makes and things & SHARED_THINGS and "draft" not in things:
        return Tier.OUTBOUND
    return tier
