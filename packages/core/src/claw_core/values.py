"""Any Python value in a form that can be stored, sent or used as a key."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

_LONGEST_INTEGER_BITS = 2_000  # Python can be set to print no more than 640 digits.

_encode = json.JSONEncoder(default=repr, skipkeys=True).encode
_canonical = json.JSONEncoder(sort_keys=True, default=repr).encode


def digest(*parts: object) -> str:
    """A key for some values, whatever the order of their dictionaries."""
    try:
        text = _canonical(parts)
    except (TypeError, ValueError):  # A user's own tool may take keys that do not sort, or a cycle.
        text = repr(encodable(parts))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def sendable(text: str) -> str:
    """Without half an emoji, which services that cut UTF-16 leave behind and which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def encodable(value: Any) -> Any:
    """The value itself, unless it holds a cycle or an integer too long to print. Those become text."""
    try:
        _encode(value)
    except ValueError:
        return _mended(value, ())
    except RecursionError:
        pass  # Each reader has its own limit on depth.
    return value


def _mended(value: Any, above: tuple[int, ...]) -> Any:
    if id(value) in above:
        return "[cycle]"
    above = (*above, id(value))
    if isinstance(value, Mapping):
        return {str(_mended(key, above)): _mended(member, above) for key, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_mended(member, above) for member in value]
    if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
        return hex(value)
    try:
        repr(value)
    except ValueError:
        return f"[{type(value).__name__}]"
    return value
