"""Reading and marking the texts of a structured answer, whatever class holds them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any

from claw_core.supervision.audit import audit


def answer_text(value: Any) -> str:
    """Give the text of a structured answer that `Turn.finish` is to audit.

    Args:
        value: A pydantic model, a dataclass or plain JSON values.
    """
    return "\n\n".join(texts_in(value))


def with_warning(value: Any, warning: str) -> Any:
    """Give a copy of a structured answer, with the warning at the end of the field that claims the most.

    Args:
        value: A pydantic model, a dataclass or plain JSON values.
        warning: The `warning` of a `Ruling`.
    """
    texts = texts_in(value)
    if not texts:
        return value
    boldest = min(texts, key=lambda text: (audit(text, []).confidence, -len(text)))
    return _replaced(value, boldest, boldest + warning)


def _members(value: Any) -> dict[Any, Any]:
    from pydantic import BaseModel  # It is slow to import.

    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return {field.name: getattr(value, field.name) for field in fields(value)} if is_dataclass(value) else {}


def texts_in(value: Any) -> list[str]:
    """The strings of a structured answer. An enum's members are the application's words."""
    if type(value) is str:
        return [value]
    return [text for member in _members(value).values() for text in texts_in(member)]


def _replaced(value: Any, old: str, new: str) -> Any:
    from pydantic import BaseModel

    if old not in texts_in(value):
        return value
    if isinstance(value, str):
        return new
    members = {key: _replaced(member, old, new) for key, member in _members(value).items()}
    if isinstance(value, BaseModel):
        return value.model_copy(update=members)
    if isinstance(value, Mapping):
        return members
    if isinstance(value, list | tuple):
        return list(members.values()) if isinstance(value, list) else tuple(members.values())
    changed = copy(value)
    for name, member in members.items():
        object.__setattr__(changed, name, member)  # The dataclass may be frozen.
    return changed
