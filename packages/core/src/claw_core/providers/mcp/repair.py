"""Keeping one flaw in a server's message from costing the whole message.

The SDK refuses a listing for one bad tool, and a result for one bad block or for half an emoji.
"""

import codecs
import re
from typing import Any

from mcp import types
from pydantic import ValidationError

#: The encoding to name for a child's output: UTF-8, with `MessageDecoder`'s repairs.
ENCODING = "claw_mcp_utf_8"
_AS_SENT = "claw/as-sent"

# An escaped backslash and a whole pair are matched only to be passed over.
_SURROGATE = re.compile(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")


class MessageDecoder(codecs.IncrementalDecoder):
    """Decodes lines of JSON. Bad UTF-8 becomes U+FFFD, and so does the half emoji that JavaScript's slice leaves."""

    def __init__(self, errors: str = "replace") -> None:
        super().__init__(errors)
        self.unfinished = bytearray()

    def decode(self, input: Any, final: bool = False) -> str:
        chunk = bytes(input)
        end = len(chunk) if final else max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not (end or final):
            self.unfinished += chunk
            return ""
        lines, self.unfinished = self.unfinished + chunk[:end], bytearray(chunk[end:])
        return _SURROGATE.sub(
            lambda found: "\ufffd" if found[1] else found[0], lines.decode(errors="replace")
        )


def _find_codec(name: str) -> codecs.CodecInfo | None:
    if name != ENCODING:
        return None
    utf_8 = codecs.lookup("utf-8")
    return codecs.CodecInfo(utf_8.encode, utf_8.decode, incrementaldecoder=MessageDecoder, name=ENCODING)


codecs.register(_find_codec)  # An encoding is the SDK's only way in between a child's bytes and its parser.


async def carry_past_validation(message: Any, call_next: Any) -> dict[str, Any]:
    """Middleware that gives the SDK a result that it accepts, with the server's own inside for `as_sent`."""
    result: dict[str, Any] = await call_next(message)
    valid = {"resultType": "complete", "_meta": {_AS_SENT: result}}
    if message.method == "tools/call":
        return {**valid, "content": []}
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        # From these the SDK learns which arguments go in headers too.
        tools = [tool for tool in map(_for_the_sdk, result["tools"]) if tool]
        return {**valid, "tools": tools, "ttlMs": 0, "cacheScope": "private"}
    return result


def as_sent(result: Any) -> dict[str, Any]:
    return {key: member for key, member in result.meta[_AS_SENT].items() if key != "_meta"}


def _for_the_sdk(tool: Any) -> dict[str, Any] | None:
    try:
        given = tool["inputSchema"]["properties"]
        properties = {name: schema for name, schema in given.items() if isinstance(schema, dict)}
        reduced = {"name": tool["name"], "inputSchema": {"type": "object", "properties": properties}}
        types.Tool.model_validate(reduced)
    except (KeyError, TypeError, AttributeError, ValidationError):
        return None
    return reduced
