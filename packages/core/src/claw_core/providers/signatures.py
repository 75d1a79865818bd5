"""Signed webhook requests, in the form that Composio's events and claw's notices share."""

import base64
import hmac
import re
import time
from collections.abc import Mapping

from claw_core.errors import ClawError

HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
LARGEST_BODY = 1024 * 1024
_TOLERANCE_SECONDS = 300


class BadSignature(ClawError):
    """A request was not signed with the secret, or not lately."""


def signature(key: bytes, message_id: str, sent: str, body: bytes) -> str:
    signed = f"{message_id}.{sent}.".encode(errors="replace") + body
    return f"v1,{base64.b64encode(hmac.digest(key, signed, 'sha256')).decode()}"


def verified(key: bytes, headers: Mapping[str, str], body: bytes | str, subject: str) -> tuple[str, bytes]:
    """Give the id and the body of a request that was signed with the key. Errors call it the `subject`."""
    if not isinstance(body, bytes | bytearray | str):
        raise ClawError(f"Pass the request's raw body, not a {type(body).__name__}.")
    if not hasattr(headers, "items"):
        raise ClawError(f"Pass the request's headers as a mapping, not a {type(headers).__name__}.")
    start = body[: LARGEST_BODY + 1]
    content = start.encode(errors="replace") if isinstance(start, str) else bytes(start)
    if len(content) > LARGEST_BODY:
        raise ClawError(f"The {subject} is larger than 1 MiB, so it was refused.")
    given = {_text(name).lower(): _text(value).strip() for name, value in headers.items()}
    if missing := [name for name in HEADERS if not given.get(name)]:
        raise BadSignature(f"The request is not a signed {subject}: it has no {missing[0]} header.")
    message_id, sent, signatures = (given[name] for name in HEADERS)
    expected = signature(key, message_id, sent, content)
    if not any(one.isascii() and hmac.compare_digest(one, expected) for one in signatures.split()):
        raise BadSignature(
            f"The {subject}'s signature is wrong. Check the secret, and pass the body unchanged."
        )
    if not re.fullmatch(r"[0-9]{1,12}", sent) or abs(time.time() - int(sent)) > _TOLERANCE_SECONDS:
        raise BadSignature(
            f"The {subject} was not signed in the last five minutes. Check both machines' clocks."
        )
    return message_id, content


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value or "")
