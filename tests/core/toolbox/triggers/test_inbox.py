import json

import httpx
import pytest

from claw_core import ClawError, NotFound, SlackWebhook, Supervisor, Toolbox, Webhook, flush_notices
from support.events import ANN, BOB, NEW_MAIL, fail, mail, receiving_toolbox, signed
from support.receiver import SECRET, Receiver


def test_a_forged_request_does_not_use_up_the_id():
    triggers = receiving_toolbox().triggers

    with pytest.raises(ClawError, match="signature is wrong"):
        triggers.receive(*mail(secret="guessed"))

    assert triggers.receive(*mail()).id == "msg_1"
    assert triggers.receive(*mail()) is None


@pytest.mark.parametrize("version", ["V1", "V2", "V3"])
def test_each_payload_version_gives_the_same_event(version, sandbox, permissive):
    triggers = Toolbox(sandbox.composio(), supervisor=permissive).triggers
    webhook = {"webhook_url": "http://127.0.0.1:1/", "enabled_events": ["composio.trigger.message"]}
    url, key = f"{sandbox.url}/api/v3.1/webhook_subscriptions", {"x-api-key": sandbox.api_key}
    httpx.post(url, json={**webhook, "version": version}, headers=key, trust_env=False, verify=False)
    for user in (ANN, BOB):
        sandbox.grant(user)
        subscription = triggers.subscribe(NEW_MAIL, user_id=user)
    sandbox.mailbox(BOB).deliver(sender="eve@example.org", subject="Hi", body="Hello")
    (delivery,) = sandbox.deliveries

    event = triggers.receive(delivery.headers, delivery.body)

    assert {"V1": "payload", "V2": "log_id", "V3": "metadata"}[version] in json.loads(delivery.body)
    assert (event.id, event.user_id, event.name) == (delivery.headers["webhook-id"], BOB, NEW_MAIL)
    assert event.subscription_id == subscription.id
    assert event.data.keys() == triggers.types("gmail")[0].payload["properties"].keys()


def test_a_v1_event_of_an_unknown_subscription_is_nobodys(sandbox, permissive, caplog):
    triggers = Toolbox(sandbox.composio(), user_id=ANN, supervisor=permissive).triggers
    body = {"trigger_name": NEW_MAIL, "trigger_id": "ti_gone", "connection_id": "ca_1", "payload": {}}

    assert triggers.receive(*signed(body, secret=sandbox.webhook_secret)) is None
    assert "names no user" in caplog.text


def test_an_event_that_the_filter_refuses_is_neither_kept_nor_passed_on_later(tmp_path, caplog):
    wide, narrow = (
        receiving_toolbox(tmp_path / "store"),
        receiving_toolbox(tmp_path / "store", deny=[NEW_MAIL]),
    )

    assert narrow.triggers.receive(*mail()) is None
    assert "does not allow" in caplog.text
    assert wide.triggers.unfinished() == []

    fail(wide.triggers.receive(*mail()))
    wide.triggers.retry("msg_1")
    assert narrow.triggers.next_due() is None
    assert wide.triggers.next_due().id == "msg_1"


def test_a_toolbox_of_one_user_leaves_anothers_event_for_a_toolbox_of_theirs(tmp_path):
    anns, bobs = (receiving_toolbox(tmp_path / "store", user_id=user).triggers for user in (ANN, BOB))

    assert anns.receive(*mail(user=BOB)) is None
    assert anns.next_due() is None
    assert anns.unfinished() == []
    for change in (anns.retry, anns.discard):
        with pytest.raises(NotFound):
            change("msg_1")
    assert bobs.next_due().user_id == BOB


def test_a_running_event_is_neither_retried_nor_discarded():
    triggers = receiving_toolbox().triggers

    with triggers.receive(*mail()):
        for change in (triggers.retry, triggers.discard):
            with pytest.raises(ClawError, match="being handled"):
                change("msg_1")


def test_an_expired_account_becomes_notices_once_and_without_its_state(sandbox, tmp_path, caplog):
    notices = []
    with Receiver() as receiver, Receiver() as slack:
        webhook = Webhook(receiver.url, SECRET)
        targets = [notices.append, webhook, SlackWebhook(f"{slack.url}/hook")]
        supervisor = Supervisor(
            store=tmp_path / "store", notify=targets, console_url="https://example.com/claw"
        )
        triggers = Toolbox(sandbox.composio(), allow=["Gmail.*"], supervisor=supervisor).triggers
        sandbox.grant(ANN)
        subscription = triggers.subscribe(NEW_MAIL, user_id=ANN)
        sandbox.expire(ANN)

        assert {triggers.receive(one.headers, one.body) for one in sandbox.deliveries * 2} == {None}
        assert flush_notices()

    assert sorted((one.type, one.user_id, one.name, one.subject_id) for one in notices) == [
        ("account.expired", ANN, "gmail", subscription.connection_id),
        ("trigger.disabled", ANN, NEW_MAIL, subscription.id),
    ]
    assert {notice.url for notice in notices} == {"https://example.com/claw/connections"}
    assert {webhook.verify(request.headers, request.body) for request in receiver.requests} == set(notices)
    assert {request.json["text"] for request in slack.requests} == {notice.headline for notice in notices}
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store*"))
    sent = [request.body for request in (*receiver.requests, *slack.requests)]
    assert any(b"refresh_" in delivery.body for delivery in sandbox.deliveries)
    assert "refresh_" not in f"{notices} {sent} {stored} {caplog.text}"


def test_an_expired_account_that_names_no_user_is_traced_by_its_subscription(sandbox):
    notices = []
    supervisor = Supervisor(store="memory", notify=notices.append)
    triggers = Toolbox(sandbox.composio(), supervisor=supervisor).triggers
    sandbox.grant(ANN)
    account = {"id": triggers.subscribe(NEW_MAIL, user_id=ANN).connection_id, "toolkit": {"slug": "gmail"}}
    body = {"type": "composio.connected_account.expired", "data": account}

    triggers.receive(*signed(body, secret=sandbox.webhook_secret))
    flush_notices()
    receiving_toolbox(notify=notices.append).triggers.receive(*signed(body))  # Its vendor is down.
    flush_notices()

    assert [notice.user_id for notice in notices] == [ANN, None]
