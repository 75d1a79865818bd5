"""The body of a request or an answer, as a cassette holds it."""

import json
from typing import Any

Json = dict[str, Any]


def decoded(content: bytes) -> Json:
    """A body in the most readable form that it has."""
    if not content:
        return {}
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return {"bytes": content}
    try:
        return {"json": json.loads(text)}
    except (ValueError, RecursionError):
        return {"text": text}


def encoded(message: Json) -> bytes:
    if "json" in message:
        return json.dumps(message["json"], default=str).encode()
    return bytes(message.get("bytes") or str(message.get("text", "")).encode())
