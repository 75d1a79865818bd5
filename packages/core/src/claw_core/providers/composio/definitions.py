"""Reading Composio's tool definitions."""

from typing import Any

from claw_core.tool import ToolDefinition

_WRITE_TAGS = {"createHint", "updateHint", "writeOnlyHint"}


def define(item: dict[str, Any]) -> ToolDefinition:
    tags = set(item.get("tags") or ())
    return ToolDefinition(
        provider_name=item["slug"].strip(),
        toolkit=item["toolkit"]["slug"].strip(),
        description=(item.get("description") or "").strip(),
        schema=item.get("input_parameters") or {},
        version=item.get("version"),
        read_only=False if tags & _WRITE_TAGS else True if "readOnlyHint" in tags else None,
        destructive="destructiveHint" in tags,
        deprecated=item.get("is_deprecated") is True,
        featured="important" in tags,
        authorization=None if item.get("no_auth") else {},
    )
