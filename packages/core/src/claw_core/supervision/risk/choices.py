"""A tool whose description offers several acts, of which a call's arguments choose one.

"Add or remove labels" is destructive at worst. For a call that only adds, it is read as "add labels".
"""

import re
from collections.abc import Mapping
from typing import Any

from claw_core.language.tokenizer import first_sentence
from claw_core.language.verbs import BASE_FORMS, VERB_TIERS
from claw_core.supervision.risk.tiers import MAX_CHARACTERS
from claw_core.supervision.risk.tools import ACTION_KEYS, SQL_KEYS, STATEMENT_KEYS
from claw_core.text import squash, words
from claw_core.tool import Tier, ToolCall

_OR = r"(?:,? or |, | ?/ ?)"
_KEYWORD = r"(?:select|insert|update|upsert|replace|merge|delete|create|alter|drop|truncate)s?"
_KEYWORDS = re.compile(rf"\b{_KEYWORD}(?:{_OR}{_KEYWORD})+\b( (?:sql|quer|statement))?")
_RUNS_SQL = re.compile(
    rf"\b(?:run|execute)s? (?:an? |the )?(?:{_KEYWORD} (?:table )?)?(?:sql\b|quer(?:y|ies)\b|statements?\b)"
)
_ALTERNATIVES = re.compile(r"\b(?:\w+, )*\w+(?:,? or |/)\w+\b")
#: A framework turns each of these into False.
_FALSE = re.compile(r"(?i)\s*(?:0|f|false|n|no|off)\s*")


def sql_arguments(call: ToolCall) -> list[Any]:
    """The values that could be the call's SQL. It is empty unless the tool is known to take one of them."""
    keys = [key for key in call.arguments if squash(str(key)) in SQL_KEYS | STATEMENT_KEYS]
    return [call.arguments[key] for key in keys] if any(_is_parameter(key, call) for key in keys) else []


def without_sql_acts(text: str) -> str:
    """A description's opening, with "update" wherever it only says which statements the tool will run."""

    def plain(found: re.Match[str]) -> str:
        # "Updates or deletes the rows that a query selects" lists the tool's own acts.
        are_statements = found[1] or "insert" in found[0]
        return _update_for(found) + (found[1] or "") if are_statements else found[0]

    return _RUNS_SQL.sub(lambda found: f"{_update_for(found)} rows", _KEYWORDS.sub(plain, text))


def _update_for(replaced: re.Match[str]) -> str:
    """A later verb counts as the tool's own only if it has the same form as the first."""
    return "updates" if words(replaced[0])[0].endswith("s") else "update"


def with_chosen_act(text: str, call: ToolCall) -> str:
    """A description's opening, with the act that the call chooses in place of those that are offered."""
    for found in _ALTERNATIVES.finditer(first_sentence(text)):
        offered = {BASE_FORMS.get(word, word): word for word in words(found[0]) if word != "or"}
        if all(verb in VERB_TIERS for verb in offered) and (verb := _chosen(set(offered), call)):
            return text.replace(found[0], offered[verb], 1)
    return text


def _chosen(offered: set[str], call: ToolCall) -> str | None:
    """The worst of the offered verbs that the arguments name, if they leave no room for a harmful one."""
    harmful = {verb for verb in offered if _is_harmful(verb)}
    has_parameter_for_each = call.parameters is None or all(
        any(verb in words(name) for name in call.parameters) for verb in harmful
    )
    named = []
    for key, value in call.arguments.items():
        if value is None or value is False or value in ("", []):
            continue
        items = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(item, Mapping | list | tuple) for item in items):
            return None  # A batch may hold any act.
        name, said = words(str(key)), " ".join(map(str, items))
        if len(said) > MAX_CHARACTERS or any(map(_is_harmful, name)) or not harmful.isdisjoint(words(said)):
            return None
        if squash(str(key)) in ACTION_KEYS:
            verbs = [verb for item in items for verb in words(str(item))[:1]]
            if not (offered.issuperset(verbs) and _is_parameter(key, call)):
                return None
            named += verbs
        elif has_parameter_for_each and _is_parameter(key, call) and not _FALSE.fullmatch(said):
            named += offered.intersection(name)
    return max(sorted(named), key=VERB_TIERS.__getitem__, default=None)


def _is_harmful(word: str) -> bool:
    return VERB_TIERS.get(word, Tier.WRITE) >= Tier.HIGH_IMPACT


def _is_parameter(key: object, call: ToolCall) -> bool:
    """A tool may ignore an argument that it does not know, so such a one chooses nothing."""
    return call.parameters is None or key in call.parameters or key in call.argument_aliases.values()
