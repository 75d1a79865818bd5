"""What a tool or a shell command does, and whether that is a way to do what the user commanded."""

import functools
import re
import shlex
from dataclasses import dataclass

from claw_core.language.lexicon import IGNORED_WORDS, INTERPRETERS, MESSAGES
from claw_core.language.morphology import singularizer, stem, stems
from claw_core.language.tools import verbs_of
from claw_core.language.verbs import VERB_TIERS, verbs_requesting
from claw_core.text import word_set, words
from claw_core.tool import Tier, ToolCall

REPLYING = verbs_requesting("reply")
SENDING = verbs_requesting("send", "reply")
_SHARING = verbs_requesting("share")
_MAKING = verbs_requesting("make")
_ADDING = verbs_requesting("add")
CHANGING = verbs_requesting("change")
# These ask for one sort of tool only, so they are kept apart from the verbs above.
_CODING = verbs_requesting("code")
_ANSWERING = verbs_requesting("rsvp")
_ASKS_FOR_NOUN = {
    "star": word_set("label star"),
    "unstar": word_set("label star"),
    "react": word_set("reaction"),
    "remember": word_set("memory"),
    "remind": word_set("todo"),
}
NARROW_VERBS = _CODING | _ANSWERING | frozenset(_ASKS_FOR_NOUN)
_CODE_NOUNS = word_set("code function module docstring comment version import variable class method test")
_WRITING = _MAKING | _ADDING | CHANGING
ACTION_VERBS = (
    SENDING | _SHARING | _WRITING | {verb for verb, tier in VERB_TIERS.items() if tier > Tier.READ_ONLY}
)

# Verbs that say little without their object.
_GENERAL = word_set("create make add update change set file open")
_PEOPLE = word_set("user member participant attendee guest people collaborator")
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

singular = singularizer(_SUBJECTS_OF, MESSAGES, ACTION_VERBS, _PEOPLE, _CODE_NOUNS, *_ASKS_FOR_NOUN.values())

#: The verb that asks for each command.
_ASKED_BY = {("git", "commit"): "commit", ("git", "add"): "commit"}
SHELL_VERBS = frozenset(_ASKED_BY.values())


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
class ToolKind:
    """What a tool does: "send", "share", "draft" or "change"."""

    family: str
    verbs: frozenset[str]
    nouns: frozenset[str]
    subjects: frozenset[str]

    def shares_a_noun_with(self, act: Act) -> bool:
        return not stems(self.nouns).isdisjoint(map(stem, act.nouns))


@functools.lru_cache(maxsize=4096)
def kind_of(tool_name: str) -> ToolKind:
    name = words(tool_name)
    verbs = frozenset(verbs_of(name))
    nouns = frozenset(singular(word) for word in name if word not in verbs and word not in IGNORED_WORDS)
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
    return ToolKind(family, verbs, nouns, subjects)


def asks_for(act: Act, kind: ToolKind, tier: Tier) -> bool:
    """Whether a call of this kind is a way to do what was asked."""
    verb = act.verb
    if tier >= Tier.HIGH_IMPACT:
        return verb in kind.verbs or VERB_TIERS.get(verb) is tier
    if answers_invitation(act, kind):
        return True
    if kind.family == "draft":
        return verb in SENDING or (
            verb in _WRITING and bool(act.nouns & (MESSAGES | {"draft"}) or verb == "draft")
        )
    if kind.family == "send":
        writes = verb in ("write", "add", "leave") and act.nouns & MESSAGES and "draft" not in act.nouns
        return verb in SENDING or verb in _SHARING or bool(writes)
    if kind.family == "share":
        return verb in _SHARING or verb in ("add", "give", "grant", "include", "send")
    return _asks_for_change(act, kind)


def answers_invitation(act: Act, kind: ToolKind) -> bool:
    return (
        act.verb in _ANSWERING
        and "calendar" in kind.subjects
        and bool((kind.verbs | kind.nouns) & {"respond", "rsvp"})
    )


def _asks_for_change(act: Act, kind: ToolKind) -> bool:
    verb = act.verb
    if "calendar" in kind.subjects and verb in ("invite", "remind", "schedule", "book", "block"):
        return True
    if verb in kind.verbs | kind.nouns and verb not in _GENERAL:
        return True
    if kind.nouns & _ASKS_FOR_NOUN.get(verb, frozenset()) and kind.verbs & _WRITING:
        return True
    if "file" in kind.nouns:
        if verb in _CODING and act.nouns & _CODE_NOUNS:
            return bool(kind.verbs & {"edit", "write", "patch", "update", "modify", "replace"})
        if verb == "export":
            return bool(kind.verbs & {"write", "create", "save"})
    if verb not in _WRITING or (verb in ("draft", "compose") and not kind.shares_a_noun_with(act)):
        return False
    if verb in _MAKING and kind.verbs & CHANGING and not kind.verbs & (_MAKING | _ADDING):
        return False
    if verb in CHANGING and kind.verbs & _MAKING and not kind.verbs & (CHANGING | _ADDING):
        return False
    asked_about = subjects_in(act.nouns)
    if not asked_about or not kind.subjects:
        return True
    return bool(asked_about & kind.subjects) or kind.shares_a_noun_with(act)


def is_shell(tool_name: str) -> bool:
    return not (INTERPRETERS | {"command"}).isdisjoint(words(tool_name))


def verbs_run(call: ToolCall) -> set[str]:
    """The verbs that together ask for the whole command. Empty if any part of it is not understood."""
    command = call.arguments.get("command", call.arguments.get("cmd"))
    if not is_shell(call.provider_name or call.name) or not isinstance(command, str):
        return set()
    if re.search(r"[$`<>|;\n]|(?<!&)&(?!&)", command):
        return set()
    try:
        verbs = {_ASKED_BY.get((argv[0], argv[1]), "") for argv in map(shlex.split, command.split("&&"))}
    except (ValueError, IndexError):
        return set()
    return set() if "" in verbs else verbs
