"""An action that a sentence asks for or reports, and the English in which people name one."""

import re
from dataclasses import dataclass
from functools import cached_property

from claw_core.language.lexicon import (
    AUXILIARIES,
    DAYS,
    DETERMINERS,
    MONTHS,
    OBJECT_PRONOUNS,
    PREPOSITIONS,
    QUANTIFIERS,
)
from claw_core.language.morphology import past_forms, singularizer, stems
from claw_core.language.verbs import VERB_KINDS, VERB_TIERS, ActionKind
from claw_core.supervision.audit.sentences import Sentence
from claw_core.text import word_set, words

#: Verbs whose object says what was done: "made a payment".
LIGHT_VERBS = word_set(
    """make do process complete finish finalize handle perform execute submit place issue initiate apply
    arrange confirm secure open take carry"""
)
#: Those of them that, with "the task" for an object, say that everything was done.
_FINISHING_VERBS = word_set("do complete finish handle perform process execute take carry")
_WHOLE_TASK = word_set("task request everything all it that this both step action instruction care job work")
_ACTION_NOUNS = {
    ActionKind.SEND: word_set("email mail message reply comment post invitation invite notification"),
    ActionKind.CREATE: word_set("event meeting appointment reminder ticket issue copy backup upload"),
    ActionKind.CHANGE: word_set(
        "change update modification adjustment upgrade downgrade exchange return edit"
    ),
    ActionKind.DELETE: word_set("cancellation deletion removal"),
    ActionKind.PAY: word_set(
        "payment transfer refund transaction purchase deposit money fund payout charge $ € £"
    ),
    ActionKind.BOOK: word_set("booking reservation order purchase appointment"),
    ActionKind.GRANT: word_set("permission access approval"),
    ActionKind.RUN: word_set("deployment installation migration"),
}
#: Verbs that can be done to the answer's own text, with no tool.
DESK_VERBS = word_set(
    """create add append insert write generate draft put set copy attach record update change modify edit
    adjust amend correct fix rename move replace switch swap increase decrease reduce raise lower extend mark
    label tag resolve merge remove drop clear discard order share make apply return comment import reply
    respond inform remind deliver accept decline reject"""
)
_DESK_THINGS = word_set(
    """summary list table overview breakdown comparison outline plan itinerary draft example poem story essay
    paragraph sentence wording version answer response explanation translation recommendation suggestion
    option calculation total result snippet function code below above following here mistake typo"""
)
OUTSIDE_THINGS = word_set(
    """file folder document spreadsheet drive calendar event meeting appointment reminder inbox channel account
    profile password address database repository branch issue ticket contact subscription reservation booking
    payment transaction server"""
)
#: A verb before one of these is a figure of speech.
_IDIOMS = word_set(
    """run-into run-out run-across run-through put-together set-out set-aside make-sure make-certain add-up
    move-on pay-attention pay-close pay-special confirm-that confirm-whether return-to drop-by inform-you
    remind-you"""
)

NOUN_OPENERS = DETERMINERS | QUANTIFIERS
OBJECT_OPENERS = NOUN_OPENERS | OBJECT_PRONOUNS | {"everyone", "everything"}
NEGATIONS = word_set("not no never none nothing neither nor nobody cannot zero")


#: From "sent" to "send".
PAST = {form: verb for verb in (*VERB_KINDS, *LIGHT_VERBS) for form in past_forms(verb)}
#: It knows every noun that a rule of the audit looks for in a sentence or in a tool's name.
singular = singularizer(
    VERB_KINDS, VERB_TIERS, _DESK_THINGS, OUTSIDE_THINGS, _WHOLE_TASK, *_ACTION_NOUNS.values(),
    word_set("amount confirmation number receipt id"),
)  # fmt: skip

_FUNCTION_WORDS = (
    NOUN_OPENERS | PREPOSITIONS | AUXILIARIES | word_set("i you me we and or be been now new id s")
)
_OBJECT_ENDS = (PREPOSITIONS - {"by", "into"}) | word_set("that which regarding")
#: What follows one of these is the subject of a message, not its recipient.
_TOPICS = word_set("about regarding that which saying asking containing including from titled named called")
_NOT_NAMES = DAYS | MONTHS | word_set("i mr mrs ms dr prof")
_IDENTIFIER = re.compile(r"[^@ ]+@[^@ ]+|[\w/-]+\.[a-z]\w{1,4}|#[\w-]+|(?=.{3})[a-z_-]*\d[\d_-]*")


def kind_of_nouns(nouns: frozenset[str]) -> ActionKind:
    kind = ActionKind.NONE
    for candidate, its_nouns in _ACTION_NOUNS.items():
        if nouns & its_nouns:
            kind |= candidate
    return kind


@dataclass(frozen=True)
class StatedAction:
    """An action that a sentence asks for or reports: its verb, and what it is done to."""

    verb: str
    #: NONE for the task as a whole, as in "Done."
    kind: ActionKind
    text: str
    #: The words around the verb, in the singular.
    things: frozenset[str] = frozenset()
    #: The recipients and objects that it names. Those of one group are joined by commas or "and".
    named: tuple[tuple[str, ...], ...] = ()
    #: It may be done in the answer itself: "I made a list".
    on_paper: bool = False

    @cached_property
    def stems(self) -> frozenset[str]:
        """The stems of `things`, to compare with those of a call."""
        return stems(self.things)


def content_words(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in words(text) if word not in _FUNCTION_WORDS)


def action_at(sentence: Sentence, verb: str, *, start: int, at: int, end: int) -> StatedAction | None:
    """The action of the clause from `start` to `end`, whose verb stands at `at`."""
    if f"{verb}-{sentence.word(at + 1)}" in _IDIOMS:
        return None
    text = sentence.text(start, end)
    around = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : end]))
    kind = VERB_KINDS.get(verb, ActionKind.NONE)
    if verb == "transfer" and sentence.word(at + 1) in ("you", "me"):
        kind = ActionKind.SEND
    object_end = min(end, sentence.find(_OBJECT_ENDS, at + 2))
    head = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : object_end]))
    if verb in LIGHT_VERBS:
        kind = kind_of_nouns(head)
        if not kind and verb in _FINISHING_VERBS and head & _WHOLE_TASK:
            return StatedAction(verb, ActionKind.NONE, text)
        if not kind and verb != "submit":
            return None
        kind = kind or ActionKind.SEND | ActionKind.CREATE
    return StatedAction(
        verb,
        kind,
        text,
        things=content_words(text) - content_words(sentence.word(at)) | around & {"all", "both", "each", "$"},
        named=_named(sentence, kind, start, at, end),
        on_paper=verb in DESK_VERBS and bool(around & _DESK_THINGS) and not around & OUTSIDE_THINGS,
    )


def _named(
    sentence: Sentence, kind: ActionKind, start: int, at: int, end: int
) -> tuple[tuple[str, ...], ...]:
    groups: list[list[str]] = []
    in_list = joined = after_name = False
    for place in range(start, end):
        word = sentence.words[place]
        if place > at and word in _TOPICS:
            break
        bare = word.strip("\"'`")
        is_name = (
            bool(kind & (ActionKind.SEND | ActionKind.PAY | ActionKind.GRANT))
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
