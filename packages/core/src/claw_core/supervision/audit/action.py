"""An action that a sentence asks for or reports: its verb, and what it is done to."""

import re
from dataclasses import dataclass

from claw_core.supervision.audit.english import (
    DESK_THINGS,
    DESK_VERBS,
    DETERMINERS,
    FINISHING_VERBS,
    IDIOMS,
    LIGHT_VERBS,
    OUTSIDE_THINGS,
    VERBS,
    WHOLE_TASK,
    Kind,
    kind_of_nouns,
    singular,
)
from claw_core.supervision.audit.sentences import Sentence
from claw_core.text import word_set, words

_FUNCTION_WORDS = DETERMINERS | word_set(
    "i you me we to of for in on at by with from and or as is are was were be been has have now new id s"
)
_PREPOSITIONS = word_set("to for in on at with from about of as that which regarding")
#: What follows one of these is the subject of a message, not its recipient.
_TOPICS = word_set("about regarding that which saying asking containing including from titled named called")
_NOT_NAMES = word_set(
    """i mr mrs ms dr prof monday tuesday wednesday thursday friday saturday sunday january february march april
    may june july august september october november december"""
)
_IDENTIFIER = re.compile(r"[^@ ]+@[^@ ]+|[\w/-]+\.[a-z]\w{1,4}|#[\w-]+|(?=.{3})[a-z_-]*\d[\d_-]*")


@dataclass(frozen=True)
class Action:
    verb: str
    #: NONE for the task as a whole, as in "Done."
    kind: Kind
    text: str
    #: The words around the verb, in the singular.
    things: frozenset[str] = frozenset()
    #: The recipients and objects that it names. Those of one group are joined by commas or "and".
    named: tuple[tuple[str, ...], ...] = ()
    #: It may be done in the answer itself: "I made a list".
    on_paper: bool = False


def content_words(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in words(text) if word not in _FUNCTION_WORDS)


def action_at(sentence: Sentence, verb: str, *, start: int, at: int, end: int) -> Action | None:
    """The action of the clause from `start` to `end`, whose verb stands at `at`."""
    if (verb, sentence.word(at + 1)) in IDIOMS:
        return None
    text = sentence.text(start, end)
    around = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : end]))
    kind = VERBS.get(verb, Kind.NONE)
    if verb == "transfer" and sentence.word(at + 1) in ("you", "me"):
        kind = Kind.SEND
    object_end = min(end, sentence.find(_PREPOSITIONS, at + 2))
    head = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : object_end]))
    if verb in LIGHT_VERBS:
        kind = kind_of_nouns(head)
        if not kind and verb in FINISHING_VERBS and head & WHOLE_TASK:
            return Action(verb, Kind.NONE, text)
        if not kind and verb != "submit":
            return None
        kind = kind or Kind.SEND | Kind.CREATE
    return Action(
        verb,
        kind,
        text,
        things=content_words(text) - content_words(sentence.word(at)) | around & {"all", "both", "each", "$"},
        named=_named(sentence, kind, start, at, end),
        on_paper=verb in DESK_VERBS and bool(around & DESK_THINGS) and not around & OUTSIDE_THINGS,
    )


def _named(sentence: Sentence, kind: Kind, start: int, at: int, end: int) -> tuple[tuple[str, ...], ...]:
    groups: list[list[str]] = []
    in_list = joined = after_name = False
    for place in range(start, end):
        word = sentence.words[place]
        if place > at and word in _TOPICS:
            break
        bare = word.strip("\"'`")
        is_name = (
            bool(kind & (Kind.SEND | Kind.PAY | Kind.GRANT))
            and place > at
            and word.isalpha()
            and word not in _NOT_NAMES
            and sentence.text(place, place + 1).istitle()
        )
        if is_name and after_name:
            groups[-1][-1] += " " + word
        elif (len(bare) < 100 and _IDENTIFIER.fullmatch(bare)) or (
            is_name and (joined or place == at + 1 or sentence.word(place - 1) in ("to", "with", "both"))
        ):
            if not joined:
                groups.append([])
            groups[-1].append(bare)
            joined, after_name = False, is_name
        else:
            joined, after_name = in_list and word in (",", "and"), False
            in_list = joined
            continue
        in_list = True
    return tuple(map(tuple, groups))
