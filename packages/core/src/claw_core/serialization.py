"""Any Python value in a form that can be stored, sent or used as a key."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

#: How many levels of lists and objects a call's arguments may have.
MAX_DEPTH = 64
TOO_DEEP = f"The arguments are nested more than {MAX_DEPTH} levels deep."

_LONGEST_INTEGER_BITS = 2_000  # Python can be set to print no more than 640 digits.

_SEQUENCES = (list, tuple, set, frozenset)

_encode = json.JSONEncoder(default=repr, skipkeys=True).encode
_canonical = json.JSONEncoder(sort_keys=True, default=repr).encode


def digest(*parts: object) -> str:
    """Give a short key for some values, whatever the order of their dictionaries.

    Args:
        *parts: The values.
    """
    try:
        text = _canonical(parts)
    # A user's own tool may take keys that do not sort, a cycle, or a value of any depth.
    except (TypeError, ValueError, RecursionError):
        text = repr(encodable(parts))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def sendable(text: str) -> str:
    """Without half an emoji, which services that cut UTF-16 leave behind and which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_too_deep(value: Mapping[str, Any], most: int = MAX_DEPTH) -> bool:
    """Whether a value has more than `most` levels. What it holds twice, as in a cycle, counts once."""
    level: list[Any] = [value]
    seen = {id(value)}
    for _ in range(most):
        members = (
            member
            for holder in level
            for member in (holder.values() if isinstance(holder, Mapping) else holder)
            if isinstance(member, (Mapping, *_SEQUENCES))
        )
        level = list({id(member): member for member in members if id(member) not in seen}.values())
        if not level:
            return False
        seen.update(map(id, level))
    return True


def encodable(value: Any) -> Any:
    """The value itself, unless it holds a cycle, a huge integer or too many levels to print. Those become text."""
    try:
        _encode(value)
    except (ValueError, RecursionError):
        return _repaired(value, ())
    return value


def _repaired(value: Any, above: tuple[int, ...]) -> Any:
    if id(value) in above:
        return "[cycle]"
    if len(above) > MAX_DEPTH and isinstance(value, (Mapping, *_SEQUENCES)):
        return "[nested too deeply]"
    above = (*above, id(value))
    if isinstance(value, Mapping):
        return {str(_repaired(key, above)): _repaired(member, above) for key, member in value.items()}
    if isinstance(value, _SEQUENCES):
        return [_repaired(member, above) for member in value]
    if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
        return hex(value)
    try:
        repr(value)
    except (ValueError, RecursionError):
        return f"[{type(value).__name__}]"
    return value
