"""The tier of a tool, whatever its arguments."""

from claw_core.supervision.risk.access import granted_access
from claw_core.supervision.risk.descriptions import opening, stated_acts
from claw_core.supervision.risk.payments import completed_payment
from claw_core.supervision.risk.verbs import tier_of_act, verbs_of, with_phrasal_verbs
from claw_core.supervision.risk.vocabulary import (
    ALSO_NOUNS,
    CODE,
    ERASING_VERBS,
    INTERPRETERS,
    MONEY,
    PLAIN_CHANGES,
    PRODUCING_VERBS,
    RESTORING_VERBS,
    RUNNING_VERBS,
    VERB_TIERS,
    WEAK_READ_VERBS,
)
from claw_core.tool import Tier

#: A tier, where it was read ("name" or "description"), and the words that gave it.
Evidence = tuple[Tier, str, str]


def tool_tier(
    name: list[str], description: str = "", *, read_only: bool | None = None, destructive: bool = False
) -> Tier:
    """From the words of the name, the description and the vendor's metadata, which never lowers the others."""
    if destructive:
        return Tier.DESTRUCTIVE
    evidence = tool_evidence(name, description)
    if evidence is None:
        return Tier.READ_ONLY if read_only else Tier.WRITE
    return max(evidence[0], Tier.WRITE) if read_only is False else evidence[0]


def tool_evidence(name: list[str], description: str) -> Evidence | None:
    """What the name and the description show, or None if neither says what the tool does."""
    name = with_phrasal_verbs(name)
    verbs, text = verbs_of(name), opening(description)
    found = _from_verbs(name, verbs, text)
    if found and found[0] >= Tier.HIGH_IMPACT:
        return found
    if words := granted_access(name, verbs, text):
        return Tier.HIGH_IMPACT, "name" if granted_access(name, verbs, "") else "description", words
    is_read = bool(verbs) and all(VERB_TIERS[verb] is Tier.READ_ONLY for verb in verbs)
    is_named_as_read = is_read and WEAK_READ_VERBS.isdisjoint(verbs)
    if words := completed_payment(text, is_named_as_read=is_named_as_read):
        return Tier.HIGH_IMPACT, "description", words
    return found


def _from_verbs(name: list[str], verbs: list[str], text: str) -> Evidence | None:
    named = _from_name(name, verbs)
    if not text or (named and named[0] is Tier.DESTRUCTIVE):
        return named
    if named and named[0] is Tier.READ_ONLY and _repeats_a_read(text, verbs):
        return named
    acts = stated_acts(text)
    if named and acts and _may_be_a_read(name, verbs, named[0], text) and _only_reads(acts):
        return Tier.READ_ONLY, "description", acts[0][0]
    found = named
    for act in acts:
        tier, words = tier_of_act(*act)
        if found is not None and tier <= found[0]:
            continue
        # An update that can "add or remove" a label is still an update.
        if (
            act is not acts[0]
            and act[0] == "remove"
            and named
            and named[0] > Tier.READ_ONLY
            and verbs != ["manage"]
        ):
            continue
        if named is None or _overrules(act, tier, name, verbs, named[0]):
            found = tier, "description", words
    return found


def _from_name(name: list[str], verbs: list[str]) -> Evidence | None:
    found: Evidence | None = None
    for verb in verbs:
        tier, words = tier_of_act(verb, name)
        if found is None or tier > found[0]:
            found = tier, "name", words
    if found is None or (
        found[0] < Tier.HIGH_IMPACT and ALSO_NOUNS.issuperset(verbs) and name[0] not in verbs
    ):
        for word in name:
            if word in INTERPRETERS:
                return Tier.HIGH_IMPACT, "name", word
    return found


def _repeats_a_read(text: str, verbs: list[str]) -> bool:
    """A short cut for most tools: both say "get", and no word of erasing is in sight."""
    if not text.startswith(("get", "list", "retriev", "fetch", "search", "return")):
        return False
    return "remove" not in text and not any(map(text.__contains__, ERASING_VERBS))


def _may_be_a_read(name: list[str], verbs: list[str], tier: Tier, text: str) -> bool:
    """Whether the name could be that of a thing, as order_status is, or promise only an answer."""
    # Every tool "returns" something, and one that "finds X and ..." does more than find.
    if len(verbs) != 1 or not INTERPRETERS.isdisjoint(name) or text.lstrip().startswith("return"):
        return False
    if name[0] == "list":  # As in list_create_jobs.
        return True
    if " and " in text.partition(".")[0].partition(",")[0]:
        return False
    if tier is Tier.WRITE and (
        verbs[0] in PRODUCING_VERBS or (verbs[0] in ALSO_NOUNS and verbs[0] != name[0])
    ):
        return True
    return verbs[0] in ALSO_NOUNS and name[-1] in ("status", "details", "info", "history", "summary", "stats")


def _only_reads(acts: list[tuple[str, list[str]]]) -> bool:
    return all(tier_of_act(*act)[0] is Tier.READ_ONLY for act in acts)


def _overrules(
    act: tuple[str, list[str]], tier: Tier, name: list[str], verbs: list[str], named: Tier
) -> bool:
    """Whether a description's higher tier counts against what the name says."""
    verb, things = act
    if tier is Tier.DESTRUCTIVE:
        return verb != "remove" or RESTORING_VERBS.isdisjoint(verbs)
    if verb == "book" and ("meeting" in name or "event" in name):  # It takes a slot in a calendar, not money.
        return False
    if named is Tier.READ_ONLY:
        # A read may well "run a query" or "send a request".
        if verb in RUNNING_VERBS:
            return not (CODE.isdisjoint(things) and INTERPRETERS.isdisjoint(things))
        if verb in PRODUCING_VERBS or "request" in things:
            return False
        may_be_a_noun = ALSO_NOUNS.issuperset(verbs) and name[0] not in verbs
        return verb in PLAIN_CHANGES or verb in name or may_be_a_noun or WEAK_READ_VERBS.issuperset(verbs)
    if named is Tier.OUTBOUND:  # To share a file is to "grant access", and still everyday work.
        return verb in PLAIN_CHANGES or not MONEY.isdisjoint(things)
    return True
