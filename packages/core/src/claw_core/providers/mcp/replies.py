"""Reading a server's tools and results."""

from typing import Any

from claw_core.outcome import Done
from claw_core.providers.problem import Fate, Problem, quote
from claw_core.tool import ToolDefinition


def define(server: str, item: dict[str, Any]) -> ToolDefinition:
    if not item["name"].strip():
        raise ValueError("it has no name")
    hints = item.get("annotations") or {}
    return ToolDefinition(
        provider_name=f"{server}.{item['name']}",
        toolkit=server,
        description=item.get("description") or "",
        schema=item["inputSchema"],
        # A server's word counts only against it: "read-only" is never taken on trust.
        read_only=False if hints.get("readOnlyHint") is False else None,
        destructive=hints.get("destructiveHint") is True and hints.get("readOnlyHint") is not True,
    )


def read_result(server: str, result: dict[str, Any]) -> Done | Problem:
    if result.get("resultType") == "input_required":
        return Problem(f"{server} asked for further input, which claw cannot give.", Fate.FAILED)
    parts = [_part(block) for block in result.get("content", ())]
    if result.get("isError"):
        said = " ".join(map(str, parts)) or result.get("structuredContent")
        return Problem(quote(said) or "The tool failed, and gave no reason.", Fate.FAILED)
    if "structuredContent" in result:
        return Done(result["structuredContent"])
    return Done(parts[0] if len(parts) == 1 else parts or None)


def _part(block: dict[str, Any]) -> Any:
    """Text as it is. Encoded pictures, sound and files would only fill the model's context."""
    if block.get("type") == "text":
        return block["text"]
    fields = block.get("resource", block)
    kept = {key: value for key, value in fields.items() if key not in ("data", "blob")}
    return kept if len(kept) == len(fields) else {**kept, "note": "The binary content was left out."}
