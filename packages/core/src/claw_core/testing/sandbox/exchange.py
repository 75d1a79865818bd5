"""Requests, replies and routing, with no sockets."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import unquote

Json = dict[str, Any]
_T = TypeVar("_T")

_JSON_TYPE_NAMES: dict[type, str] = {str: "a string", dict: "an object", list: "an array"}


class BadRequest(Exception):
    """A malformed request. Each vendor's API words it in its own envelope."""


@dataclass(frozen=True)
class Request:
    """A request as it arrived. Header names are lower-case; `body` is the parsed JSON, or None."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # They hold the key.
    body: Any


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, body: object, status: int = 200) -> "Reply":
        return cls.json_text(json.dumps(body), status)

    @classmethod
    def json_text(cls, text: str, status: int = 200) -> "Reply":
        return cls(status, text.encode(), {"content-type": "application/json"})


class Refusal(Exception):
    """Ends the handling of a request with an error reply."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Exchange:
    """A request, with what a route needs to answer it."""

    request: Request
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


class Routes:
    """Maps "GET /tools/{slug}" to a function of the exchange and the path's variable parts."""

    def __init__(self, table: Mapping[str, Callable[..., Reply]], prefix: str = "") -> None:
        self._table = [
            (re.compile(re.sub(r"\{\w+\}", "([^/]+)", route.replace(" ", f" {re.escape(prefix)}"))), answer)
            for route, answer in table.items()
        ]

    def answer(self, exchange: Exchange) -> Reply | None:
        line = f"{exchange.request.method} {exchange.request.path}"
        for pattern, answer in self._table:
            if match := pattern.fullmatch(line):
                return answer(exchange, *map(unquote, match.groups()))
        return None
