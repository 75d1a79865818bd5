"""Reading one value of claw.toml. Each reader raises a `ValueError` that says what it wanted."""

import os
import shlex
from collections.abc import Callable
from typing import Any


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("text in quotes")
    return str(value).strip()


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "on", "off", "yes", "no", "1", "0"):
        raise ValueError("true or false")
    return word in ("true", "on", "yes", "1")


def number(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < float("inf"):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError("a number, 0 or more")


def count(value: Any) -> int:
    if not number(value).is_integer():
        raise ValueError("a whole number")
    return int(number(value))


def texts(value: Any) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise ValueError('a list of text, such as ["a", "b"]')
    return [item.strip() for item in listed]


def switches(value: Any) -> dict[str, bool]:
    if isinstance(value, dict):
        return {name.strip(): switch(on) for name, on in value.items()}
    return dict.fromkeys(texts(value), True)


def names_or_table(value: Any) -> list[str] | dict[str, str]:
    return {name: text(item) for name, item in value.items()} if isinstance(value, dict) else texts(value)


def text_table(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('a table, such as { NAME = "value" }')
    return {name: text(item) for name, item in value.items()}


def command_line(value: Any) -> list[str]:
    """A program and its arguments. Text is split as a shell would, but no shell runs it."""
    try:
        if isinstance(value, str):
            value = shlex.split(value.replace("\\", "\\\\") if os.name == "nt" else value)
        if isinstance(value, list) and all(isinstance(word, str) for word in value) and value[0].strip():
            return value
    except (ValueError, IndexError):
        pass
    raise ValueError('a program and its arguments, such as ["python", "server.py"]')


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return word

    return read


def as_is(value: Any) -> Any:
    return value
