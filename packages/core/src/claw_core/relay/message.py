"""ARC's messages, as they are written and read."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from claw_core.errors import ClawError
from claw_core.providers.base import names
from claw_core.redaction import without_known_secrets

RELAY = "relay"
EVERYONE = "*"
LONGEST_KEY = 64
_AGENT_ID = re.compile(r"[a-z0-9][a-z0-9-]{1,62}[a-z0-9]")


class RelayError(ClawError):
    """The relay refused something, or did not answer.

    Args:
        message: What went wrong, for a person to read.
        code: What went wrong, for a program to compare, such as "mailbox_full" or "timeout".
        retry_after: The seconds to wait before trying again, if the relay said so.
    """

    def __init__(self, message: str, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


@dataclass(frozen=True, slots=True)
class Message:
    """A message that came through a relay.

    Attributes:
        id: The id that the relay gave it.
        sender: The id of the agent that sent it. For an agent of a paired relay, it is `id@relay`.
        payload: Its content, which is any JSON value.
        type: Its kind, such as "question" or "answer", if the sender gave one.
        ref: The id of the message that it answers, if any.
        to: The ids of its recipients. "*" stands for everyone.
        ts: When the relay received it, in Unix milliseconds.
        fields: The whole message, with any further fields.
        size: The length of its frame.
    """

    id: str
    sender: str
    payload: Any
    type: str | None = None
    ref: str | None = None
    to: tuple[str, ...] = ()
    ts: float = 0
    fields: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    size: int = field(default=0, repr=False, compare=False)

    @property
    def is_broadcast(self) -> bool:
        """Whether it was sent to everyone."""
        return EVERYONE in self.to

    @property
    def text(self) -> str:
        """The payload if it is text, and otherwise the payload as JSON."""
        return text_of(self.payload)

    @property
    def client_id(self) -> str | None:
        """The key that the sender gave it, by which a repeat is recognised."""
        return _text(self.fields.get("client_id"))


def text_of(payload: Any) -> str:
    return payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)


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


def checked_address(given: object) -> str:
    """An agent's id, or `id@relay` for an agent of a paired relay."""
    agent, at, relay = (
        given.strip().removeprefix("@").partition("@") if isinstance(given, str) else ("", "", "")
    )
    return f"{checked_agent_id(agent)}@{checked_relay_name(relay)}" if at else checked_agent_id(given)


def is_local(address: str) -> bool:
    return "@" not in address


def checked_relay_name(given: str) -> str:
    name = given.strip().lower()
    if not _AGENT_ID.fullmatch(name):
        raise RelayError(
            f"{given[:80]!r} is no relay's name. An agent of a paired relay is id@name: see `claw relay relays`.",
            "invalid_agent_id",
        )
    return name


def checked_recipients(to: str | Iterable[str]) -> list[str]:
    recipients = [name if name == EVERYONE else checked_address(name) for name in names(to, "to")]
    if not recipients:
        raise RelayError('`to` names nobody. Give an agent\'s id, or "*" for everyone.', "invalid_message")
    return list(dict.fromkeys(recipients))


def discovery_fields(skills: list[str]) -> dict[str, Any]:
    return {"to": [EVERYONE], "type": "discovery", "payload": {"skills": skills, "available": True}}
