"""The name under which a model sees a tool."""

import re

from claw_core.providers.base import Provider
from claw_core.tool import ToolDefinition, name_digest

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
    return f"{name[: _LONGEST - 9].rstrip('_')}_{name_digest(tool.provider_name)}"


def other_names(provider: Provider, tool: ToolDefinition) -> tuple[str, ...]:
    """What a user may have written for the tool, so that a new prefix or a cut name opens nothing."""
    parts, _ = provider.split_name(tool)
    default_prefix = provider.vendor.lower()
    names = [shown_name(provider, tool, default_prefix)]
    names += ["_".join([prefix, *parts]) for prefix in (provider.prefix, default_prefix) if prefix]
    if on_server := name_on_server(provider, tool):
        names.append(on_server)
    return tuple(dict.fromkeys(names))


def name_on_server(provider: Provider, tool: ToolDefinition) -> str:
    """An MCP server's own name for a tool, without the name that the user gave the server. Else empty."""
    return tool.provider_name.partition(".")[2] if provider.vendor == "Mcp" else ""
