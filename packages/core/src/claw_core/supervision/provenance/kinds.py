"""Kinds of thing that a request asks for and that a call does, in English."""

import functools
from dataclasses import dataclass

from claw_core.supervision.provenance.text import STOP_WORDS, stem
from claw_core.supervision.risk import verbs_of
from claw_core.supervision.risk.vocabulary import VERB_TIERS
from claw_core.text import word_set, words
from claw_core.tool import Tier

REPLYING = word_set("reply respond answer")
SENDING = REPLYING | word_set(
    """send resend forward post repost comment message dm email mail text notify tell inform ask ping thank contact
    tweet announce broadcast cc publish escalate remind"""
)
_SHARING = word_set("share invite")
_MAKING = word_set(
    "create new make schedule book open file generate upload copy duplicate draft compose prepare plan arrange"
)
_ADDING = word_set(
    "add put save set write append insert record log note jot enter store fill include attach block"
)
CHANGING = word_set(
    """update edit modify change patch fix correct adjust amend replace rename move reschedule postpone push shift
    extend shorten refactor rewrite revise mark label tag archive close reopen resolve complete finish assign
    triage organize organise sort tidy clean"""
)
# These ask for one sort of tool only, so they are kept apart from the verbs above.
_CODING = word_set("implement remove convert format improve simplify bump translate optimize optimise")
_ANSWERING = word_set("accept decline rsvp confirm")
_ASKS_FOR_NOUN = {
    "star": word_set("label star"),
    "unstar": word_set("label star"),
    "react": word_set("reaction"),
    "remember": word_set("memory"),
    "remind": word_set("todo"),
}
NARROW_VERBS = _CODING | _ANSWERING | frozenset(_ASKS_FOR_NOUN)
_CODE_NOUNS = word_set("code function module docstring comment version import variable class method test")
ACTION_VERBS = (
    SENDING
    | _SHARING
    | _MAKING
    | _ADDING
    | CHANGING
    | {v for v, t in VERB_TIERS.items() if t > Tier.READ_ONLY}
)

# Verbs that say little without their object.
_GENERAL = word_set("create make add update change set file open")
_PEOPLE = word_set("user member participant attendee guest people collaborator")
MESSAGES = word_set("message mail email reply comment dm tweet post sms")
_SUBJECTS = {
    "calendar": "calendar event meeting appointment reminder agenda slot lunch dinner schedule reschedule",
    "file": "file document doc drive folder spreadsheet sheet page note list slide presentation wiki docx txt pdf csv",
    "task": "issue ticket task bug todo card project story",
    "code": "code branch commit repo repository pull pr function module typo readme file",
    "profile": "profile account address info information setting contact lead customer",
    "mailbox": "mail email inbox message thread label draft newsletter",
}
_SUBJECTS_OF: dict[str, set[str]] = {}
for _subject, _nouns in _SUBJECTS.items():
    for _noun in _nouns.split():
        _SUBJECTS_OF.setdefault(_noun, set()).add(_subject)


def subjects_in(nouns: frozenset[str]) -> frozenset[str]:
    return frozenset(subject for noun in nouns for subject in _SUBJECTS_OF.get(noun, ()))


def known_nouns(nouns: frozenset[str]) -> list[str]:
    return sorted(noun for noun in nouns if noun in _SUBJECTS_OF or noun in MESSAGES)


@dataclass(frozen=True, slots=True)
class Act:
    """A verb, and the words that say what it is done to."""

    verb: str
    nouns: frozenset[str]


@dataclass(frozen=True, slots=True)
class Kind:
    """What a tool does: "send", "share", "draft" or "change"."""

    family: str
    verbs: frozenset[str]
    nouns: frozenset[str]
    subjects: frozenset[str]


@functools.lru_cache(maxsize=4096)
def kind_of(tool_name: str) -> Kind:
    name = words(tool_name)
    verbs = frozenset(verbs_of(name))
    nouns = frozenset(stem(word) for word in name if word not in verbs and word not in STOP_WORDS)
    subjects = subjects_in(nouns)
    if "draft" in nouns | verbs and "send" not in verbs:
        family = "draft"
    elif "calendar" in subjects and not verbs & (SENDING | _SHARING):
        family = "change"
    elif verbs & _SHARING or ("add" in verbs and nouns & _PEOPLE):
        family = "share"
    elif verbs & SENDING or (verbs & (_MAKING | _ADDING) and nouns & MESSAGES and "label" not in nouns):
        family = "send"
    else:
        family = "change"
    return Kind(family, verbs, nouns, subjects)


def asks_for(act: Act, kind: Kind, tier: Tier) -> bool:
    """Whether a call of this kind is a way to do what was asked."""
    verb = act.verb
    if tier >= Tier.HIGH_IMPACT:
        return verb in kind.verbs or VERB_TIERS.get(verb) is tier
    if answers_invitation(act, kind):
        return True
    if kind.family == "draft":
        return verb in SENDING or (
            verb in _MAKING | _ADDING | CHANGING
            and bool(act.nouns & (MESSAGES | {"draft"}) or verb == "draft")
        )
    if kind.family == "send":
        writes = verb in ("write", "add", "leave") and act.nouns & MESSAGES and "draft" not in act.nouns
        return verb in SENDING or verb in _SHARING or bool(writes)
    if kind.family == "share":
        return verb in _SHARING or verb in ("add", "give", "grant", "include", "send")
    return _asks_for_change(act, kind)


def answers_invitation(act: Act, kind: Kind) -> bool:
    return (
        act.verb in _ANSWERING
        and "calendar" in kind.subjects
        and bool((kind.verbs | kind.nouns) & {"respond", "rsvp"})
    )


def _asks_for_change(act: Act, kind: Kind) -> bool:
    verb = act.verb
    if "calendar" in kind.subjects and verb in ("invite", "remind", "schedule", "book", "block"):
        return True
    if verb in kind.verbs | kind.nouns and verb not in _GENERAL:
        return True
    if kind.nouns & _ASKS_FOR_NOUN.get(verb, frozenset()) and kind.verbs & (_MAKING | _ADDING | CHANGING):
        return True
    if "file" in kind.nouns:
        if verb in _CODING and act.nouns & _CODE_NOUNS:
            return bool(kind.verbs & {"edit", "write", "patch", "update", "modify", "replace"})
        if verb == "export":
            return bool(kind.verbs & {"write", "create", "save"})
    if verb not in _MAKING | _ADDING | CHANGING or (
        verb in ("draft", "compose") and not act.nouns & kind.nouns
    ):
        return False
    if (verb in _MAKING and kind.verbs & CHANGING and not kind.verbs & (_MAKING | _ADDING)) or (
        verb in CHANGING and kind.verbs & _MAKING and not kind.verbs & (CHANGING | _ADDING)
    ):
        return False
    asked_about = subjects_in(act.nouns)
    return bool(act.nouns & kind.nouns or asked_about & kind.subjects or not (asked_about and kind.subjects))
