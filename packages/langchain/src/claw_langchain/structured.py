"""Reading and marking the texts of a structured response, whatever class holds them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return {field.name: getattr(value, field.name) for field in fields(value)} if is_dataclass(value) else {}


def texts_in(value: Any) -> list[str]:
    """The strings of a structured response. An enum's members are the application's words."""
    if type(value) is str:
        return [value]
    return [text for member in _members(value).values() for text in texts_in(member)]


def as_answer(value: Any) -> str:
    """The text that is audited."""
    return "\n\n".join(texts_in(value))


def replaced(value: Any, old: str, new: str) -> Any:
    if old not in texts_in(value):
        return value
    if isinstance(value, str):
        return new
    members = {key: replaced(member, old, new) for key, member in _members(value).items()}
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
