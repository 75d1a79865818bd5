"""Requests, replies, routing and paging, with no sockets."""

import base64
import json
import math
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import unquote

Json = dict[str, Any]
_T = TypeVar("_T")

_JSON_TYPE_NAMES: dict[type, str] = {str: "a string", dict: "an object", list: "an array"}


class BadRequest(Exception):
    """A malformed request. Each vendor's API words it in its own envelope."""


@dataclass(frozen=True)
class SandboxRequest:
    """A request as it arrived.

    Attributes:
        method: The HTTP method.
        path: The path, without the query.
        query: The query's parameters. The values of a repeated one are joined by commas.
        headers: The headers, with their names in lower case.
        body: The parsed JSON, or None if the body is empty or is not JSON.
    """

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # They hold the key.
    body: Any


@dataclass(frozen=True)
class SandboxReply:
    status: int
    content: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, body: object, status: int = 200) -> "SandboxReply":
        return cls.json_text(json.dumps(body), status)

    @classmethod
    def json_text(cls, text: str, status: int = 200) -> "SandboxReply":
        return cls(status, text.encode(), {"content-type": "application/json"})


class ErrorReply(Exception):
    """Ends the handling of a request with an error reply."""

    def __init__(self, reply: SandboxReply) -> None:
        self.reply = reply


@dataclass(frozen=True)
class RequestContext:
    """A request, with what a route needs to answer it."""

    request: SandboxRequest
    content: bytes
    origin: str
    page_size: int | None = None
    looping: bool = False

    def number(self, name: str, default: int, *, least: int = 0) -> int:
        text = self.request.query.get(name)
        if text is None:
            return default
        if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
            raise BadRequest(f"{name} must be a whole number, {least} or more")
        return int(text)

    def listed(self, name: str) -> list[str]:
        return [value for value in self.request.query.get(name, "").split(",") if value]


def optional(body: object, name: str, kind: type[_T]) -> _T | None:
    if not isinstance(body, dict):
        raise BadRequest("the body must be a JSON object")
    value = body.get(name)
    if value is not None and not isinstance(value, kind):
        raise BadRequest(f"{name} must be {_JSON_TYPE_NAMES[kind]}")
    return value


def required(body: object, name: str, kind: type[_T]) -> _T:
    value = optional(body, name, kind)
    if not value:
        raise BadRequest(f"{name} is required")
    return value


class Router:
    """Maps "GET /tools/{slug}" to a function of the context and the path's variable parts."""

    def __init__(self, table: Mapping[str, Callable[..., SandboxReply]], prefix: str = "") -> None:
        self._table = [
            (re.compile(re.sub(r"\{\w+\}", "([^/]+)", route.replace(" ", f" {re.escape(prefix)}"))), answer)
            for route, answer in table.items()
        ]

    def answer(self, context: RequestContext) -> SandboxReply | None:
        line = f"{context.request.method} {context.request.path}"
        for pattern, answer in self._table:
            if match := pattern.fullmatch(line):
                return answer(context, *map(unquote, match.groups()))
        return None


def offset_page(context: RequestContext, items: Sequence[_T], as_json: Callable[[_T], str]) -> SandboxReply:
    """Arcade's page. A looping one ignores the offset and always promises more."""
    limit = _limit(context, default=25, most=100)
    offset = 0 if context.looping else context.number("offset", 0)
    shown = items[offset : offset + limit]
    total = max(len(items), len(shown) + 1) if context.looping else len(items)
    envelope = {"limit": limit, "offset": offset, "page_count": len(shown), "total_count": total}
    return _page(envelope, [as_json(item) for item in shown])


def cursor_page(
    context: RequestContext, items: Sequence[_T], as_json: Callable[[_T], str], *, most: int = 1000
) -> SandboxReply:
    """Composio's page. The cursor holds a page number and a page size, so it is no snapshot."""
    cursor = context.request.query.get("cursor")
    number, size = _read_cursor(cursor) if cursor else (1, _limit(context, default=20, most=most))
    pages = math.ceil(len(items) / size)
    if context.looping:
        next_cursor = _cursor(number, size)
    else:
        next_cursor = _cursor(number + 1, size) if number < pages else ""
    envelope = {
        "next_cursor": next_cursor or None,
        "current_page": number,
        "total_pages": pages,
        "total_items": len(items),
    }
    return _page(envelope, [as_json(item) for item in items[(number - 1) * size : number * size]])


def _limit(context: RequestContext, *, default: int, most: int) -> int:
    return min(context.number("limit", default, least=1), most, context.page_size or most)


def _page(envelope: Json, items: list[str]) -> SandboxReply:
    # Tools are kept as JSON text, so a page is joined and never encoded again.
    return SandboxReply.json_text(f'{{"items": [{",".join(items)}], {json.dumps(envelope).removeprefix("{")}')


def _cursor(number: int, size: int) -> str:
    return base64.b64encode(f"{number}-{size}".encode()).decode()


def _read_cursor(cursor: str) -> tuple[int, int]:
    try:
        match = re.fullmatch(rb"([1-9][0-9]{0,8})-([1-9][0-9]{0,3})", base64.b64decode(cursor))
    except ValueError:
        match = None
    if match is None:
        raise BadRequest("cursor must be the next_cursor of an earlier page")
    return int(match[1]), int(match[2])


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def timestamp(seconds_from_now: float = 0) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds_from_now)).strftime("%Y-%m-%dT%H:%M:%SZ")
