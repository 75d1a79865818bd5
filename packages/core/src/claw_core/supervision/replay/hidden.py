"""Which parts of a call's recorded arguments the trace has redacted or cut."""

from collections.abc import Iterator, Mapping
from typing import Any

from claw_core.redaction import REDACTED
from claw_core.redaction.redactors import LONGEST_TEXT, MOST_MEMBERS, TOO_DEEP
from claw_core.text import squash


def is_incomplete(value: Any) -> bool:
    """Whether something may be missing from this very text, list or table. Its members are not looked at."""
    if isinstance(value, str):
        return REDACTED in value or value == TOO_DEEP or len(value) > LONGEST_TEXT
    return isinstance(value, Mapping | list) and len(value) >= MOST_MEMBERS


def hidden_arguments(arguments: Mapping[str, Any]) -> list[str]:
    """The arguments of which some part is missing."""
    return [name for name, value in arguments.items() if any(map(is_incomplete, _parts(value)))]


def without_hidden(value: Any) -> Any:
    """The value with only those of its texts and numbers that are whole."""
    if isinstance(value, dict):
        return {key: without_hidden(member) for key, member in value.items() if not is_incomplete(key)}
    if isinstance(value, list):
        return list(map(without_hidden, value))
    return None if is_incomplete(value) else value


def hides_amount(value: Any, name: str) -> bool:
    """Whether a value under this name, at any depth, may be missing. A cut text elsewhere holds none."""
    for part in _parts(value):
        if part == TOO_DEEP or (isinstance(part, dict | list) and is_incomplete(part)):
            return True
        if isinstance(part, dict) and squash(name) in map(squash, hidden_arguments(part)):
            return True
    return False


def _parts(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from _parts(member)


def is_left_out(arguments: Mapping[str, Any], name: str) -> bool:
    """Whether no value stands under this name, at any depth."""
    tables = (part for part in _parts(arguments) if isinstance(part, dict))
    return not any(
        squash(key) == squash(name) and member not in (None, [])
        for table in tables
        for key, member in table.items()
    )
