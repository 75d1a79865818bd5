"""What else a single value may stand for, with nothing lost. Whether a reading fits is judged elsewhere."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

#: Above this, a client or a vendor that holds numbers as floats may have changed the last digits.
_LARGEST_EXACT = 2**53
#: A number as JSON writes it. So "007", "1,000" and "+1" are none: they may be codes, or mean other amounts.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,3})?")
_MAY_SEPARATE = re.compile(r"[\s,;|\[\]{}()\"'，、；]")  # noqa: RUF001
_MAY_MEAN_NO_ITEMS = frozenset({"", "null", "none", "nil", "undefined", "n/a", "false"})


def scalar_readings(value: Any, choices: list[Any]) -> Iterator[Any]:
    """The value as another type, or as one of an enum's `choices` spells it."""
    if isinstance(value, bool):
        # Free text could be "true", "True" or "yes". An enum says which.
        yield from _spelled_like(str(value), choices)
    elif isinstance(value, int):
        # Not so a float, which has already lost the zero of "1.10".
        if abs(value) <= _LARGEST_EXACT:
            yield str(value)
    elif isinstance(value, str):
        text = value.strip()
        yield from _spelled_like(text, choices)
        if text.lower() in ("true", "false"):
            yield text.lower() == "true"
        elif text == "null":
            yield None
        elif _NUMBER.fullmatch(text):
            yield from _exact_number(Decimal(text))


def _exact_number(number: Decimal) -> Iterator[int | float]:
    if number.copy_abs() > _LARGEST_EXACT:
        return
    if number == int(number):
        yield int(number)
    elif Decimal(repr(float(number))) == number:
        yield float(number)


def _spelled_like(text: str, choices: list[Any]) -> Iterator[str]:
    for choice in choices:
        if not (isinstance(choice, str) and len(choice) == len(text)):
            continue
        # The case of a lone letter often has a meaning, as in "1m" for a minute and "1M" for a month.
        if choice == text or (choice.lower() == text.lower() and sum(map(str.isalpha, choice)) > 1):
            yield choice


def decoded(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or object that JSON text holds, or None."""
    if not text.lstrip().startswith(("[", "{")):
        return None
    try:
        value: list[Any] | dict[str, Any] = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # Refuses NaN, and half an emoji.
    except (ValueError, RecursionError):
        return None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is given twice")
    return members


def is_one_item(text: str) -> bool:
    """Whether text that was given for a list can be neither several items nor none."""
    return not _MAY_SEPARATE.search(text) and text.lower() not in _MAY_MEAN_NO_ITEMS
