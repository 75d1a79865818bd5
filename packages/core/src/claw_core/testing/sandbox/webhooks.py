"""The project's webhook at Composio: its routes, and the signed events that are posted to it."""

import base64
import hashlib
import hmac
import json
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException

from claw_core.testing.sandbox.composio_accounts import api_error, not_found
from claw_core.testing.sandbox.routing import (
    BadRequest,
    Json,
    RequestContext,
    SandboxReply,
    cursor_page,
    new_id,
    optional,
    required,
    timestamp,
)

MESSAGE = "composio.trigger.message"
ACCOUNT_EXPIRED = "composio.connected_account.expired"
TRIGGER_DISABLED = "composio.trigger.disabled"

_TIMEOUT_SECONDS = 10
_LOOPBACK_URL = re.compile(
    r"http://(?P<host>(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?)(?P<path>/[!-~]*)?"
)


@dataclass(frozen=True)
class Delivery:
    """A signed event, as it is posted to the project's webhook.

    Attributes:
        headers: The request's headers, with the signature.
        body: The request's body.
    """

    headers: dict[str, str]
    body: bytes = field(repr=False)
    _posting: Future[int | None] | None = field(default=None, repr=False)

    def wait(self) -> int | None:
        """Wait for the webhook's answer, and give its status. It is None if there is no webhook, or no answer."""
        return self._posting.result() if self._posting and not self._posting.cancelled() else None


class Webhooks:
    def __init__(self, api_key: str) -> None:
        # A sandbox with a fixed key has a fixed secret, so that saved settings work after a restart.
        self.secret = f"whsec_{hashlib.sha256(f'webhook:{api_key}'.encode()).hexdigest()[:32]}"
        self.deliveries: list[Delivery] = []
        self._webhook: Json | None = None
        self._poster: ThreadPoolExecutor | None = None

    @property
    def version(self) -> str:
        return str(self._webhook["version"]) if self._webhook else "V3"

    def list(self, context: RequestContext) -> SandboxReply:
        return cursor_page(context, [self._webhook] if self._webhook else [], json.dumps)

    def create(self, context: RequestContext) -> SandboxReply:
        required(context.request.body, "webhook_url", str)
        required(context.request.body, "enabled_events", list)
        if self._webhook:
            raise api_error(409, 409, "WebhookSubscription_Conflict", "The project already has a webhook")
        made = {"id": new_id("ws"), "version": "V3", "secret": self.secret, "created_at": timestamp()}
        self._webhook = made | _changes(context.request.body)
        return SandboxReply.json(self._webhook, 201)

    def get(self, context: RequestContext, webhook_id: str) -> SandboxReply:
        return SandboxReply.json(self._find(webhook_id))

    def update(self, context: RequestContext, webhook_id: str) -> SandboxReply:
        self._find(webhook_id).update(_changes(context.request.body))
        return SandboxReply.json(self._webhook)

    def delete(self, context: RequestContext, webhook_id: str) -> SandboxReply:
        self._find(webhook_id)
        self._webhook = None
        return SandboxReply.json({"success": True})

    def rotate_secret(self, context: RequestContext, webhook_id: str) -> SandboxReply:
        webhook = self._find(webhook_id)
        webhook["secret"] = self.secret = new_id("whsec")
        return SandboxReply.json({"id": webhook_id, "secret": self.secret})

    def _find(self, webhook_id: str) -> Json:
        if self._webhook is None or self._webhook["id"] != webhook_id:
            raise not_found("WebhookSubscription", webhook_id)
        return self._webhook

    def send_v3(self, kind: str, metadata: Json, data: Json) -> None:
        event_id = new_id("msg")
        body = {"id": event_id, "timestamp": timestamp(), "type": kind, "metadata": metadata, "data": data}
        if self.version == "V3":
            self.send(kind, event_id, body)

    def send(self, kind: str, event_id: str, body: Json) -> None:
        """Sign an event, and post it once from another thread, in its turn."""
        if self._webhook and kind not in self._webhook["enabled_events"]:
            return
        content, sent = json.dumps(body).encode(), str(int(time.time()))
        signature = hmac.digest(self.secret.encode(), f"{event_id}.{sent}.".encode() + content, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": sent,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        posting = None
        if self._webhook:
            self._poster = self._poster or ThreadPoolExecutor(1, thread_name_prefix="claw-sandbox-webhook")
            posting = self._poster.submit(_post, self._webhook["webhook_url"], headers, content)
        self.deliveries.append(Delivery(headers, content, posting))

    def stop(self) -> None:
        poster, self._poster = self._poster, None
        if poster:
            poster.shutdown(cancel_futures=True)


def _changes(body: object) -> Json:
    url, version = optional(body, "webhook_url", str), optional(body, "version", str)
    events = optional(body, "enabled_events", list)
    if url is not None and not _LOOPBACK_URL.fullmatch(url):
        raise BadRequest("the sandbox posts only to http://127.0.0.1, http://localhost or http://[::1]")
    if version not in (None, "V1", "V2", "V3"):
        raise BadRequest("version must be V1, V2 or V3")
    if any(event not in (MESSAGE, ACCOUNT_EXPIRED, TRIGGER_DISABLED) for event in events or ()):
        raise BadRequest(f"enabled_events may hold {MESSAGE}, {ACCOUNT_EXPIRED} and {TRIGGER_DISABLED}")
    given = {"webhook_url": url, "version": version, "enabled_events": events, "updated_at": timestamp()}
    return {name: value for name, value in given.items() if value is not None}


def _post(url: str, headers: dict[str, str], content: bytes) -> int | None:
    """This client follows no redirect and uses no proxy, so nothing leaves the machine."""
    address = _LOOPBACK_URL.fullmatch(url)
    assert address
    try:
        with closing(HTTPConnection(address["host"], timeout=_TIMEOUT_SECONDS)) as connection:
            connection.request("POST", address["path"] or "/", content, headers)
            return connection.getresponse().status
    except (OSError, OverflowError, HTTPException):
        return None
