import pytest

from claw_core import Toolbox
from claw_core.config import credentials
from support.events import ANN, BOB, NEW_MAIL, fail, mail

URL = "http://127.0.0.1:1/events"


@pytest.fixture
def composio(sandbox, monkeypatch):
    monkeypatch.setenv("COMPOSIO_API_KEY", sandbox.api_key)
    monkeypatch.setenv("COMPOSIO_BASE_URL", sandbox.url)
    monkeypatch.setenv("CLAW_USER_ID", ANN)
    sandbox.grant(ANN)
    return sandbox


def test_subscribing_listing_and_unsubscribing(claw, composio):
    assert "owner, repo" in claw("triggers", "types", "github").out
    assert "no trigger for slack" in claw("triggers", "types", "slack").out
    (trigger,) = claw("triggers", "types", "github", "--json").json

    made = claw("triggers", "subscribe", trigger["name"], "-i", '{"owner": "a", "repo": "b"}', "--json").json

    assert (made["user_id"], made["config"]) == (ANN, {"owner": "a", "repo": "b"})
    assert made["id"] in claw("triggers", "list").out
    assert claw("triggers", "list", "--user", BOB, "--json").json == []
    assert claw("triggers", "unsubscribe", made["id"], "--user", BOB).code == 1
    assert claw("triggers", "unsubscribe", made["id"]).code == 0
    assert "no subscription" in claw("triggers", "list").out


def test_the_configured_filter_applies_and_a_user_is_needed(claw, composio, write, monkeypatch):
    write("claw.toml", f'deny = ["{NEW_MAIL}"]')
    assert "not one of the allowed triggers" in claw("triggers", "subscribe", NEW_MAIL).err

    monkeypatch.delenv("CLAW_USER_ID")
    assert "Pass --user" in claw("triggers", "list").err


def test_arcade_has_no_triggers(claw, configured):
    for arguments in (["types", "gmail"], ["list"], ["events"]):
        assert "Only Composio has triggers" in claw("triggers", *arguments).err


def test_the_webhooks_secret_is_saved_and_never_shown(claw, composio):
    printed = [claw("triggers", "webhook", URL), claw("config"), claw("triggers", "webhook", f"{URL}2")]

    assert [one.code for one in printed] == [0, 0, 1]
    assert "--replace" in printed[2].err
    assert composio.webhook_secret not in str(printed)
    assert Toolbox().triggers.receive(*mail(secret=composio.webhook_secret)).id == "msg_1"


def test_a_secret_that_is_in_force_already_is_not_saved(claw, composio, monkeypatch):
    monkeypatch.setenv("COMPOSIO_WEBHOOK_SECRET", composio.webhook_secret)

    assert claw("triggers", "webhook", URL).code == 0
    assert credentials.read_saved() == {}


def test_the_secret_is_saved_beside_the_key_that_a_profile_inherits(claw, composio, monkeypatch):
    monkeypatch.delenv("COMPOSIO_API_KEY")
    credentials.store("default", {"composio": {"api_key": composio.api_key}})
    claw("profile", "create", "work")

    assert claw("--profile", "work", "triggers", "webhook", URL).code == 0
    assert Toolbox().triggers.receive(*mail(secret=composio.webhook_secret)).id == "msg_1"


def test_every_users_events_are_listed_retried_and_discarded(claw, composio):
    triggers = Toolbox(composio.composio()).triggers
    for event_id, user in (("msg_1", ANN), ("msg_2", BOB)):
        fail(triggers.receive(*mail(event_id, user, "a private word", secret=composio.webhook_secret)))

    listed = claw("triggers", "events").out
    assert all(word in listed for word in (ANN, BOB, "waiting", "ZeroDivisionError"))
    assert "private" not in listed
    assert [event["id"] for event in claw("triggers", "events", "--user", BOB, "--json").json] == ["msg_2"]
    assert claw("triggers", "discard", "msg_1").code == claw("triggers", "retry", "msg_2").code == 0
    assert "no unfinished event" in claw("triggers", "retry", "msg_1").err
    assert triggers.next_due().id == "msg_2"
