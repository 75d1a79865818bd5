"""Notices as signed requests, in the form of the Standard Webhooks specification."""

import base64
import hmac
import json
import re
import time
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime

from claw_core.errors import ClawError
from claw_core.redaction import keep_secret
from claw_core.supervision.notices.endpoint import NoticeEndpoint
from claw_core.supervision.notices.notice import ApprovalNotice, BaseNotice

_PREFIX = "whsec_"
_SHORTEST_KEY = 24
_TOLERANCE_SECONDS = 300
_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


class Webhook:
    """Posts each notice as JSON, signed so that the receiver can tell that it came from you.

    Args:
        url: Where to post. It must be https, unless it is on this machine.
        secret: At least 24 random bytes in base64, with or without "whsec_" before them.
            `openssl rand -base64 32` makes one.

    Raises:
        ClawError: The URL or the secret is not valid.
    """

    def __init__(self, url: str, secret: str) -> None:
        self._endpoint = NoticeEndpoint(url, "Webhook")
        self._key = _key_of(secret)

    def __repr__(self) -> str:
        return f"Webhook(host={self._endpoint.host!r})"

    def __call__(self, notice: BaseNotice) -> None:
        """Send a notice, and wait until it is delivered or given up. A failure is logged."""
        timestamp = datetime.fromtimestamp(notice.created, UTC).isoformat()
        body = json.dumps({"type": notice.type, "timestamp": timestamp, "data": asdict(notice)}).encode()

        def headers() -> dict[str, str]:
            now = str(int(time.time()))
            return dict(zip(_HEADERS, (notice.id, now, self._signature(notice.id, now, body)), strict=True))

        self._endpoint.post(notice.id, body, headers)

    def verify(self, headers: Mapping[str, str], body: bytes | str) -> ApprovalNotice:
        """Check a request that the receiver got, and give its notice.

        Args:
            headers: The request's headers.
            body: The request's body exactly as it came, not parsed.

        Raises:
            ClawError: It was not signed with this secret in the last five minutes, or it holds no notice.
        """
        if not isinstance(body, bytes | str):
            raise ClawError(f"verify takes the request's raw body, not a {type(body).__name__}.")
        content = body.encode(errors="replace") if isinstance(body, str) else body
        given = {name.lower(): value.strip() for name, value in headers.items()}
        if missing := [name for name in _HEADERS if not given.get(name)]:
            raise ClawError(f"The request is not a signed notice: it has no {missing[0]} header.")
        notice_id, sent, signatures = (given[name] for name in _HEADERS)
        expected = self._signature(notice_id, sent, content)
        if not any(one.isascii() and hmac.compare_digest(one, expected) for one in signatures.split()):
            raise ClawError("The notice's signature is wrong. Check the secret, and pass the body unchanged.")
        if not re.fullmatch(r"[0-9]{1,12}", sent) or abs(time.time() - int(sent)) > _TOLERANCE_SECONDS:
            raise ClawError(
                "The notice was not signed in the last five minutes. Check both machines' clocks."
            )
        return _read(content)

    def _signature(self, notice_id: str, sent: str, body: bytes) -> str:
        signed = f"{notice_id}.{sent}.".encode(errors="replace") + body
        return f"v1,{base64.b64encode(hmac.digest(self._key, signed, 'sha256')).decode()}"


def _key_of(secret: str) -> bytes:
    encoded = secret.strip().removeprefix(_PREFIX).rstrip("=") if isinstance(secret, str) else ""
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise ClawError(
            f"The secret of a Webhook must be at least {_SHORTEST_KEY} random bytes in base64. "
            "Make one with `openssl rand -base64 32`."
        )
    keep_secret(encoded)
    return key


def _read(body: bytes) -> ApprovalNotice:
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(ApprovalNotice).validate_python(json.loads(body)["data"])
    except (ValueError, KeyError, TypeError):
        raise ClawError(
            "The request is signed, but holds no notice that this version of claw knows."
        ) from None
