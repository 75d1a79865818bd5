"""The tier of an action that is given as text: a call, SQL, a shell command or English."""

import json
import re

from claw_core.supervision.risk.calls import SQL_OPENING, assess
from claw_core.supervision.risk.english import FUNCTION_WORDS, assess_english
from claw_core.supervision.risk.finding import MAX_CHARACTERS, Risk, highest
from claw_core.supervision.risk.shell import assess_shell, is_known_program
from claw_core.supervision.risk.vocabulary import VERB_TIERS
from claw_core.tool import Tier, ToolCall

_CALL = re.compile(r"([\w.-]+)[\s(]*(\{\s*[\"}].*?)\)?", re.S)
_TOOL_NAME = re.compile(r"[A-Za-z]\w*(?:[._][A-Za-z]\w*|[a-z][A-Z]\w*)(?:\(\))?")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SHELL_SYNTAX = re.compile(r" --?[A-Za-z]|\||&&|\$[({]| >|<<")
_SHELL_OPENING = re.compile(r"[.~]{0,2}/\w|\w+=\S|\$[({A-Za-z]|\( ?[a-z]+ |for \w+ in .*; ?do ")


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
    bare = _QUOTED.sub("''", text)
    if SQL_OPENING.match(text) and {"the", "my", "me", "our", "please"}.isdisjoint(bare.lower().split()):
        from claw_core.supervision.risk.sql import assess_sql

        return assess_sql(text)
    return assess_shell(text) if _is_command(bare) else assess_english(text)


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"```\w*\n([^`]*)```|`([^`]*)`", text)
    return (fenced[1] or fenced[2] or "").strip() if fenced else text.removeprefix("$ ")


def _is_command(text: str) -> bool:
    words = text.split()
    if not words or _SHELL_OPENING.match(text):
        return bool(words)
    first, known = words[0], is_known_program(words[0].rstrip(";"))
    if text.endswith("?") and not FUNCTION_WORDS.isdisjoint(words):
        return False
    if known and (_SHELL_SYNTAX.search(text) or ";" in text):
        return True
    if not FUNCTION_WORDS.isdisjoint(words) or text.endswith("?"):
        return known and first in ("rm", "git", "sudo", "echo")
    if known:  # "find flights" and "make coffee" are English; "find ." is not.
        return first not in VERB_TIERS or len(words) == 1 or bool(re.search(r"[/.]", text[:-1] + " "))
    is_english = first in VERB_TIERS or first in ("what", "why", "how", "please", "do", "don't", "never")
    return first.islower() and not is_english and bool(_SHELL_SYNTAX.search(text))
