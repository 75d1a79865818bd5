"""Many tools take a request's body as JSON in a string. Its recipients and amounts count like any others."""

import json
from collections.abc import Mapping
from typing import Any

from claw_core.serialization import is_too_deep
from claw_core.text import word_set, words

_REQUEST_WORDS = word_set("request body payload json data params parameters arguments args options variables")


def unpacked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with the fields of each JSON text in its place. They are for reading, and are never sent."""
    return {key: _unpacked(value) for key, value in arguments.items()}


def with_requests_unpacked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Only the arguments that are a request. The JSON that a file is to hold reaches nobody."""
    return {
        key: value if _REQUEST_WORDS.isdisjoint(words(str(key))) else _unpacked(value)
        for key, value in arguments.items()
    }


def _with_every_value(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers differ on which value of a repeated key counts."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}


def _unpacked(value: Any) -> Any:
    if isinstance(value, Mapping):
        return unpacked(value)
    if isinstance(value, list | tuple):
        return list(map(_unpacked, value))
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    try:
        fields = json.loads(value, object_pairs_hook=_with_every_value)
    except (ValueError, RecursionError):
        return value
    return fields if fields and not is_too_deep({"": fields}) else value
