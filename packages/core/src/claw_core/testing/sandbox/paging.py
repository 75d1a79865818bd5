"""Each vendor's way of cutting a list into pages."""

import base64
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from .exchange import BadRequest, Exchange, Json, Reply

_T = TypeVar("_T")


def offset_page(exchange: Exchange, items: Sequence[_T], as_json: Callable[[_T], str]) -> Reply:
    """Arcade's page. A looping one ignores the offset and always promises more."""
    limit = _limit(exchange, default=25, most=100)
    offset = 0 if exchange.looping else exchange.number("offset", 0)
    shown = items[offset : offset + limit]
    total = max(len(items), len(shown) + 1) if exchange.looping else len(items)
    envelope = {"limit": limit, "offset": offset, "page_count": len(shown), "total_count": total}
    return _page(envelope, [as_json(item) for item in shown])


def cursor_page(
    exchange: Exchange, items: Sequence[_T], as_json: Callable[[_T], str], *, most: int = 1000
) -> Reply:
    """Composio's page. The cursor holds a page number and a page size, so it is no snapshot."""
    cursor = exchange.request.query.get("cursor")
    number, size = _read_cursor(cursor) if cursor else (1, _limit(exchange, default=20, most=most))
    pages = math.ceil(len(items) / size)
    if exchange.looping:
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


def _limit(exchange: Exchange, *, default: int, most: int) -> int:
    return min(exchange.number("limit", default, least=1), most, exchange.page_size or most)


def _page(envelope: Json, items: list[str]) -> Reply:
    # Tools are kept as JSON text, so a page is joined and never encoded again.
    return Reply.json_text(f'{{"items": [{",".join(items)}], {json.dumps(envelope).removeprefix("{")}')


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
