import pickle

import pytest

from claw_core import ClawError, Composio, Event, NotFound, Toolbox, acting_as, sans_io
from claw_core.redaction import redact
from claw_core.testing import Fault, cassette
from support.events import ANN, BOB, NEW_MAIL, SECRET, fail, mail, receiving_toolbox

NEW_ISSUE = "GITHUB_ISSUE_ADDED_EVENT"
URL = "http://127.0.0.1:1/events"


@pytest.fixture
def toolbox(sandbox, permissive):
    sandbox.grant(ANN)
    sandbox.grant(BOB)
    return Toolbox(sandbox.composio(), allow=["Gmail.*", "Github.*"], supervisor=permissive)


def test_from_a_subscription_to_its_event_and_its_end(toolbox, sandbox):
    (trigger,) = toolbox.triggers.types(" Gmail ")
    subscription = toolbox.triggers.subscribe(f" {trigger.name.lower()} ", user_id=ANN)
    assert (trigger.name, trigger.is_polled) == (NEW_MAIL, True)
    assert toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN) == subscription
    assert toolbox.triggers.subscriptions(user_id=ANN) == [subscription]

    sandbox.mailbox(ANN).deliver(sender="eve@example.org", subject="Hi", body="Hello")
    event = toolbox.triggers.receive(sandbox.deliveries[0].headers, sandbox.deliveries[0].body)

    assert isinstance(event, Event)
    assert (event.user_id, event.name, event.subscription_id) == (ANN, NEW_MAIL, subscription.id)
    assert event.data.keys() == trigger.payload["properties"].keys()
    assert "Hello" not in repr(event)
    toolbox.triggers.unsubscribe(subscription.id, user_id=ANN)
    sandbox.mailbox(ANN).deliver(sender="eve@example.org", subject="Hi", body="Again")
    assert len(sandbox.deliveries) == 1


async def test_the_async_twins(toolbox, sandbox):
    triggers = toolbox.triggers
    assert await triggers.aregister_webhook(URL) == sandbox.webhook_secret
    with acting_as(ANN):
        (trigger,) = await triggers.atypes("github")
        subscription = await triggers.asubscribe(trigger.name, {"owner": "example", "repo": "website"})
        assert await triggers.asubscriptions() == [subscription]
        sandbox.issues(ANN).deliver(title="Elsewhere", repository="example/other")
        sandbox.issues(ANN).deliver(title="Broken")
        await triggers.aunsubscribe(subscription.id)
    (delivery,) = sandbox.deliveries

    fail(event := await triggers.areceive(delivery.headers, delivery.body))
    await triggers.aretry(event.id)
    fail(again := await triggers.anext_due())
    await triggers.adiscard(event.id)

    assert again.data["title"] == "Broken"
    assert await triggers.aunfinished() == []


def test_one_user_neither_sees_nor_removes_anothers(toolbox, sandbox):
    anns = toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN)
    bobs_own = Toolbox(sandbox.composio(), user_id=BOB)

    assert toolbox.triggers.subscriptions(user_id=BOB) == []
    with pytest.raises(NotFound):
        toolbox.triggers.unsubscribe(anns.id, user_id=BOB)
    with pytest.raises(ClawError, match="comma"):
        toolbox.triggers.unsubscribe(anns.id, user_id=f"{BOB},{ANN}")
    with pytest.raises(ClawError, match="more than one user_id"):
        bobs_own.triggers.subscriptions(user_id=ANN)
    with pytest.raises(ClawError, match="No user_id"):
        toolbox.triggers.subscriptions()
    assert toolbox.triggers.subscriptions(user_id=ANN) == [anns]


def test_a_vendor_that_ignores_the_filter_shows_nobody_elses(toolbox, sandbox):
    anns = {"id": "ti_1", "user_id": ANN, "triggerName": NEW_MAIL, "connectedAccountId": "ca_1"}
    sandbox.inject(Fault.reply(200, {"items": [anns]}), "/trigger_instances", times=2)

    assert toolbox.triggers.subscriptions(user_id=BOB) == []
    assert [one.id for one in toolbox.triggers.subscriptions(user_id=ANN)] == ["ti_1"]


def test_the_filter_applies_to_each_method(toolbox, sandbox, permissive):
    subscription = toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN)
    narrow = Toolbox(sandbox.composio(), allow=["Github.*"], user_id=ANN, supervisor=permissive).triggers

    with pytest.raises(ClawError, match="allows none"):
        narrow.types("gmail")
    with pytest.raises(ClawError, match="not one of the allowed triggers"):
        narrow.subscribe(NEW_MAIL)
    with pytest.raises(NotFound):
        narrow.unsubscribe(subscription.id)
    assert narrow.subscriptions() == []


def test_the_account_that_the_user_chose_is_watched(toolbox, sandbox):
    (first,) = (one for one in toolbox.auth.connections(user_id=ANN) if one.name == "gmail")
    sandbox.consent(toolbox.auth.login_toolkit("gmail", user_id=ANN, another=True).link)
    (second,) = (
        one for one in toolbox.auth.connections(user_id=ANN) if one.name == "gmail" and one.id != first.id
    )
    toolbox.auth.use(second.id, user_id=ANN)

    assert toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN).connection_id == second.id


def test_subscribing_again_restores_a_disabled_subscription(toolbox, sandbox):
    subscription = toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN)
    path = f"/trigger_instances/manage/{subscription.id}"
    sans_io.run(toolbox.providers[0].api.fetch("PATCH", path, body={"status": "disable"}))
    assert not toolbox.triggers.subscriptions(user_id=ANN)[0].is_active

    toolbox.triggers.subscribe(NEW_MAIL, user_id=ANN)

    assert toolbox.triggers.subscriptions(user_id=ANN) == [subscription]


@pytest.mark.parametrize(
    ("arguments", "user", "message"),
    [
        (["GMAIL_NEW_MAIL"], ANN, "has no trigger 'GMAIL_NEW_MAIL'"),
        ([".."], ANN, "has no trigger"),
        ([NEW_MAIL], "carol", "no active gmail account"),
        ([NEW_MAIL, ANN], ANN, "must be a mapping"),
        ([NEW_MAIL, {"labels": {"a"}}], ANN, "only JSON values"),
        ([NEW_ISSUE, {"owner": "example"}], ANN, "repo is required"),
    ],
)
def test_a_subscription_that_cannot_be_made_says_why(toolbox, arguments, user, message):
    with pytest.raises(ClawError, match=message):
        toolbox.triggers.subscribe(*arguments, user_id=user)


def test_other_providers_have_no_triggers(sandbox):
    triggers = Toolbox(sandbox.arcade(), user_id=ANN).triggers

    for use in (lambda: triggers.types("gmail"), triggers.subscriptions, lambda: triggers.receive(*mail())):
        with pytest.raises(ClawError, match="Arcade and MCP servers have none"):
            use()


def test_the_webhook_moves_only_on_request(toolbox, sandbox):
    assert toolbox.triggers.register_webhook(URL) == toolbox.triggers.register_webhook(f" {URL}\n")
    with pytest.raises(ClawError, match="replace=True"):
        toolbox.triggers.register_webhook(f"{URL}2")
    with pytest.raises(ClawError, match="https://"):
        toolbox.triggers.register_webhook("example.com/events", replace=True)

    assert toolbox.triggers.register_webhook(f"{URL}2", replace=True) == sandbox.webhook_secret
    assert sandbox.requests[-1].body["webhook_url"] == f"{URL}2"
    assert len(sandbox.requests[-1].body["enabled_events"]) == 3


def test_the_secret_comes_from_the_environment_or_the_credentials_file(home, write, monkeypatch):
    with pytest.raises(ClawError, match="no webhook secret"):
        receiving_toolbox(secret=None).triggers.receive(*mail(secret=""))

    monkeypatch.setenv("COMPOSIO_WEBHOOK_SECRET", f" {SECRET}\r\n")
    assert receiving_toolbox(secret=None).triggers.receive(*mail()).id == "msg_1"

    write(
        home / "credentials.json", '\ufeff{"apiKey": "ak_saved",\r\n "webhookSecret": " the-saved-one-0123 "}'
    )
    assert receiving_toolbox(secret=None).triggers.receive(*mail(secret="the-saved-one-0123")).id == "msg_1"


def test_a_cassette_holds_no_webhook_secret(sandbox, permissive, tmp_path):
    with cassette(tmp_path / "webhook.yaml", record="all"):
        secret = Toolbox(
            sandbox.composio(webhook_secret=None), supervisor=permissive
        ).triggers.register_webhook(URL)

    recorded = (tmp_path / "webhook.yaml").read_text(encoding="utf-8")
    assert "webhook_subscriptions" in recorded
    assert secret not in recorded


def test_the_secret_is_kept_as_the_key_is():
    provider = Composio("ak_test_key", "http://127.0.0.1:1", webhook_secret="plainwordsnobodyguesses")

    assert "plainwords" not in f"{provider!r} {vars(provider)} {vars(provider.triggers)}"
    assert "plainwords" not in redact("It is plainwordsnobodyguesses.")
    with pytest.raises((AttributeError, TypeError, pickle.PicklingError)):
        pickle.dumps(provider.triggers)
