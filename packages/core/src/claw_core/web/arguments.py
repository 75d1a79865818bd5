"""A call's arguments as rows to read, and as fields to edit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError
from claw_core.web.display import has_hidden, is_hidden
from claw_core.web.visit import parsed_json

#: A page that lists many calls shows this much of a value, and says how much more there is.
LONGEST_IN_LIST = 5_000
_LONGEST_EDITED = 50_000
_LONGEST_LINE = 60


@dataclass(frozen=True, slots=True)
class ArgumentRow:
    name: str
    #: The form's name for it.
    field: str
    text: str
    is_string: bool
    characters_left_out: int
    #: What its field starts with. None if it is too long to edit.
    editor_text: str | None
    is_edited_as_json: bool


def argument_rows(arguments: Mapping[str, Any], longest: int | None = None) -> list[ArgumentRow]:
    rows = []
    for position, (name, value) in enumerate(arguments.items()):
        is_string = isinstance(value, str)
        whole = value if is_string else _as_json(value)
        text = whole[:longest]
        # A text area would hide such characters, and change some of them.
        is_json = not is_string or has_hidden(text)
        editor_text = None
        if text == whole and len(whole) <= _LONGEST_EDITED:
            editor_text = _escaped_json(value) if is_json else text
        left_out = len(whole) - len(text)
        rows.append(
            ArgumentRow(name, f"argument-{position}", text, is_string, left_out, editor_text, is_json)
        )
    return rows


def _as_json(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False, default=repr)
    return (
        line if len(line) <= _LONGEST_LINE else json.dumps(value, ensure_ascii=False, indent=2, default=repr)
    )


def _escaped_json(value: Any) -> str:
    text = _as_json(value)
    return text.translate({ord(hidden): json.dumps(hidden)[1:-1] for hidden in filter(is_hidden, set(text))})


def edited_arguments(arguments: Mapping[str, Any], form: Mapping[str, str]) -> dict[str, Any] | None:
    """Give the arguments as the form has them, or None if the person changed nothing."""
    edited, has_changed = dict(arguments), False
    for row in argument_rows(arguments):
        typed = form.get(row.field)
        if typed is None or typed == row.editor_text:
            continue
        has_changed = True
        if not typed.strip():
            del edited[row.name]
        else:
            edited[row.name] = parsed_json(typed, row.name) if row.is_edited_as_json else typed
    if typed := form.get("further-arguments", "").strip():
        further = parsed_json(typed, "The field for further arguments")
        if not isinstance(further, dict):
            raise ClawError('Further arguments must be a JSON object, such as {"cc": ["ann@example.com"]}.')
        return edited | further
    return edited if has_changed else None
