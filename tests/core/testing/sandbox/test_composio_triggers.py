import base64
import json

import composio_client
import pytest
import standardwebhooks

from support.events import ANN, BOB, NEW_MAIL
from support.receiver import Receiver

MESSAGE = "composio.trigger.message"


@pytest.fixture
def instance(sandbox, composio):
    sandbox.grant(ANN, "gmail")
    return composio.trigger_instances.upsert(NEW_MAIL, user_id=ANN).trigger_id


def deliver(sandbox, user=ANN):
    return sandbox.mailbox(user).deliver(sender="eve@example.org", subject="Grüße", body="Hello")


def test_the_official_client_reads_the_types(composio):
    assert [item.slug for item in composio.triggers_types.list(toolkit_slugs=["gmail"]).items] == [NEW_MAIL]
    assert composio.triggers_types.retrieve("GITHUB_ISSUE_ADDED_EVENT").config["required"] == [
        "owner",
        "repo",
    ]
    with pytest.raises(composio_client.NotFoundError):
        composio.triggers_types.retrieve("GMAIL_NOTHING")


def test_the_official_client_manages_an_instance(sandbox, composio, instance):
    instances = composio.trigger_instances
    (listed,) = instances.list_active(user_ids=[ANN]).items
    assert (listed.id, listed.trigger_name, listed.user_id) == (instance, NEW_MAIL, ANN)
    assert instances.list_active(user_ids=[BOB]).items == []
    with pytest.raises(composio_client.NotFoundError):
        instances.upsert(NEW_MAIL, user_id=BOB, connected_account_id=listed.connected_account_id)

    assert instances.manage.update(instance, status="disable").status == "success"
    deliver(sandbox)
    assert sandbox.deliveries == instances.list_active().items == []
    assert instances.list_active(query_show_disabled_1=True).items[0].disabled_at

    assert instances.manage.delete(instance).trigger_id == instance
    assert instances.list_active(query_show_disabled_1=True).items == []


def test_the_official_client_manages_the_one_webhook(sandbox, composio):
    webhooks, url = composio.webhook_subscriptions, "http://127.0.0.1:1/events"
    made = webhooks.create(webhook_url=url, enabled_events=[MESSAGE])
    assert made.secret == sandbox.webhook_secret
    with pytest.raises(composio_client.ConflictError):
        webhooks.create(webhook_url=url, enabled_events=[MESSAGE])

    webhooks.update(made.id, version="V2")
    assert webhooks.rotate_secret(made.id).secret == sandbox.webhook_secret != made.secret
    assert webhooks.retrieve(made.id).webhook_url == webhooks.list().items[0].webhook_url == url
    assert webhooks.delete(made.id).success
    assert webhooks.list().items == []


@pytest.mark.parametrize(
    "url",
    ["https://example.invalid/", "http://localhost.example.invalid/", "http://127.0.0.1@example.invalid/"],
)
def test_a_webhook_off_this_machine_is_refused(composio, url):
    with pytest.raises(composio_client.BadRequestError, match="posts only to"):
        composio.webhook_subscriptions.create(webhook_url=url, enabled_events=[MESSAGE])


def test_a_mail_is_posted_once_and_signed_with_the_whole_secret(sandbox, composio, instance):
    with Receiver() as receiver, Receiver() as elsewhere:
        composio.webhook_subscriptions.create(webhook_url=f"{receiver.url}/in?a=1", enabled_events=[MESSAGE])
        receiver.replies = [(307, {"location": elsewhere.url})]
        deliver(sandbox, BOB)
        mails = [deliver(sandbox), deliver(sandbox)]
        sandbox.expire(ANN)  # The webhook has not asked for that kind of event.

        assert [delivery.wait() for delivery in sandbox.deliveries] == [307, 200]

    judge = standardwebhooks.Webhook(base64.b64encode(sandbox.webhook_secret.encode()).decode())
    events = [judge.verify(request.body, request.headers) for request in receiver.requests]
    assert [event["data"]["message_id"] for event in events] == [mail.id for mail in mails]
    assert (receiver.requests[0].path, events[0]["metadata"]["trigger_id"]) == ("/in?a=1", instance)
    assert elsewhere.requests == []


def test_a_mail_that_the_user_sends_to_their_own_address_fires_too(sandbox, composio, instance):
    mailbox = sandbox.mailbox(ANN)
    for arguments in ({"recipient_email": BOB}, {"recipient_email": BOB, "cc": [f"Ann <{ANN.upper()}>"]}):
        composio.tools.execute("GMAIL_SEND_EMAIL", user_id=ANN, arguments={**arguments, "body": "Hi"})

    (delivery,) = sandbox.deliveries
    data = json.loads(delivery.body)["data"]
    assert (data["sender"], data["message_id"]) == (ANN, mailbox.sent[1].id)
    assert mailbox.thread(data["thread_id"]) == [mailbox.inbox[-1]]
    trashed = mailbox.move_to_trash(data["message_id"])
    assert trashed not in mailbox.inbox + mailbox.sent


def test_another_process_makes_a_mail_arrive(sandbox, http, instance):
    mail = {"user_id": ANN, "sender": "eve@example.org", "subject": "Hi"}

    assert http.post("/sandbox/mail", json=mail, headers={"x-api-key": "wrong"}).status_code == 401
    assert "sender is required" in http.post("/sandbox/mail", json={"user_id": ANN}).text
    assert http.post("/sandbox/mail", json=mail).json() == {"id": sandbox.mailbox(ANN).inbox[-1].id}
    assert [delivery.wait() for delivery in sandbox.deliveries] == [None]
