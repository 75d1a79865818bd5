"""Finding what a user asks for, and putting it as criteria that can be checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.language.lexicon import AUXILIARIES, QUESTION_WORDS
from claw_core.language.morphology import s_form
from claw_core.language.verbs import VERB_KINDS, ActionKind
from claw_core.supervision.audit.actions import (
    LIGHT_VERBS,
    NEGATIONS,
    NOUN_OPENERS,
    OBJECT_OPENERS,
    StatedAction,
    action_at,
)
from claw_core.supervision.audit.sentences import Sentence, sentences
from claw_core.text import word_set

_MAX_ASKS = 50

_ANSWERING_VERBS = word_set(
    """tell show list find give summarize summarise explain describe read look get count compare calculate
    recommend suggest translate know"""
)
#: "Follow the steps in the file" may mean any action.
_OPEN_VERBS = word_set("do follow handle perform complete take proceed go execute carry process")
#: So may "I need a table for two".
_NEEDS = word_set("want need like")
_JOINS = word_set(", : - — ) and then also now just first finally so")
_LEADS = word_set("please kindly")
_WISHES = word_set("like want need sure forget remember have love")
_ALSO_NOUNS = word_set("email mail message text order file post comment list return credit")
_ENDS = word_set(". ! ? ;")

_TRANSLATE = re.compile(
    r"(?i)(?:please )?translate(?: this| the following)?(?: text| sentence)?(?: (?:from|to|into) \w{1,20}){0,2}:"
)

_BE = ("is", "are", "was", "were")


@dataclass(frozen=True)
class Ask:
    """One thing asked for: an action, or with none something that the answer must say."""

    words: tuple[str, ...]
    text: str
    action: StatedAction | None
    conditional: bool


def asks_in(request: str) -> list[Ask]:
    asks: list[Ask] = []
    for sentence in sentences(request, letters=True):
        starts = list(_starts(sentence))
        conditional = not {"if", "unless", "otherwise"}.isdisjoint(sentence.words)
        for start, limit in zip(starts, [*starts[1:], len(sentence.words)], strict=False):
            if len(asks) == _MAX_ASKS:
                return asks
            end = min(limit, sentence.find(_ENDS, start, reach=60))
            while end > start + 1 and (sentence.words[end - 1] in _JOINS - {")"} | _LEADS):
                end -= 1
            action = _action(sentence, start, end)
            asks.append(Ask(sentence.words[start:end], sentence.text(start, end), action, conditional))
    return asks


def _is_question(words: tuple[str, ...]) -> bool:
    return words[0] in QUESTION_WORDS or words[0] in AUXILIARIES


def _action(sentence: Sentence, start: int, end: int) -> StatedAction | None:
    verb = sentence.words[start]
    if verb == "do" and sentence.words[-1] == "?" and sentence.word(start + 1) in ("i", "you", "we", "they"):
        return None
    if verb in _NEEDS:
        return StatedAction(verb, ActionKind.NONE, sentence.text(start, end))
    if verb in ("let", "tell") and sentence.word(start + 1) not in ("me", "us"):
        verb = "notify"
    action = None
    if verb in VERB_KINDS or verb in LIGHT_VERBS:
        action = action_at(sentence, verb, start=start, at=start, end=end)
    if action is None and verb in _OPEN_VERBS:
        return StatedAction(verb, ActionKind.NONE, sentence.text(start, end))
    return None if action is None or action.kind is ActionKind.READ or action.on_paper else action


def _starts(sentence: Sentence) -> Iterator[int]:
    """Where an imperative or a question begins."""
    words = sentence.words
    forbidden = False
    for at, word in enumerate(words):
        before, after = sentence.word(at - 1), sentence.word(at + 1)
        if word in NEGATIONS and (before == "do" or word == "never"):
            forbidden = after != "forget"
        elif word in ("but", "just", "instead"):
            forbidden = False
        if forbidden or after == "not" or (word, after) in (("make", "sure"), ("go", "ahead")):
            continue
        opens = at == 0 or before in _JOINS or before == "but"
        if word in QUESTION_WORDS or (word in AUXILIARIES and word != "do"):
            if at == 0 or (opens and words[-1] == "?" and (before == "and" or word not in ("which", "who"))):
                yield at
        elif word in VERB_KINDS or word in LIGHT_VERBS or word in _ANSWERING_VERBS or word in _OPEN_VERBS:
            earlier = sentence.word(at - 2)
            is_asked = (
                at == 0
                or before in _LEADS
                or (before == "you" and earlier in ("can", "could", "would", "will"))
                or (before == "to" and (earlier in _WISHES or earlier == "you"))
                or (before, earlier) == ("me", "help")
            )
            if is_asked or (opens and _takes_object(sentence, at)):
                yield at
        elif _states_a_wish(sentence, at):
            yield at


def _takes_object(sentence: Sentence, at: int) -> bool:
    """Tells "and email Bob" from "name and email address"."""
    after = sentence.word(at + 1)
    if not after or after in _ENDS or after in (",", ":", "and"):
        return False
    is_noun_too = sentence.words[at] in _ALSO_NOUNS
    return not is_noun_too or after in OBJECT_OPENERS or not sentence.text(at + 1, at + 2).islower()


def _states_a_wish(sentence: Sentence, at: int) -> bool:
    """As in "I need a taxi" and "let me know"."""
    word, before = sentence.words[at], sentence.words[max(at - 2, 0) : at]
    if word in _NEEDS:
        return sentence.word(at + 1) in ("a", "an") and ("i" in before or "we" in before)
    return word == "let" and "know" in sentence.words[at + 2 : at + 5]


def gives_text_to_translate(request: str) -> bool:
    return _TRANSLATE.match(request.lstrip()) is not None


def criteria_of(task: str) -> list[str]:
    """One criterion for each thing that the task asks for."""
    criteria = list(dict.fromkeys(map(_criterion, asks_in(task))))
    return criteria or (["The answer responds to the task."] if task.strip() else [])


def _criterion(ask: Ask) -> str:
    first, _, rest = ask.text.partition(" ")
    verb = first.lower()
    if ask.action is None:
        criterion = _to_say(ask, verb, rest)
    elif verb in ("want", "need", "like"):
        criterion = f"The answer or a successful call provides {rest}."
    elif ask.action.kind is ActionKind.NONE:
        criterion = f'Every call needed to "{verb} {rest}'.rstrip() + '" has succeeded.'
    else:
        criterion = f"A call that {s_form(verb)} {rest}".rstrip() + " has succeeded."
    return (
        f"If the task's condition holds, {criterion[0].lower()}{criterion[1:]}"
        if ask.conditional
        else criterion
    )


def _to_say(ask: Ask, verb: str, rest: str) -> str:
    second, _, subject = rest.partition(" ")
    if _is_question(ask.words):
        # Only a short subject can be moved before its verb without parsing it.
        if verb not in _BE and second in _BE and 3 < len(ask.words) <= 5 and ask.words[2] in NOUN_OPENERS:
            return f"The answer says {verb} {subject} {second}."
        return f'The answer settles the question "{ask.text}?"'
    if verb in ("tell", "show", "give") and second in ("me", "us"):
        return f"The answer {'says' if verb == 'tell' else s_form(verb)} {subject}."
    if verb == "let" and subject.startswith("know "):
        return f"The answer says {subject.removeprefix('know ')}."
    return f'The answer gives what "{ask.text}" asks for.'
