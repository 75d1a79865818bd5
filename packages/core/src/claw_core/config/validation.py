"""pydantic, set up for files that people type: lenient about spelling, with errors that say what to fix.

An error names the file and the key, and never the value, which may be a secret. pydantic is slow to
import, so import this module and `models` only where there is a file to check.
"""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from claw_core.config.durations import seconds_in
from claw_core.errors import ClawError
from claw_core.redaction import redact
from claw_core.text import squash

Model = TypeVar("Model", bound=BaseModel)

#: What an error calls one entry of these lists, as in "rule 2".
_ENTRY_NAMES = {
    "rules": "rule",
    "limits": "limit",
    "tasks": "task",
    "fixed_arguments": "fixed_arguments table",
}


class TableError(ValueError):
    """A fault in a table as a whole, given as a full sentence."""


class Table(BaseModel):
    """A table that takes only its own keys, in any letter case and with any separators."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = [field.alias or name for name, field in cls.model_fields.items()]
        spellings = {squash(name): name for name in known}
        respelled = {}
        for key, value in table.items():
            name = spellings.get(squash(key))
            if name is None:
                raise TableError(f"{redact(key)!r} is not a known key. {_hint(key, known)}")
            if name in respelled:
                raise TableError(f"{name} is given twice.")
            respelled[name] = value
        return respelled


def _hint(key: str, known: list[str]) -> str:
    near = get_close_matches(key, known, 1) or get_close_matches(key.lower(), known, 1)
    return f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(known)}."


def validated(model: type[Model], data: object, place: str, context: Any = None) -> Model:
    """Raises a `ClawError` for the first fault. `place` names where the data came from."""
    try:
        return model.model_validate(data, context=context)
    except ValidationError as failure:
        fault = failure.errors(include_input=False)[0]
    entries, name = _locate(fault["loc"])
    place = ", ".join([place, *entries])
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, TableError):
        raise ClawError(f"{place}, [{name}]: {cause}" if name else f"{place}: {cause}")
    subject = f"{place}: {name}" if name else place
    if fault["type"] == "missing":
        raise ClawError(f"{subject} is missing.")
    if fault["type"] == "list_type":
        raise ClawError(f"{place}: start each entry of {name} with [[{name}]], in double brackets.")
    # Every value has a `must_be`, so a fault with no cause of its own is a table's.
    raise ClawError(f"{subject} must be {cause or 'a table, with its name in [brackets]'}.")


def _locate(location: Sequence[str | int]) -> tuple[list[str], str]:
    """Splits ("rules", 0, "tool") into the entries that it passes through, ["rule 1"], and the key, "tool"."""
    entries: list[str] = []
    keys: list[str] = []
    for step in location:
        if isinstance(step, int):
            entries.append(f"{_ENTRY_NAMES[keys[-1]]} {step + 1}")
            keys = []
        elif keys == ["profiles"]:
            entries.append(f"profile {redact(step)}")
            keys = []
        else:
            keys.append(redact(step))
    return entries, ".".join(keys)


def must_be(wanted: str) -> WrapValidator:
    """Replaces all that pydantic would say about a value with what the value must be."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(wanted) from None

    return WrapValidator(validate)


def one_of(*choices: str) -> BeforeValidator:
    """Annotates text that is one of these words, in any letter case."""

    def choose(value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return word

    return BeforeValidator(choose)


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _digits_as_text(value: Any) -> Any:
    """An id is often typed without its quotes. A float is refused, as 1.10 would become "1.1"."""
    return str(value) if type(value) is int else value


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("pydantic would read it as 0 or 1")
    return _stripped(value)


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


Stripped = Annotated[str, AfterValidator(_stripped)]
Text = Annotated[Stripped, BeforeValidator(_digits_as_text), must_be("text in quotes")]
Texts = Annotated[
    Stripped | list[Stripped], AfterValidator(_listed), must_be('a list of text, such as ["a", "b"]')
]
TextTable = Annotated[dict[str, Text], must_be('a table of text, such as { NAME = "value" }')]
Switch = Annotated[bool, BeforeValidator(_stripped), must_be("true or false")]
Number = Annotated[
    float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_no_boolean), must_be("a number, 0 or more")
]
Count = Annotated[int, Field(ge=0), BeforeValidator(_no_boolean), must_be("a whole number, 0 or more")]
Seconds = Annotated[
    float,
    BeforeValidator(seconds_in),
    WithJsonSchema({"anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"type": "string"}]}),
]
