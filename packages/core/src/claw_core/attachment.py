"""Binary content in a tool's result."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image, a sound or another file that a tool returned.

    Attributes:
        mime_type: Its media type, such as "image/png".
        data: Its bytes.
        uri: The tool's name for it, or an empty string.
    """

    mime_type: str
    data: bytes = field(repr=False)
    uri: str = ""

    @property
    def base64(self) -> str:
        """Its bytes in base64."""
        return base64.b64encode(self.data).decode()


def content_as_data(content: Iterable[Any]) -> list[dict[str, Any]]:
    """`Done.content` as plain JSON values."""
    parts: list[dict[str, Any]] = []
    for part in content:
        if isinstance(part, Attachment):
            parts.append(
                {"type": "attachment", "mime_type": part.mime_type, "uri": part.uri, "base64": part.base64}
            )
        elif isinstance(part, str):
            parts.append({"type": "text", "text": part})
        else:
            parts.append({"type": "json", "json": part})
    return parts


def content_from_data(parts: Iterable[dict[str, Any]]) -> tuple[Any, ...]:
    return tuple(
        Attachment(part["mime_type"], base64.b64decode(part["base64"]), part["uri"])
        if part["type"] == "attachment"
        else part[part["type"]]
        for part in parts
    )
