"""Reading a server's tools and results."""

import re
from typing import Any

from claw_core.outcome import Done
from claw_core.providers.problem import Fate, Problem, quote, reads_as_breakdown
from claw_core.tool import ToolDefinition

_FATE_UNKNOWN = re.compile(
    # The official SDK says no more than this of a crash. A refusal has its reason after the name.
    r"^Error executing tool \S+$"
    # How Node.js names a lost request, and how servers pass on a status of the service behind them.
    r"|\bE(?:CONNRESET|PIPE)\b|socket hang up|fetch failed|(?i:\b(?:http|status|code|error)\W{1,3}5\d\d\b)"
    # From another claw.
    r"|may (?:already )?have been carried out"
)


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
        return _tool_error(quote(said))
    if "structuredContent" in result:
        return Done(result["structuredContent"])
    return Done(parts[0] if len(parts) == 1 else parts or None)


def _tool_error(message: str) -> Problem:
    if not message:
        return Problem("The tool failed, and gave no reason.", Fate.UNKNOWN)
    is_unknown = reads_as_breakdown(message) or _FATE_UNKNOWN.search(message)
    return Problem(message, Fate.UNKNOWN if is_unknown else Fate.FAILED)


def _part(block: dict[str, Any]) -> Any:
    """Text as it is. Encoded pictures, sound and files would only fill the model's context."""
    if block.get("type") == "text":
        return block["text"]
    fields = block.get("resource", block)
    kept = {key: value for key, value in fields.items() if key not in ("data", "blob")}
    return kept if len(kept) == len(fields) else {**kept, "note": "The binary content was left out."}
