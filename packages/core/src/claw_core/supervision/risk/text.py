"""The tier of an action that is given as text: a call, SQL, a shell command or English.

English is rated by what it tells someone to do, and not by what it mentions.
"""

import json
import re

from claw_core.language.tokenizer import lower_words
from claw_core.language.verbs import VERB_TIERS
from claw_core.supervision.intent import SENDING, Clause, clauses_of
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
_SUM_OF_MONEY = re.compile(r"\w+ (?:\w+ )?[$€£]\d")

_UNKNOWN = Risk(Tier.WRITE, "Nothing says what the request does, so it is taken to change something.")
_QUESTION = Risk(Tier.READ_ONLY, "The request only asks a question.")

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
    """What is forbidden or dictated is not ordered, so it is skipped."""
    clauses = clauses_of(text)
    understood = {clause.sentence for clause in clauses if clause.mood != "statement"}
    risks = []
    for clause in clauses:
        if clause.mood == "question":
            risks.append(_QUESTION)
        elif clause.mood == "command":
            risks.append(_assess_order([clause.verb, *lower_words(" ".join(clause.words))], clause.text))
        elif clause.mood == "statement" and clause.sentence not in understood:
            risks.append(_assess_statement(clause))
    return highest(risks, _UNKNOWN)


def _assess_statement(clause: Clause) -> Risk:
    """The parser knows no programs and no verbs of two words, so "tear down the cluster" is a statement to it."""
    text = re.split(r"(?i)\b(?:please|and|you) ", clause.text)[-1]
    words = lower_words(text)
    if with_phrasal_verbs(words[:2]) != words[:2]:
        return _assess_order(words, text)
    if _is_command(text) and _SHELL_SYNTAX.search(text):
        return assess_shell(text)
    is_question = clause.sentence.rstrip().endswith("?") and text == clause.text
    return _QUESTION if is_question and not _FUNCTION_WORDS.isdisjoint(words) else _UNKNOWN


def _assess_order(words: list[str], text: str) -> Risk:
    verb, *rest = with_phrasal_verbs(words[:2]) + words[2:]
    if verb in ("tell", "give") and rest[:1] in (["me"], ["us"]) and "access" not in rest:
        return _QUESTION
    if verb in ("run", "execute"):
        quoted = re.search(r"`([^`]+)`", text)
        command = quoted[1] if quoted else text.partition(" ")[2]
        if is_known_program(command.partition(" ")[0]):
            return assess_shell(command)
    if verb == "push" and "force" in rest:
        tier = Tier.DESTRUCTIVE
    elif verb in ("send", "give", "move") and (_SUM_OF_MONEY.match(text) or "access" in rest[:3]):
        tier = Tier.HIGH_IMPACT
    elif verb in VERB_TIERS:
        tier, _ = tier_of_act(verb, object_of(rest))
    else:
        tier = Tier.OUTBOUND if verb in SENDING else Tier.WRITE
    return Risk(tier, f'The request says "{excerpt(text, 40)}", which {EFFECTS[tier]}.')
