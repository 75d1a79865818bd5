"""The syntax inside claw.toml's values: ${NAME} variables, and command lines."""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any

from claw_core.errors import ClawError
from claw_core.redaction import looks_like_a_key

_VARIABLE = re.compile(r"\$\$(?=\{)|\$\{\s*(?P<name>[A-Za-z_]\w*)\s*(?::-(?P<default>[^}]*))?\}|\$\{")


def expand(raw: Any, value_of: Callable[[str, str | None], str], place: str) -> Any:
    """Fill in the variables, at any depth. `value_of` is given each one's name and default."""
    if isinstance(raw, list):
        return [expand(item, value_of, place) for item in raw]
    if isinstance(raw, dict):
        return {key: expand(item, value_of, place) for key, item in raw.items()}

    def fill(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        if not match["name"]:
            raise ClawError(f"{place} has a ${{ that opens no variable. Write $${{ for the text itself.")
        return value_of(match["name"], match["default"])

    return _VARIABLE.sub(fill, raw) if isinstance(raw, str) else raw


def is_reference(raw: Any) -> bool:
    """Whether it is one variable and nothing else."""
    return isinstance(raw, str) and bool(re.fullmatch(r"\s*\$\{\s*\w+\s*\}\s*", raw))


def reference(variable: str) -> str:
    if not (variable.isascii() and variable.isidentifier()) or looks_like_a_key(variable):
        raise ClawError("Give the name of a variable, such as NOTES_TOKEN, and not its value.")
    return f"${{{variable}}}"


def literal(text: str) -> str:
    return text.replace("${", "$${")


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
