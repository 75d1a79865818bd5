import base64
import hmac
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import ClawError
from claw_core.providers.signatures import LARGEST_BODY, BadSignature, verified
from support.events import SECRET, signed

KEY = SECRET.encode()

# The `composio` package's `verify_webhook` accepts this request, with its check of the age switched off.
KNOWN_SECRET = b"whsec_a2V5LWZvci10ZXN0cw=="
KNOWN_BODY = (
    '{"id":"msg_7","timestamp":"2026-02-01T00:00:00Z","type":"composio.trigger.message","metadata":{"log_id":"log_7",'
    '"trigger_slug":"GMAIL_NEW_GMAIL_MESSAGE","trigger_id":"ti_7","connected_account_id":"ca_7",'
    '"auth_config_id":"ac_7","user_id":"ann"},"data":{"subject":"Grüße"}}'
)
KNOWN_HEADERS = {
    "webhook-id": "msg_7",
    "webhook-timestamp": "1769904000",
    "webhook-signature": "v1,jYoBSjqUs8fN+YFfzkqYET/S/95hpZUPSVWH/WcEexk=",
}


def test_a_known_request_passes_only_with_the_whole_secret_and_the_exact_body(monkeypatch):
    with pytest.raises(BadSignature, match="five minutes"):
        verified(KNOWN_SECRET, KNOWN_HEADERS, KNOWN_BODY, "event")
    monkeypatch.setattr(time, "time", lambda: 1769904000)

    assert verified(KNOWN_SECRET, KNOWN_HEADERS, KNOWN_BODY, "event") == ("msg_7", KNOWN_BODY.encode())
    with pytest.raises(BadSignature, match="signature is wrong"):
        verified(KNOWN_SECRET, KNOWN_HEADERS, KNOWN_BODY + "\n", "event")
    with pytest.raises(BadSignature, match="signature is wrong"):
        verified(base64.b64decode(KNOWN_SECRET[6:]), KNOWN_HEADERS, KNOWN_BODY, "event")


@pytest.mark.parametrize(("age", "passes"), [(280, True), (-280, True), (320, False), (-320, False)])
def test_five_minutes_are_allowed_in_either_direction(age, passes):
    request = signed(b"{}", age=age)
    if passes:
        assert verified(KEY, *request, "event") == ("msg_1", b"{}")
    else:
        with pytest.raises(BadSignature, match="five minutes"):
            verified(KEY, *request, "event")


@pytest.mark.parametrize(
    "respell",
    [
        lambda name, value: (name.title(), f" {value} "),
        lambda name, value: (name.upper().encode(), value.encode()),
        lambda name, value: (name, f"v1,AAAA v2,é {value}" if "signature" in name else value),
    ],
)
def test_headers_are_read_as_frameworks_and_proxies_pass_them(respell):
    headers, body = signed(b"{}")

    assert verified(KEY, dict(respell(*header) for header in headers.items()), body, "event")[0] == "msg_1"


@given(st.sampled_from(["webhook-id", "webhook-timestamp", "webhook-signature"]), st.none() | st.text())
def test_any_other_value_in_a_header_is_refused(name, value):
    headers, body = signed(b"{}", "msg_with_a_long_id")

    with pytest.raises(BadSignature):
        verified(KEY, {**headers, name: value}, body, "event")


def test_an_oversized_body_is_refused_before_it_is_hashed(monkeypatch):
    assert verified(KEY, *signed(b"x" * LARGEST_BODY), "event")[1] == b"x" * LARGEST_BODY
    headers, body = signed("é".encode() * (LARGEST_BODY // 2 + 1))
    monkeypatch.delattr(hmac, "digest")

    for oversized in (body, body.decode()):
        with pytest.raises(ClawError, match="larger than 1 MiB"):
            verified(KEY, headers, oversized, "event")


def test_parsed_or_swapped_arguments_are_named():
    headers, body = signed(b"{}")

    with pytest.raises(ClawError, match="raw body, not a dict"):
        verified(KEY, headers, {}, "event")
    with pytest.raises(ClawError, match="headers as a mapping"):
        verified(KEY, None, body, "event")
