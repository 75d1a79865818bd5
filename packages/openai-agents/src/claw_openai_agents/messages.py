"""Reading the SDK's input items into the core's messages."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from claw_core import ToolCall
from claw_core.adapter import USERS_ATTACHMENT, HistoryMessage, Turn, is_refusal, reports_failure


def arguments_in(text: str) -> dict[str, Any] | None:
    """None unless the text is a JSON object. No text at all stands for no arguments."""
    try:
        arguments = json.loads(text.strip() or "{}", parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON.")


def text_of(content: Any) -> str:
    """The text of a message's content or of a tool's output."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def has_media(content: Any) -> bool:
    return isinstance(content, list) and any("text" not in part for part in content)


def _has_document(content: Any) -> bool:
    return isinstance(content, list) and any(part.get("type") in ("input_file", "file") for part in content)


def translate(items: Iterable[Any]) -> Iterator[HistoryMessage]:
    calls: dict[str, ToolCall] = {}
    for item in items:
        kind, role = item.get("type") or "message", item.get("role")
        if kind == "function_call":
            arguments = arguments_in(item["arguments"]) or {}
            calls[item["call_id"]] = ToolCall(id=item["call_id"], name=item["name"], arguments=arguments)
        elif kind == "function_call_output":
            call = calls.get(item["call_id"]) or ToolCall(id=item["call_id"], name="earlier_tool")
            text = text_of(item["output"])
            yield HistoryMessage(role="tool", text=text, call=call, failed=reports_failure(text))
        elif role == "user":
            text = text_of(item["content"]) or USERS_ATTACHMENT
            yield HistoryMessage(role="user", text=text, has_document=_has_document(item["content"]))
        elif role in ("system", "developer"):
            yield HistoryMessage(role="system", text=text_of(item["content"]))
        elif role == "assistant":
            yield HistoryMessage(role="assistant", text=text_of(item["content"]))
        elif kind != "reasoning":  # Such as a web search or a compacted history, which claw cannot read.
            yield HistoryMessage(role="context", text=f"[{kind}]")


def escaped(item: Any, turn: Turn) -> Any:
    """A model's own messages stay as they are, because some vendors sign them."""
    is_users = item.get("role") == "user"
    if not is_users and item.get("type") != "function_call_output":
        return item
    key = "content" if is_users else "output"
    if isinstance(item[key], str):
        return item | {key: turn.escape(item[key], is_users_role=is_users)}
    parts = [part | {"text": turn.escape(part["text"])} if "text" in part else part for part in item[key]]
    return item | {key: parts}


def without_stopped(items: Iterable[Any]) -> list[Any]:
    """A session stores a message before claw sees it. One that was stopped is left out, with claw's answer."""
    kept: list[Any] = []
    for item in items:
        if not (item.get("role") == "assistant" and is_refusal(text_of(item["content"]))):
            kept.append(item)
        elif said := [at for at, earlier in enumerate(kept) if earlier.get("role") == "user"]:
            del kept[said[-1]]
    return kept
