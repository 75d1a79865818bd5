"""Saying in words what some model vendors refuse as a keyword."""

import json
import re
from collections.abc import Callable, Container
from typing import Any

from claw_core.catalog.schema.references import RECURSION, Schema, aliases

#: Sentences that folding a schema left over.
RULES = "x-claw-rules"

as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？]|(?=\n\n)")  # noqa: RUF001


def _listed(values: Any) -> str:
    return ", ".join(map(as_json, values)) if isinstance(values, list) else as_json(values)


def _plain(template: str) -> Callable[[Any], str]:
    return lambda value: template.format(value if isinstance(value, str) else as_json(value))


def _bound(template: str, side: str) -> Callable[[Any], str]:
    # Draft 4 has a flag here, and later drafts a number.
    def phrase(value: Any) -> str:
        if isinstance(value, bool):
            return f"The {side} itself is excluded." if value else ""
        return template.format(value)

    return phrase


def _other_keys(node: Any) -> str:
    if node is False:
        return "No other keys."
    return "" if node in (True, {}) else f"Other keys hold {as_json(node)}."


_PHRASES: dict[str, Callable[[Any], str]] = {
    RULES: " ".join,
    RECURSION: lambda _: "It has the same form as the value of this kind that holds it.",
    "enum": lambda values: f"One of: {_listed(values)}.",
    "examples": lambda values: f"Examples: {_listed(values)}." if values else "",
    "example": lambda value: f"Example: {as_json(value)}.",
    "default": lambda value: f"Default: {as_json(value)}.",
    "format": _plain("Format: {}."),
    "pattern": _plain("Matches {} ."),
    "minimum": _plain("At least {}."),
    "maximum": _plain("At most {}."),
    "exclusiveMinimum": _bound("More than {}.", "minimum"),
    "exclusiveMaximum": _bound("Less than {}.", "maximum"),
    "multipleOf": _plain("A multiple of {}."),
    "minLength": _plain("At least {} characters."),
    "maxLength": _plain("At most {} characters."),
    "minItems": _plain("At least {} items."),
    "maxItems": _plain("At most {} items."),
    "uniqueItems": lambda on: "No item may repeat." if on else "",
    "prefixItems": _plain("The first items, in order, fit these schemas: {}."),
    "contains": _plain("At least one item fits this schema: {}."),
    "minContains": _plain("At least {} items fit it."),
    "maxContains": _plain("At most {} items fit it."),
    "minProperties": _plain("At least {} keys."),
    "maxProperties": _plain("At most {} keys."),
    "additionalProperties": _other_keys,
    "patternProperties": _plain("Keys that match these patterns fit their schemas: {}."),
    "propertyNames": _plain("Each key fits this schema: {}."),
    "dependentRequired": _plain("Each of these keys needs those listed with it: {}."),
    "dependentSchemas": _plain("Each of these keys brings in its schema: {}."),
    "dependencies": _plain("Each of these keys needs what is listed with it: {}."),
    "not": _plain("It must not fit this schema: {}."),
    "if": _plain("If it fits {},"),
    "then": _plain("then it must fit {}."),
    "else": _plain("Otherwise it must fit {}."),
    "contentEncoding": _plain("Encoding: {}."),
    "contentMediaType": _plain("Media type: {}."),
    "deprecated": lambda on: "Deprecated." if on else "",
}
_ORDER = {keyword: position for position, keyword in enumerate(_PHRASES)}


def constraints_in_words(shape: Schema, shown: Container[str] = ()) -> list[str]:
    """Give a sentence for each constraint of one level of a schema, such as "At most 100."

    Args:
        shape: The schema. The schemas inside it are not read.
        shown: The keywords that need no sentence, because the model sees them.
    """
    keywords = [keyword for keyword in shape if keyword in _ORDER and keyword not in shown]
    keywords.sort(key=_ORDER.__getitem__)
    return [phrase for key in keywords if shape[key] is not None and (phrase := _PHRASES[key](shape[key]))]


def describe_choice(branches: list[Schema], exactly_one: bool) -> str:
    options = " ".join(f"({number}) {_describe(branch)}" for number, branch in enumerate(branches, 1))
    return f"It must fit {'exactly' if exactly_one else 'at least'} one of these: {options}"


def _describe(branch: Schema) -> str:
    kind = branch.get("type")
    parts = [f"{' or '.join(map(str, kind)) if isinstance(kind, list) else kind}."] if kind else []
    properties = branch.get("properties") or {}
    required = branch["required"] if isinstance(branch.get("required"), list) else []
    alias = aliases(dict.fromkeys([*properties, *required]), top=False)
    if required:
        parts.append(f"{' and '.join(alias.get(name, name) for name in required)} given.")
    if optional := [alias.get(name, name) for name in properties if name not in required]:
        parts.append(f"May have {', '.join(optional)}.")
    for name, node in properties.items():
        if isinstance(node, dict) and ("const" in node or len(node.get("enum") or ()) == 1):
            parts.append(f"{alias.get(name, name)} is {_listed(node.get('enum') or [node['const']])}.")
    return (
        " ".join([*parts, *filter(None, [branch.get("description")]), *constraints_in_words(branch)])
        or "Any."
    )


def after_first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[end.end() :].strip() if end else ""


def cut(text: str, limit: int) -> str:
    """The text within the limit, ended at a sentence, else at a word."""
    if len(text) <= limit:
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text[: limit + 1]) if 0 < end.end() <= limit]
    end = ends[-1] if ends else text.rfind(" ", 0, limit + 1)
    return text[: end if end > 0 else limit].rstrip()
