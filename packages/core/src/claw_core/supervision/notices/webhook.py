"""Notices as signed requests, in the form of the Standard Webhooks specification."""

import base64
import json
import time
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime

from claw_core.errors import ClawError
from claw_core.providers.signatures import HEADERS, signature, verified
from claw_core.redaction import keep_secret
from claw_core.supervision.notices.endpoint import NoticeEndpoint
from claw_core.supervision.notices.notice import ApprovalNotice, BaseNotice
from claw_core.supervision.notices.trigger_notice import TriggerNotice

_PREFIX = "whsec_"
_SHORTEST_KEY = 24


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
            return dict(
                zip(HEADERS, (notice.id, now, signature(self._key, notice.id, now, body)), strict=True)
            )

        self._endpoint.post(notice.id, body, headers)

    def verify(self, headers: Mapping[str, str], body: bytes | str) -> ApprovalNotice | TriggerNotice:
        """Check a request that the receiver got, and give its notice.

        Args:
            headers: The request's headers.
            body: The request's body exactly as it came, not parsed.

        Raises:
            ClawError: It was not signed with this secret in the last five minutes, or it holds no notice.
        """
        return _read(verified(self._key, headers, body, "notice")[1])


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


def _read(body: bytes) -> ApprovalNotice | TriggerNotice:
    from pydantic import TypeAdapter

    notices: TypeAdapter[ApprovalNotice | TriggerNotice] = TypeAdapter(ApprovalNotice | TriggerNotice)
    try:
        return notices.validate_python(json.loads(body)["data"])
    except (ValueError, KeyError, TypeError):
        raise ClawError(
            "The request is signed, but holds no notice that this version of claw knows."
        ) from None
