import time

import pytest
import standardwebhooks
from hypothesis import given, settings
from hypothesis import strategies as st

from claw_core import ClawError, Webhook
from support.receiver import SECRET


@pytest.fixture
def sent(receiver, notice):
    webhook, original = Webhook(receiver.url, SECRET), notice('Delete the mail "Größe 😀"', "Delete another")
    webhook(original)
    (request,) = receiver.requests
    return webhook, original, request


def test_the_specification_s_own_library_accepts_the_request(sent):
    _, original, request = sent

    payload = standardwebhooks.Webhook(SECRET).verify(request.body, request.headers)

    assert (payload["type"], request.headers["webhook-id"]) == ("approval.waiting", original.id)
    assert payload["data"]["url"] == f"https://app.example/claw/approvals/{original.calls[0].approval_id}"


def test_verify_gives_the_notice_that_was_sent(sent):
    webhook, original, request = sent
    headers = {name.title(): value for name, value in request.headers.items()}
    headers["Webhook-Signature"] = f"v1,b2xkZXI= {headers['Webhook-Signature']}"

    assert webhook.verify(request.headers, request.body) == original
    assert webhook.verify(headers, request.body.decode()) == original


def test_verify_refuses_what_was_changed_or_is_old(sent, receiver, monkeypatch):
    webhook, _, request = sent

    with pytest.raises(ClawError, match="signature is wrong"):
        webhook.verify(request.headers, request.body.replace(b"pending", b"approved"))
    with pytest.raises(ClawError, match="signature is wrong"):
        Webhook(receiver.url, "A" * 32).verify(request.headers, request.body)
    with pytest.raises(ClawError, match="raw body"):
        webhook.verify(request.headers, request.json)
    later = time.time() + 302
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(ClawError, match="five minutes"):
        webhook.verify(request.headers, request.body)


@settings(max_examples=60)
@given(st.sampled_from(["webhook-id", "webhook-timestamp", "webhook-signature"]), st.text())
def test_any_other_header_is_refused_with_claw_s_error(sent, name, value):
    webhook, _, request = sent

    with pytest.raises(ClawError):
        webhook.verify({**request.headers, name: value}, request.body)


@pytest.mark.parametrize("typed", [f" {SECRET}\r\n", SECRET.removeprefix("whsec_"), SECRET.rstrip("=")])
def test_a_secret_works_as_people_paste_it(sent, receiver, typed):
    _, original, request = sent

    assert Webhook(f" {receiver.url}\n", typed).verify(request.headers, request.body) == original


@pytest.mark.parametrize(
    "secret", ["", None, "hunter22", "not base64, but long enough to pass for one", "é" * 40]
)
def test_a_weak_or_malformed_secret_is_refused_and_not_shown(receiver, secret):
    with pytest.raises(ClawError, match="openssl rand") as refusal:
        Webhook(receiver.url, secret)

    assert not secret or secret not in str(refusal.value)
