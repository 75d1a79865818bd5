import logging

import pytest

from claw_core import ClawError, SlackWebhook, Webhook
from claw_core.supervision.notices import endpoint
from support.receiver import SECRET, Receiver


@pytest.mark.parametrize("failure", [(500, {}), (429, {"retry-after": "soon"}), "hang"])
def test_a_passing_failure_is_tried_again_under_the_same_id(receiver, notice, monkeypatch, failure):
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 1 if failure == "hang" else 30)
    receiver.replies = [failure]
    webhook, sent = Webhook(receiver.url, SECRET), notice()

    webhook(sent)

    assert [webhook.verify(request.headers, request.body) for request in receiver.requests] == [sent, sent]


def test_retry_after_is_obeyed_up_to_a_minute(receiver, notice, monkeypatch):
    waits = []
    monkeypatch.setattr(endpoint.background, "sleep", lambda seconds, **_: waits.append(seconds))
    receiver.replies = [(429, {"retry-after": "7"}), (503, {"retry-after": "86400"})]

    SlackWebhook(receiver.url)(notice())

    assert waits == [7, 60]


@pytest.mark.parametrize(("status", "tries"), [(503, 5), (404, 1)])
def test_a_failure_is_logged_without_the_url(receiver, notice, caplog, status, tries):
    caplog.set_level(logging.DEBUG)
    receiver.replies = [(status, {})] * 9
    slack = SlackWebhook(f"{receiver.url}/services/only-this-is-secret")

    slack(notice())

    assert len(receiver.requests) == tries
    assert f"not delivered to 127.0.0.1: it answered {status}" in caplog.text
    assert "only-this-is-secret" not in caplog.text + repr(slack)


def test_a_redirect_is_not_followed(receiver, notice, caplog):
    with Receiver() as elsewhere:
        receiver.replies = [(307, {"location": elsewhere.url})]
        Webhook(receiver.url, SECRET)(notice())

    assert (len(receiver.requests), elsewhere.requests) == (1, [])
    assert "follows no redirect" in caplog.text


@pytest.mark.parametrize(
    "url", ["", None, "app.example/hook", "http://app.example/hook", "https://", "https://a:b"]
)
def test_a_url_that_is_not_whole_or_not_private_is_refused(url):
    with pytest.raises(ClawError, match="whole https:// address"):
        SlackWebhook(url)
