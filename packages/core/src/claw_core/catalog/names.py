"""The name under which a model sees a tool."""

import re

from claw_core.providers.base import Provider
from claw_core.tool import ToolDefinition
from claw_core.values import digest

_LONGEST = 64
_SAFE = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def shown_name(provider: Provider, tool: ToolDefinition, prefix: str | None = None) -> str:
    """It depends on this tool alone: a name that another tool could also get ends in a digest."""
    parts, regular = provider.split_name(tool)
    prefix = provider.prefix if prefix is None else prefix
    name = "_".join([prefix, *parts] if prefix else parts)
    safe = _SAFE.fullmatch(name)
    if regular and safe and len(name) <= _LONGEST:
        return name
    if not safe:
        name = re.sub(r"[^A-Za-z0-9_]+", "", name)
        name = name if name[:1].isalpha() else f"tool_{name}"
    return f"{name[: _LONGEST - 9].rstrip('_')}_{digest(tool.provider_name)[:8]}"
