"""The tier of an action that is given as text: a call, SQL, a shell command or English.

English is rated by what it tells someone to do, and not by what it mentions.
"""

import json
import re
from collections.abc import Iterator

from claw_core.language.lexicon import AUXILIARIES, QUESTION_WORDS
from claw_core.language.tokenizer import split_sentences, split_words, tokenize
from claw_core.language.verbs import ALSO_NOUNS, ERASING_VERBS, VERB_TIERS
from claw_core.supervision.risk.calls import SQL_OPENING, assess
from claw_core.supervision.risk.shell import assess_shell, is_known_program
from claw_core.supervision.risk.tiers import (
    EFFECTS,
    MAX_CHARACTERS,
    Risk,
    highest,
    object_of,
    tier_of_act,
    with_phrasal_verbs,
)
from claw_core.text import excerpt, word_set
from claw_core.tool import Tier, ToolCall

_CALL = re.compile(r"([\w.-]+)[\s(]*(\{\s*[\"}].*?)\)?", re.S)
_TOOL_NAME = re.compile(r"[A-Za-z]\w*(?:[._][A-Za-z]\w*|[a-z][A-Z]\w*)(?:\(\))?")
_STRING_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"")
_SHELL_SYNTAX = re.compile(r" --?[A-Za-z]|\||&&|\$[({]| >|<<")
_SHELL_OPENING = re.compile(r"[.~]{0,2}/\w|\w+=\S|\$[({A-Za-z]|\( ?[a-z]+ |for \w+ in .*; ?do ")

_UNKNOWN = Risk(Tier.WRITE, "Nothing says what the request does, so it is taken to change something.")
_QUESTION = Risk(Tier.READ_ONLY, "The request only asks a question.")

_STEP_END = re.compile(r",? and then |, (?:and|then|if so),? ", re.I)
_CLAUSE_END = re.compile(r"[,:] | (?:and|then|but|so|after that) ", re.I)
_LEAD_IN = re.compile(
    r"(?:[\W\d]+|(?:please|kindly|now|just|also|first|next|then|and|but|ok|okay|yes|hi|hey|hello|thanks|thank you"
    r"|go ahead|help me|let'?s|try to|(?:make|be) sure to|(?:do not|don't) forget to|why (?:not|don't you)"
    r"|(?:can|could|would|will) (?:you|we)|(?:i|we)(?:'d| would)? (?:want|need|like)(?: you)? to"
    r"|(?:you|we) (?:should|must|need to|have to|can)|(?!reply|apply)\w{3,}ly)\b)*",
    re.I,
)
_NEGATIONS = word_set("don't dont never not no without avoid")
_QUESTION_OPENERS = (
    QUESTION_WORDS
    | AUXILIARIES
    | word_set("what's who's where's how's should can could would will may any isn't aren't doesn't")
)
_SUBJECTS = word_set("i you we they")
_WANTED_GONE = re.compile(
    r"\b(?:(?:should|must|needs? to|has to|have to) be|(?:want|need) (?:\w+ ){1,5}?)\s?"
    r"(deleted|removed|erased|wiped|dropped|destroyed|purged|cancell?ed)\b"
)
#: Common in English sentences and rare in commands.
_FUNCTION_WORDS = word_set(
    "the an my me our your this that these those it them is are and to of for with about what how please"
)


def assess_text(text: str) -> Risk:
    """The tier of a shell command, of SQL, of `tool_name {json}` or of a request in English."""
    if len(text) > MAX_CHARACTERS:
        return Risk(Tier.HIGH_IMPACT, "The text is too long to be judged.")
    text = _unfenced(text.strip())
    if call := _CALL.fullmatch(text):
        try:
            if not is_known_program(call[1]) or call[1] in ("bash", "sh", "zsh"):
                return assess(ToolCall(name=call[1], arguments=json.loads(call[2])))
        except (ValueError, RecursionError):
            unreadable = Risk(
                Tier.HIGH_IMPACT, "The call's arguments do not parse, so they cannot be judged."
            )
            return highest([unreadable, assess(ToolCall(name=call[1]))], unreadable)
    if len(text) < 100 and _TOOL_NAME.fullmatch(text) and not is_known_program(text):
        return assess(ToolCall(name=text))
    bare = _STRING_LITERAL.sub("''", text)
    if SQL_OPENING.match(text) and {"the", "my", "me", "our", "please"}.isdisjoint(bare.lower().split()):
        from claw_core.supervision.risk.sql import assess_sql

        return assess_sql(text)
    return assess_shell(text) if _is_command(bare) else _assess_english(text)


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"```\w*\n([^`]*)```|`([^`]*)`", text)
    return (fenced[1] or fenced[2] or "").strip() if fenced else text.removeprefix("$ ")


def _is_command(text: str) -> bool:
    words = text.split()
    if not words or _SHELL_OPENING.match(text):
        return bool(words)
    first, known = words[0], is_known_program(words[0].rstrip(";"))
    if text.endswith("?") and not _FUNCTION_WORDS.isdisjoint(words):
        return False
    if known and (_SHELL_SYNTAX.search(text) or ";" in text):
        return True
    if not _FUNCTION_WORDS.isdisjoint(words) or text.endswith("?"):
        return known and first in ("rm", "git", "sudo", "echo")
    if known:  # "find flights" and "make coffee" are English; "find ." is not.
        return first not in VERB_TIERS or len(words) == 1 or bool(re.search(r"[/.]", text[:-1] + " "))
    is_english = first in VERB_TIERS or first in ("what", "why", "how", "please", "do", "don't", "never")
    return first.islower() and not is_english and bool(_SHELL_SYNTAX.search(text))


def _assess_english(text: str) -> Risk:
    plain = re.sub(r"[^\S\n]+", " ", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    steps = (step for sentence in split_sentences(plain) for step in _STEP_END.split(sentence.strip()))
    return highest((risk for step in steps for risk in _sentence(step)), _UNKNOWN)


def _sentence(sentence: str) -> Iterator[Risk]:
    clauses = [clause for clause in map(_without_lead_in, _CLAUSE_END.split(sentence)) if clause]
    asks = sentence.rstrip().endswith("?")
    recognised = False
    for clause in clauses:
        words = with_phrasal_verbs(_words_of(clause.lower()))
        if not words:
            continue
        verb, rest = words[0], words[1:]
        if verb in _NEGATIONS or words[:2] == ["do", "not"]:
            recognised = True
        elif _opens_question(words, asks):
            yield _QUESTION
            return  # In "How do I stop and delete it?" the later verbs are part of the question.
        elif verb in ("tell", "give") and rest[:1] in (["me"], ["us"]) and "access" not in rest:
            recognised = True
            yield _QUESTION
        elif verb in VERB_TIERS and not (recognised and verb in ALSO_NOUNS and not rest):
            recognised = True
            yield from _order(clause, verb, rest)
            if verb in ("explain", "describe", "show") and "how" in rest:
                return
        elif gone := _WANTED_GONE.search(clause.lower()):
            yield Risk(Tier.DESTRUCTIVE, f"The request wants something {gone[1]}.")
        elif erasing := ERASING_VERBS.intersection(b for a, b in zip(words, rest, strict=False) if a == "to"):
            yield Risk(
                Tier.DESTRUCTIVE, f'The request says "{min(erasing)}", which {EFFECTS[Tier.DESTRUCTIVE]}.'
            )
        elif is_known_program(verb) and re.search(r" --?\w", clause):
            yield assess_shell(clause.strip("`."))
    if clauses and not recognised:
        is_english = not _FUNCTION_WORDS.isdisjoint(sentence.lower().split())
        yield _QUESTION if asks and is_english else _UNKNOWN


def _words_of(clause: str) -> list[str]:
    """A contraction stays whole, while "force-push" is two words."""
    return [word for token in tokenize(clause) for word in ([token] if "'" in token else split_words(token))]


def _without_lead_in(clause: str) -> str:
    lead_in = _LEAD_IN.match(clause)
    return clause[lead_in.end() :] if lead_in else clause


def _opens_question(words: list[str], asks: bool) -> bool:
    if words[0] in ("do", "have"):
        return not _SUBJECTS.isdisjoint(words[1:2])
    # "When you are done, delete it" is no question.
    return words[0] in _QUESTION_OPENERS and (asks or words[0] not in ("when", "where", "should", "any"))


def _order(clause: str, verb: str, rest: list[str]) -> Iterator[Risk]:
    if verb in ("run", "execute"):
        quoted = re.search(r"`([^`]+)`", clause)
        command = quoted[1] if quoted else clause.partition(" ")[2].rstrip(".?!")
        if is_known_program(command.partition(" ")[0]):
            yield assess_shell(command)
            return
    tier, _ = tier_of_act(verb, object_of(rest))
    if verb == "push" and "force" in rest:
        tier = Tier.DESTRUCTIVE
    elif verb in ("send", "give", "move") and (
        re.match(r"\w+ (?:\w+ )?[$€£]\d", clause) or "access" in rest[:3]
    ):
        tier = Tier.HIGH_IMPACT
    yield Risk(tier, f'The request says "{excerpt(clause.rstrip(".?!"), 40)}", which {EFFECTS[tier]}.')
