"""ARC's messages, as they are written and read."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from claw_core.errors import ClawError
from claw_core.redaction import without_known_secrets

RELAY = "relay"
EVERYONE = "*"
LONGEST_KEY = 64
_AGENT_ID = re.compile(r"[a-z0-9][a-z0-9-]{1,62}[a-z0-9]")


class RelayError(ClawError):
    """The relay refused something, or did not answer. `code` says which, as in "mailbox_full" or "timeout"."""

    def __init__(self, message: str, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    sender: str
    payload: Any
    type: str | None = None
    ref: str | None = None
    to: tuple[str, ...] = ()
    #: The relay's time, in Unix milliseconds.
    ts: float = 0
    #: The whole message, with any further fields.
    fields: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    #: The length of its frame.
    size: int = field(default=0, repr=False, compare=False)

    @property
    def is_broadcast(self) -> bool:
        return EVERYONE in self.to

    @property
    def text(self) -> str:
        return self.payload if isinstance(self.payload, str) else json.dumps(self.payload, ensure_ascii=False)

    @property
    def client_id(self) -> str | None:
        return _text(self.fields.get("client_id"))


def read_message(fields: Any, size: int = 0) -> Message | None:
    """None for what is no message. A plain relay checks little, so any field may have any type."""
    if not (isinstance(fields, dict) and isinstance(fields.get("from"), str)):
        return None
    to, ts = fields.get("to"), fields.get("ts")
    return Message(
        str(fields.get("id") or ""),
        fields["from"],
        fields.get("payload"),
        _text(fields.get("type")),
        _text(fields.get("ref")),
        tuple(name for name in to if isinstance(name, str)) if isinstance(to, list) else (),
        ts if isinstance(ts, int | float) else 0,
        fields,
        size,
    )


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def frame_of(fields: Mapping[str, Any]) -> str:
    try:
        frame = json.dumps(fields, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        frame.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RelayError(f"A payload must be plain JSON: {error}.", "invalid_message") from None
    if without_known_secrets(frame) != frame:
        raise RelayError(
            "The message holds one of claw's keys or tokens, and was not sent.", "invalid_message"
        )
    return frame


def command_frame(type: str, payload: object, **fields: str) -> str:
    return frame_of({"to": [RELAY], "type": type, "payload": payload, **fields})


def checked_agent_id(given: object) -> str:
    name = given.strip().removeprefix("@").lower() if isinstance(given, str) else ""
    if not _AGENT_ID.fullmatch(name) or name == RELAY:
        raise RelayError(
            f"{str(given)[:80]!r} is no agent's id: that is 3 to 64 letters, digits and inner hyphens, "
            'and not "relay".',
            "invalid_agent_id",
        )
    return name
