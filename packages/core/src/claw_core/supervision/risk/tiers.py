"""A tier with its evidence, and the tier of a verb with its object.

To update a profile is a write, and to update a password is high-impact.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from claw_core.language.lexicon import INTERPRETERS, PREPOSITIONS
from claw_core.language.morphology import noun_set
from claw_core.language.tools import LOOKUPS
from claw_core.language.verbs import RUNNING_VERBS, VERB_TIERS
from claw_core.text import word_set
from claw_core.tool import Tier

#: The longest command, statement or request that is read.
MAX_CHARACTERS = 20_000
#: How deep commands may stand in commands, and arguments in arguments.
MAX_DEPTH = 16

#: What a call of each tier does, to end a sentence.
EFFECTS = {
    Tier.READ_ONLY: "only reads",
    Tier.WRITE: "changes something",
    Tier.OUTBOUND: "reaches other people",
    Tier.HIGH_IMPACT: "can spend, book, deploy, grant access or run code",
    Tier.DESTRUCTIVE: "deletes or ends something",
}


@dataclass(frozen=True)
class Risk:
    """How much harm something can do, and one sentence that says why."""

    tier: Tier
    reason: str
    #: The arguments that a command would take for a host's name, which only its program's rules can tell from files.
    hosts: tuple[str, ...] = ()


def highest(risks: Iterable[Risk], default: Risk) -> Risk:
    """The first of the worst, with the hosts of them all, or `default` if there are none."""
    risks = list(risks)
    worst = max(risks, key=lambda risk: risk.tier, default=default)
    hosts = tuple(host for risk in risks for host in risk.hosts)
    return replace(worst, hosts=hosts) if hosts else worst


#: Working one of these out only reads.
_ARITHMETIC = word_set("math mathematical arithmetic integers")
#: Stopping one of these interrupts no work.
_PASTIMES = word_set("timer stopwatch alarm music playback song video recording watching")
#: Running one of these is running code.
CODE = word_set("code script command program python javascript js node snippet")
MONEY = noun_set("money payment payout transaction transfer refund charge funds purchase")
#: Changing one of these spends, deploys or grants access.
_SENSITIVE = MONEY | noun_set(
    """invoice bill booking reservation password passphrase credential secret token permission privilege role
    collaborator admin owner ownership acl access deployment webhook forwarding delegate protection"""
)
#: After one of these the thing named before is only a topic, as in "payment reminder".
REMARKS = noun_set("comment note reminder message email reply draft label tag")
#: Making one of these reaches other people.
_SHARED = noun_set(
    """comment reply message email mail post tweet invitation invite issue review discussion announcement
    notification event meeting participant attendee member user guest recipient chat gist"""
)
#: The words at which a verb's object ends.
OBJECT_ENDS = PREPOSITIONS | word_set("using via that which when if so and or")

#: Verbs of two words whose first word alone means something milder.
_PHRASAL_VERBS = {
    ("clean", "up"): "purge",
    ("tear", "down"): "teardown",
    ("shut", "down"): "shutdown",
    ("take", "down"): "unpublish",
    ("throw", "away"): "discard",
    ("get", "rid"): "delete",
    ("force", "push"): "overwrite",
    ("roll", "back"): "rollback",
    ("roll", "out"): "deploy",
    ("check", "in"): "register",
    ("check", "out"): "checkout",
}

#: Tokens that are pieces of a text, or places in a list.
_NO_CREDENTIAL = noun_set(
    "max limit count budget usage special stop tokenizer vocab vocabulary page pagination design"
)
_MAKING = frozenset(("create", "add", "submit", "new", "schedule"))
_EVERYTHING = frozenset(("all", "entire", "whole"))
_PARTICLES = frozenset(particle for _, particle in _PHRASAL_VERBS)


def with_phrasal_verbs(words: list[str]) -> list[str]:
    """The same words with an opening "shut down" as "shutdown", and the like."""
    if _PARTICLES.isdisjoint(words):
        return words
    for at, pair in enumerate(pairwise(words)):
        if pair in _PHRASAL_VERBS:
            return [*words[:at], _PHRASAL_VERBS[pair], *words[at + 2 :]]
        if pair[0] in VERB_TIERS:
            break
    return words


def object_of(words: Sequence[str]) -> list[str]:
    """Of the words after a verb, those that name what it acts on."""
    end = next((at for at, word in enumerate(words) if word in OBJECT_ENDS), len(words))
    return list(words[: min(end, 5)])


def tier_of_act(verb: str, things: Sequence[str]) -> tuple[Tier, str]:
    """The tier of doing `verb` to `things`, and the words that decide it."""
    tier = VERB_TIERS[verb]
    if verb in RUNNING_VERBS:
        if not (CODE.isdisjoint(things) and INTERPRETERS.isdisjoint(things)):
            return Tier.HIGH_IMPACT, verb
        if things and things[-1] in LOOKUPS:
            return Tier.READ_ONLY, f"{verb} {things[-1]}"
    if verb in ("add", "evaluate") and not _ARITHMETIC.isdisjoint(things):
        return Tier.READ_ONLY, verb
    if verb == "stop" and not _PASTIMES.isdisjoint(things):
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


def is_text_token(things: Sequence[str], at: int) -> bool:
    """Whether the word at a place is "token" in the sense of max_tokens."""
    neighbours = things[max(at - 2, 0) : at + 2]
    return things[at] in ("token", "tokens") and not _NO_CREDENTIAL.isdisjoint(neighbours)
