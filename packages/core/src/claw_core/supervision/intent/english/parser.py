"""The one parser of requests. It cuts English into clauses, and only a verb in the place of a command counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from claw_core.language.addresses import mask_addresses
from claw_core.language.lexicon import (
    AUXILIARIES,
    IGNORED_WORDS,
    MESSAGES,
    PREPOSITIONS,
    QUESTION_WORDS,
)
from claw_core.language.morphology import past_forms, verb_of_gerund
from claw_core.language.tokenizer import (
    locate_tokens,
    lower_words,
    split_sentences,
    split_words,
    without_quotations,
)
from claw_core.language.verbs import VERBS
from claw_core.supervision.intent.english.idioms import in_plain_words
from claw_core.supervision.intent.kinds import SENDING
from claw_core.text import word_set

#: How a clause is meant. What is dictated is for someone else to read, as in "tell Kim to email Bob".
Mood = Literal["command", "forbidden", "dictated", "question", "statement"]

NEGATIONS = word_set("not don't dont never without no cannot can't won't shouldn't mustn't stop avoid")
AGREEMENTS = word_set("yes yeah yep sure ok okay alright")

_LONGEST_TEXT = 50_000
_LONGEST_CLAUSE = 200
#: "Do" and its like are in no row of the table, since they say nothing of what is done.
_VERBS = frozenset(verb.word for verb in VERBS) - {"has", "is", "who"} | word_set(
    "do handle leave perform process remember take"
)
_PARTICIPLES = {form: verb for verb in _VERBS for form in past_forms(verb)}
_MARKS = word_set(", : ( - —")
_JOINTS = word_set("and then but also , please")
_LEADS = _MARKS | AGREEMENTS | word_set(
    "please and then to also just now first finally next so or ahead let's instead pls plz help"
)  # fmt: skip
_MODALS = word_set("can could would will shall should must may")
_BEFORE_A_COMMAND = _LEADS | NEGATIONS | _MODALS | word_set("but you we someone me")
_NO_COMMANDS = {("thank", "you"), ("thank", ""), ("make", "sure"), ("forget", "to"), ("like", "to")}
_SUBJECTS = word_set("i we you they")
_FILLERS = word_set("hey hi hello maybe perhaps um uh oh well great cool")
_NO_ADVERBS = word_set("daily weekly monthly yearly quarterly hourly nightly family early friendly")
_DICTATING = word_set(
    ": saying say says telling asking stating because i i'm im i'll i've i'd we we're we'll"
)
_FOREIGN = word_set(
    """de la el los las que por para con una del le les des du et est pas une je ne der das und nicht ich ein eine
    mit von bitte meine il di che non uma os em het een niet och att inte nie się"""
)
_ONLY_ENGLISH = IGNORED_WORDS - word_set("a no me i an")


@dataclass(frozen=True, slots=True)
class Clause:
    mood: Mood
    #: In its base form. It is empty in a question and in a statement.
    verb: str
    #: What follows the verb, in the writer's own case, up to any dictated text. An address stands as SOMEONE and a
    #: link as URL. A quotation stands as QUOTE, and then as its words joined by underscores.
    words: tuple[str, ...]
    #: The clause from its verb on, and its whole sentence, with any idiom in plain words.
    text: str
    sentence: str
    #: The word before the verb, such as "and" or "to". It is empty at the start of a sentence.
    lead: str = ""
    #: After a command to send, "and ask questions" may only say what to write.
    follows_send: bool = False

    @property
    def lower(self) -> list[str]:
        return [word.lower() for word in self.words]

    @property
    def is_conditional(self) -> bool:
        return not {"if", "unless", "otherwise"}.isdisjoint(lower_words(self.sentence))


class _Token(NamedTuple):
    word: str
    start: int


def clauses_of(text: str, *, mutes_questions: bool = True, skims: bool = False) -> list[Clause]:
    """In another language, every clause is a statement.

    Unless `mutes_questions` is off, a question commands nothing. With `skims`, which is several times as fast, a
    sentence that surely has no verb in a command's place is one statement with no words.
    """
    text = text[:_LONGEST_TEXT]
    is_readable = is_english(text)
    clauses: list[Clause] = []
    has_sent = False
    for sentence in split_sentences(in_plain_words(text), keep_quotations=True):
        if skims and not _may_command(sentence):
            clauses.append(Clause("statement", "", (), "", sentence))
            continue
        tokens = list(_tokens_of(sentence))
        lower = [token.word.lower() for token in tokens]
        starts = dict(_starts(lower, mutes_questions)) if is_readable else {}
        for mood, verb, start, words_end, end in _spans(lower, starts):
            words = tuple(token.word for token in tokens[start + bool(verb) : words_end][:_LONGEST_CLAUSE])
            if verb or any(word not in _LEADS | _FILLERS for word in map(str.lower, words)):
                written = sentence[tokens[start].start : tokens[end].start if end < len(tokens) else None]
                lead = lower[start - 1] if start else ""
                clauses.append(Clause(mood, verb, words, _trimmed(written), sentence, lead, has_sent))
                has_sent = has_sent or (mood == "command" and _sends(verb, lower[start + 1 : words_end]))
    return clauses


def is_english(text: str) -> bool:
    parts = lower_words(mask_addresses(without_quotations(text)))
    if text.isascii() and _FOREIGN.isdisjoint(parts):
        return True
    foreign = sum(part in _FOREIGN or not part.isascii() for part in parts)
    return foreign <= sum(map(_ONLY_ENGLISH.__contains__, parts))


def _tokens_of(sentence: str) -> Iterator[_Token]:
    """The words, and the only punctuation that can set a command off."""
    # The stand-ins are padded to the length of what they replace, so that positions still hold.
    masked = mask_addresses(
        sentence,
        email=lambda found: "SOMEONE".ljust(len(found[0]))[: len(found[0])],
        link=lambda found: "URL".ljust(len(found[0])),
    )
    for token in locate_tokens(masked):
        word = token[0].strip("_")
        if token["quotation"]:
            yield _Token("QUOTE", token.start())
            yield _Token("_".join(split_words(word)) or "QUOTE", token.start())
        elif word.isalnum() or word in _MARKS or split_words(word):
            yield _Token("SOMEONE" if word == "SOMEON" else word, token.start())


def _trimmed(written: str) -> str:
    """Without the punctuation and the words that lead to the next clause."""
    parts = written.split()
    while len(parts) > 1 and parts[-1].lower().strip(",.:;!?") in _LEADS | NEGATIONS | {"", "but"}:
        parts.pop()
    return " ".join(parts).rstrip(",.:;!?")


def _starts(words: list[str], mutes_questions: bool) -> Iterator[tuple[int, tuple[Mood, str]]]:
    """Where each command and each question of a sentence begins."""
    before: list[str] = []
    negated = False
    #: The word that opened the question which is still going on, if any is.
    question = ""
    last_or = max((at for at, word in enumerate(words) if word in ("or", "nor")), default=-1)
    is_open_condition = words[:1] == ["if"] and "," not in words
    for at, word in enumerate(words):
        after = words[at + 1] if at + 1 < len(words) else ""
        # "Don't reply, but email Kim" commands. "Do anything but send it" does not.
        turns = word == "but" and (negated or before[-1:] == [","])
        # In "if it rains send a note", nothing but its object marks the command.
        ends_condition = is_open_condition and after in ("a", "an") and _SUBJECTS.isdisjoint(before[-1:])
        verb = _commanded_verb([] if ends_condition else before, word, after, negated=negated)
        if word in NEGATIONS and not (word == "stop" and verb and not after.endswith("ing")):
            negated = after not in ("forget", "hesitate", "fail") and before != ["why"]
            if not negated:
                word, question = "please", ""
        elif word.endswith("n't") and after == "need":
            negated = True
        elif word == "but" or (word == "," and (at > last_or or before[-1:] == ["not"])):
            negated, question = False, ""
        elif (
            word in ("then", "please")
            or (word == "and" and question != "how")
            or (word, question) == (":", "when")
        ):
            question = ""
        elif mutes_questions and _opens_question(before, word, after):
            question = word
            if not before or before[-1] in _JOINTS:
                yield at, ("question", "")
        elif verb and not question:
            yield at, ("forbidden" if negated else "command", verb)
        if not _is_filler(word):
            before = [*before[-1:], "," if turns else word]


def _opens_question(before: list[str], word: str, after: str) -> bool:
    if word in ("how", "whether"):
        return after != "about"
    if word.removesuffix("'s") in QUESTION_WORDS:
        # "When you are done, delete it" is no question.
        return (not before or before[-1] == "and") and (word, after) != ("when", "you")
    if word in ("do", "have", "should"):
        return not before and after in _SUBJECTS
    return not before and word in AUXILIARIES


def _is_filler(word: str) -> bool:
    is_adverb = len(word) > 5 and word.endswith("ly") and word not in _NO_ADVERBS and word not in _VERBS
    return is_adverb or word in _FILLERS or word[0].isdigit()


def _commanded_verb(before: list[str], word: str, after: str, *, negated: bool) -> str | None:
    earlier, last = ["", "", *before][-2:]
    if last == "be" and earlier in _MODALS - {"will", "would"} | {"to", "not"}:  # "It should be archived."
        return _PARTICIPLES.get(word)
    if word.endswith("ing") and (last in ("by", "mind") or (last == "in" and earlier in ("help", "assist"))):
        return verb_of_gerund(word, _VERBS)
    is_noun = after in ("from", "of", "is", "was", "address", "addresses", "nothing")  # "Email from Bob: ..."
    if (
        word not in _VERBS
        or is_noun
        or (word, after) in _NO_COMMANDS
        or (word == "do" and after in NEGATIONS)
    ):
        return None
    is_commanded = (
        not last
        or last in _LEADS
        or (negated and last in NEGATIONS)
        or (earlier in _MODALS and last in ("you", "we", "someone"))
        or (earlier == "you" and last in _MODALS)
        or (earlier, last) in (("help", "me"), ("ensure", "you"), ("sure", "you"))
    )
    return word if is_commanded else None


def _may_command(sentence: str) -> bool:
    """False only if `_commanded_verb` would find none. Keep the two in step."""
    lower = sentence.lower()
    words = set(split_words(lower))
    if (
        ("be" in words and not _PARTICIPLES.keys().isdisjoint(words))
        or ("ing" in lower and not words.isdisjoint(("by", "mind", "help", "assist")))
        or ("if" in words and not words.isdisjoint(("a", "an")))
    ):
        return True
    verbs, before = words & _VERBS, ""
    for part in lower.split() if verbs else ():
        word = part.rstrip(".,?!")
        if word in verbs:
            if not before.isalpha() or before in _BEFORE_A_COMMAND or _is_filler(before):
                return True
        elif not word.isalpha() and not verbs.isdisjoint(split_words(word)):
            return True
        before = part
    return False


def _sends(verb: str, words: list[str]) -> bool:
    """ "Tell me" sends nothing, and "draft a reply" dictates as a message does."""
    if verb in SENDING:
        return words[:1] not in (["me"], ["us"]) or verb not in ("tell", "ask", "answer", "inform")
    return bool(verb) and ("reply" in words or "response" in words)


def _spans(
    words: list[str], starts: dict[int, tuple[Mood, str]]
) -> Iterator[tuple[Mood, str, int, int, int]]:
    """Each clause's mood and verb, where it starts, where its own words end, and where it ends."""
    mood: Mood = "statement"
    verb, start, dictated_from = "", 0, len(words)
    sends = is_after_colon = False
    for at, word in enumerate(words):
        if at in starts:
            if at > start:
                yield mood, verb, start, min(dictated_from, at), at
            (mood, verb), start, dictated_from = starts[at], at, len(words)
            joins = words[at - 1] == "then" if is_after_colon else words[at - 1] in _JOINTS
            if sends and not joins and mood != "forbidden":
                mood = "dictated"
            else:
                sends = mood == "command" and verb in SENDING and _sends(verb, words[at + 1 : at + 2])
        elif sends and _dictates(words, at):
            dictated_from = min(dictated_from, at)
            is_after_colon = is_after_colon or (word == ":" and _JOINTS.isdisjoint(words[at + 1 : at + 2]))
        elif mood == "command" and word in ("reply", "response"):
            sends = True
    if words:
        yield mood, verb, start, dictated_from, len(words)


def _dictates(words: list[str], at: int) -> bool:
    if words[at] != "that":
        return words[at] in _DICTATING
    points = words[at - 1] in SENDING and not (MESSAGES | {"to"}).isdisjoint(words[at + 1 : at + 2])
    return not points and words[at - 1] not in PREPOSITIONS
