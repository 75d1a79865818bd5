"""Many tools take a request's body as JSON in a string. Its recipients and amounts count like any others."""

import json
from collections.abc import Mapping
from typing import Any

from claw_core.serialization import is_too_deep


def unpacked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with the fields of each JSON text in its place. They are for reading, and are never sent."""
    return {key: _unpacked(value) for key, value in arguments.items()}


def _unpacked(value: Any) -> Any:
    if isinstance(value, Mapping):
        return unpacked(value)
    if isinstance(value, list | tuple):
        return list(map(_unpacked, value))
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return value
    try:
        fields = json.loads(value)
    except (ValueError, RecursionError):
        return value
    return fields if fields and not is_too_deep({"": fields}) else value
