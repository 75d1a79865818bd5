"""An action that a sentence asks for or reports, and the English in which people name one."""

import re
from dataclasses import dataclass
from functools import cached_property

from claw_core.language.lexicon import AUXILIARIES, DAYS, MONTHS, PREPOSITIONS, QUANTIFIERS, STOP_WORDS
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
_DESK_VERBS = word_set(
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
_OUTSIDE_THINGS = word_set(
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

#: From "sent" to "send".
PAST = {form: verb for verb in (*VERB_KINDS, *LIGHT_VERBS) for form in past_forms(verb)}
#: It knows every noun that a rule of the audit looks for in a sentence or in a tool's name.
singular = singularizer(
    VERB_KINDS, VERB_TIERS, _DESK_THINGS, _OUTSIDE_THINGS, _WHOLE_TASK, *_ACTION_NOUNS.values()
)

_FUNCTION_WORDS = STOP_WORDS | QUANTIFIERS | word_set("now new id")
_OBJECT_ENDS = (PREPOSITIONS - {"by", "into"}) | word_set("that which regarding")
#: What follows one of these is the subject of a message, not its recipient.
_TOPICS = word_set("about regarding that which saying asking containing including from titled named called")
_NOT_NAMES = DAYS | MONTHS | word_set("i mr mrs ms dr prof")
_IDENTIFIER = re.compile(r"[^@ ]+@[^@ ]+|[\w/-]+\.[a-z]\w{1,4}|#[\w-]+|(?=.{3})[a-z_-]*\d[\d_-]*")
_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*\b(?![@'\u2019])")
#: As in "sent Bob the file" and "sent it to Bob, Ann Lee and Al".
_PEOPLE = re.compile(
    r"(?:^|\b(?:to|with|both) )NAME(?:(?:, NAME)*,? and NAME)?".replace("NAME", _NAME.pattern)
)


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
    #: The recipients and objects that it names, in lower case.
    named: tuple[str, ...] = ()
    #: Its object stands in the answer, or is the sort of thing that does.
    is_shown: bool = False

    @cached_property
    def stems(self) -> frozenset[str]:
        """The stems of `things`, to compare with those of a call."""
        return stems(self.things)

    @property
    def may_need_no_tool(self) -> bool:
        return self.verb in _DESK_VERBS and not self.things & _OUTSIDE_THINGS

    @property
    def on_paper(self) -> bool:
        """Whether it is done in the answer itself: "I made a list"."""
        return self.is_shown and self.may_need_no_tool


def content_words(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in words(text) if word not in _FUNCTION_WORDS)


def action_at(sentence: Sentence, verb: str, *, start: int, at: int, end: int) -> StatedAction | None:
    """The action of the clause from `start` to `end`, whose verb stands at `at`."""
    if f"{verb}-{sentence.word(at + 1)}" in _IDIOMS:
        return None
    if verb == "confirm" and not AUXILIARIES.isdisjoint(sentence.words[at + 1 : end]):
        return None  # To confirm that something is so is to look it up.
    text = sentence.text(start, end)
    kind = VERB_KINDS.get(verb, ActionKind.NONE)
    if verb in LIGHT_VERBS:
        object_end = min(end, sentence.find(_OBJECT_ENDS, at + 2))
        head = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : object_end]))
        kind = kind_of_nouns(head) or (ActionKind.SEND | ActionKind.CREATE if verb == "submit" else kind)
        if not kind:
            return StatedAction(verb, kind, text) if verb in _FINISHING_VERBS and head & _WHOLE_TASK else None
    around = frozenset(map(singular, sentence.words[start:at] + sentence.words[at + 1 : end]))
    things = content_words(text) - {sentence.word(at)} | around & (QUANTIFIERS | {"$", "here"})
    # What follows a colon is the work itself.
    is_shown = bool(things & _DESK_THINGS) or sentence.words[-1] == ":"
    return StatedAction(verb, kind, text, things, _named(sentence, start, at, end), is_shown)


def _named(sentence: Sentence, start: int, at: int, end: int) -> tuple[str, ...]:
    """The addresses, files and ids of a clause, and the people to whom its action goes."""
    end = min(end, sentence.find(_TOPICS, at + 1))
    bare = [word.strip("\"'`") for word in sentence.words[start:end]]
    identifiers = [word for word in bare if len(word) < 100 and _IDENTIFIER.fullmatch(word)]
    # Only the first names are taken: in "sent it to Bob with Project Notes", the rest are no recipients.
    listed = _PEOPLE.search(sentence.text(at + 1, end))
    people = [name.lower() for name in _NAME.findall(listed[0])] if listed else []
    return (*identifiers, *(name for name in people if _NOT_NAMES.isdisjoint(name.split())))
