"""Reads and writes ARC messages. Fields stay raw JSON, so what the relay does not own passes byte for byte."""

import base64
import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Raw

from claw_relay.settings import MESSAGE_BYTES, NESTING, RECIPIENTS

RELAY = "relay"
EVERYONE = "*"
AGENT_ID = re.compile(r"[a-z0-9][a-z0-9-]{1,62}[a-z0-9]")

Fields = dict[str, Any]

encode = msgspec.json.Encoder().encode
_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_texts = msgspec.json.Decoder(list[str]).decode
_text = msgspec.json.Decoder(str | None).decode
_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_BRACKET = re.compile(r"[\[\]{}]")
_TOO_DEEP = f"A message may nest {NESTING} levels deep."
_BLANK = (Raw(b"null"), Raw(b'""'))


class InvalidMessage(Exception):
    """A client sent something that is malformed or not allowed. The text and the code go back to it."""

    def __init__(self, message: str, code: str = "invalid_message") -> None:
        super().__init__(message)
        self.code = code


def _ids() -> Iterator[str]:
    # Unguessable, because a reply is matched by the id in its ref. Drawn in bulk to save system calls.
    while True:
        pool = base64.urlsafe_b64encode(os.urandom(12 * 512)).decode()
        yield from (pool[start : start + 16] for start in range(0, len(pool), 16))


_new_id = _ids().__next__


def now() -> int:
    return time.time_ns() // 1_000_000


def is_name(text: str) -> bool:
    """Whether an agent or a relay may be called so."""
    return bool(AGENT_ID.fullmatch(text)) and text != RELAY


def parse(text: str) -> Fields:
    try:
        return _fields(text)
    except RecursionError:
        raise InvalidMessage(_TOO_DEEP) from None
    except ValueError:
        raise InvalidMessage("A message must be one JSON object.") from None


def check_bounds(text: str, most_bytes: int = MESSAGE_BYTES) -> None:
    # The cheap tests come first, and settle nearly every message.
    if len(text) > most_bytes // 4 and len(text.encode()) > most_bytes:
        raise InvalidMessage(f"A message may have {most_bytes} bytes.")
    if text.count("[") + text.count("{") > NESTING:
        steps = (1 if bracket in "[{" else -1 for bracket in _BRACKET.findall(_STRING.sub("", text)))
        if max(accumulate(steps)) > NESTING:
            raise InvalidMessage(_TOO_DEEP)


def recipients(fields: Fields) -> list[str]:
    try:
        to = _texts(fields["to"])
    except (KeyError, ValueError):
        raise InvalidMessage("`to` must be a list of agent ids.") from None
    if len(to) > RECIPIENTS:
        raise InvalidMessage(f"A message may have {RECIPIENTS} recipients.")
    return to if len(to) < 2 else list(dict.fromkeys(to))


def text_field(fields: Fields, name: str) -> str | None:
    try:
        return _text(fields[name]) if name in fields else None
    except ValueError:
        raise InvalidMessage(f"`{name}` must be a text.") from None


def client_id_of(fields: Fields) -> str | None:
    client_id = text_field(fields, "client_id")
    if client_id is not None and not 0 < len(client_id) <= 64:
        raise InvalidMessage("`client_id` must have 1 to 64 characters.")
    return client_id


def ref_of(fields: Fields) -> str | None:
    """ARC does not say what a ref is. Only a text can name a message."""
    try:
        return text_field(fields, "ref") or None
    except InvalidMessage:
        return None


def sender_of(body: bytes) -> str:
    """Of a message that was stamped."""
    return _text(_fields(body)["from"]) or ""


def stamp(fields: Fields, sender: str) -> bytes:
    """Set the fields that are the relay's, and encode the message."""
    if "payload" not in fields:
        raise InvalidMessage("A message needs a `payload`.")
    for optional in ("type", "ref"):
        if optional in fields and fields[optional] in _BLANK:
            del fields[optional]
    fields["id"] = _new_id()
    fields["from"] = sender
    fields["ts"] = now()
    return encode(fields)


def notice(agent: str, kind: str, payload: object, client_id: str | None = None) -> bytes:
    """A message from the relay itself."""
    message = {"id": _new_id(), "from": RELAY, "to": (agent,), "type": kind, "payload": payload, "ts": now()}
    if client_id is not None:
        message["client_id"] = client_id
    return encode(message)


def within(budget: int, bodies: Iterable[bytes]) -> list[Raw]:
    """The first of these JSON values that together fit in `budget` bytes."""
    kept = []
    for body in bodies:
        budget -= len(body) + 1
        if budget < 0:
            break
        kept.append(Raw(body))
    return kept
