"""Events as Composio signs them, made without any of claw's code."""

import base64
import hashlib
import hmac
import json
import time

from claw_core import Composio, Supervisor, Toolbox

SECRET = "whsec_only-for-tests-0123456789"
NEW_MAIL = "GMAIL_NEW_GMAIL_MESSAGE"
ANN, BOB = "ann@example.com", "bob@example.com"


def signed(body, event_id="msg_1", *, secret=SECRET, age=0):
    """The headers and the body of a request."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    sent = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"{event_id}.{sent}.".encode() + content, hashlib.sha256).digest()
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": event_id, "webhook-timestamp": sent, "webhook-signature": signature}, content


def mail(event_id="msg_1", user=ANN, data=None, *, trigger=NEW_MAIL, **signing):
    body = {
        "id": event_id,
        "timestamp": "2026-01-01T00:00:00Z",
        "type": "composio.trigger.message",
        "metadata": {"trigger_slug": trigger, "trigger_id": "ti_1", "user_id": user},
        "data": {"subject": "hi"} if data is None else data,
    }
    return signed(body, event_id, **signing)


def receiving_toolbox(store="memory", *, notify=None, key="ak_test_key", secret=SECRET, **options):
    """Nothing listens at its vendor's address, since an event must be taken while the vendor is down."""
    provider = Composio(key, "http://127.0.0.1:1", webhook_secret=secret, retries=0)
    supervisor = Supervisor(store=store, notify=notify)
    return Toolbox(provider, supervisor=supervisor, **{"allow": ["Gmail.*"], **options})


def fail(event):
    try:
        with event:
            raise ZeroDivisionError(event.data)
    except ZeroDivisionError:
        pass


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result
