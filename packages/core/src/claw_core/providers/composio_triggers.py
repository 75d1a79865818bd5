"""Composio's routes for triggers, their instances and the project's webhook, and the webhook's secret."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from claw_core.config.credentials import checked_key
from claw_core.errors import ClawError
from claw_core.providers.api import Api
from claw_core.providers.composio_events import (
    ACCOUNT_EXPIRED,
    MESSAGE,
    TRIGGER_DISABLED,
    TriggerMessage,
    TriggerStop,
    read_event,
)
from claw_core.providers.http import is_private_channel
from claw_core.providers.problem import VendorError
from claw_core.providers.signatures import verified
from claw_core.redaction import keep_secret
from claw_core.sans_io import Operation
from claw_core.serialization import digest

T = TypeVar("T")

_WANTED_EVENTS = (MESSAGE, ACCOUNT_EXPIRED, TRIGGER_DISABLED)
_INSTANCES = "/trigger_instances/active"
_WEBHOOKS = "/webhook_subscriptions"


@dataclass(frozen=True, slots=True)
class Trigger:
    """A kind of event that a user can be subscribed to.

    Attributes:
        name: Its name, such as "GMAIL_NEW_GMAIL_MESSAGE".
        toolkit: The toolkit that it belongs to.
        description: When it fires.
        config: The JSON Schema of a subscription's settings.
        payload: The JSON Schema of an event's data.
        is_polled: Whether the vendor looks for news every few minutes, and so reports it late.
        instructions: What the vendor says must be set up for it.
    """

    name: str
    toolkit: str
    description: str
    config: dict[str, Any] = field(repr=False)
    payload: dict[str, Any] = field(repr=False)
    is_polled: bool
    instructions: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Subscription:
    """One trigger that watches one of a user's accounts.

    Attributes:
        id: The id that `unsubscribe` takes.
        trigger: The trigger's name.
        user_id: The user whose account it watches.
        connection_id: The id of that account.
        config: Its settings.
        is_active: False if it has been disabled, as when its account expired. Subscribe again to restore it.
    """

    id: str
    trigger: str
    user_id: str
    connection_id: str
    config: dict[str, Any]
    is_active: bool


class ComposioTriggers:
    """The routes take an id and no user, so whoever calls them checks whose id it is."""

    def __init__(self, api: Api, list_items: Callable[..., Operation[list[Any]]], secret: str | None) -> None:
        if not isinstance(secret, str | None):
            raise ClawError(f"webhook_secret must be text, not {type(secret).__name__}.")
        self._api = api
        self._list_items = list_items
        # The key is the whole secret. Unlike in Standard Webhooks, nothing is stripped or decoded.
        key = checked_key(secret or "", "Composio's webhook secret").encode()
        self._key: Callable[[], bytes] = lambda: key  # The closure keeps it out of vars() and pickles.
        #: Digests that name this project. The API key or the secret may be replaced, and the other still fits.
        self.project_marks = [api.identity, *([digest(api.origin, key.decode())] if key else [])]

    def require_secret(self) -> None:
        if not self._key():
            raise ClawError(
                "Composio has no webhook secret, so no event can be verified. Run `claw triggers webhook URL`, "
                "set COMPOSIO_WEBHOOK_SECRET, or pass Composio(webhook_secret=...)."
            )

    def read(self, headers: Mapping[str, str], body: bytes | str) -> TriggerMessage | TriggerStop | None:
        self.require_secret()
        return read_event(*verified(self._key(), headers, body, "event"))

    def of_toolkit(self, toolkit: str) -> Operation[list[Trigger]]:
        items = yield from self._list_items(
            "/triggers_types", toolkit_slugs=toolkit, toolkit_versions="latest", limit=100
        )
        return [self._parsed(_trigger, item) for item in items]

    def named(self, name: str) -> Operation[Trigger | None]:
        path = f"/triggers_types/{quote(name, safe='')}"
        try:
            item = yield from self._api.fetch("GET", path, query={"toolkit_versions": "latest"})
        except VendorError as error:
            if error.problem.status == 404:
                return None
            raise
        return self._parsed(_trigger, item)

    def subscribe(
        self, trigger: Trigger, user_id: str, account: str | None, config: dict[str, Any]
    ) -> Operation[Subscription]:
        body = {"user_id": user_id, "trigger_config": config, "toolkit_versions": "latest"}
        if account:
            body["connected_account_id"] = account
        path = f"/trigger_instances/{quote(trigger.name, safe='')}/upsert"
        reply = yield from self._api.fetch("POST", path, body=body)
        made = [one for one in (yield from self.subscriptions(user_id)) if one.id == reply.get("trigger_id")]
        if not made:
            raise VendorError(self._api.unreadable())
        if not made[0].is_active:
            yield from self._api.fetch("PATCH", _manage_path(made[0].id), body={"status": "enable"})
        return replace(made[0], is_active=True)

    def subscriptions(self, user_id: str) -> Operation[list[Subscription]]:
        if "," in user_id:  # The filter is a comma list, and would name other users.
            raise ClawError("Composio cannot list the triggers of a user id that holds a comma.")
        items = yield from self._list_items(_INSTANCES, user_ids=user_id, show_disabled="true", limit=100)
        listed = (self._parsed(_subscription, item) for item in items)
        return [subscription for subscription in listed if subscription.user_id == user_id]

    def owner(self, subject_id: str, *, is_account: bool) -> Operation[str | None]:
        """Find the user of a subscription or of a watched account, for an event that names none."""
        query = {"connected_account_ids" if is_account else "trigger_ids": subject_id}
        for item in (yield from self._list_items(_INSTANCES, show_disabled="true", limit=100, **query)):
            subscription = self._parsed(_subscription, item)
            if subject_id in (subscription.id, subscription.connection_id, item.get("uuid")):
                return subscription.user_id
        return None

    def unsubscribe(self, subscription_id: str) -> Operation[None]:
        yield from self._api.fetch("DELETE", _manage_path(subscription_id))

    def register_webhook(self, url: str, *, may_replace: bool) -> Operation[str]:
        """A project has one webhook, so an existing one is changed, and keeps its secret."""
        body: dict[str, Any] = {
            "webhook_url": _checked_url(url),
            "version": "V3",
            "enabled_events": list(_WANTED_EVENTS),
        }
        existing = [self._parsed(dict, item) for item in (yield from self._list_items(_WEBHOOKS))]
        same = [webhook for webhook in existing if webhook.get("webhook_url") == body["webhook_url"]]
        if existing and not (same or may_replace):
            raise ClawError(
                "This Composio project already sends its events to another address, which would get no more. "
                "To move them, pass replace=True, or --replace to the command."
            )
        if existing:
            old = (same or existing)[0]
            body["enabled_events"] = sorted({*_WANTED_EVENTS, *(old.get("enabled_events") or ())})
            path = f"{_WEBHOOKS}/{quote(str(old.get('id')), safe='')}"
            reply = yield from self._api.fetch("PATCH", path, body=body)
        else:
            reply = yield from self._api.fetch("POST", _WEBHOOKS, body=body)
        secret = reply.get("secret")
        if not (isinstance(secret, str) and secret):
            raise ClawError(
                "The webhook is registered, but Composio gave no secret. Copy it from its dashboard."
            )
        keep_secret(secret)
        return secret

    def _parsed(self, parse: Callable[[Any], T], item: object) -> T:
        try:
            return parse(item)
        except (KeyError, TypeError, AttributeError, ValueError):
            raise VendorError(self._api.unreadable()) from None


def _trigger(item: dict[str, Any]) -> Trigger:
    return Trigger(
        name=item["slug"].strip(),
        toolkit=item["toolkit"]["slug"].strip(),
        description=(item.get("description") or "").strip(),
        config=item.get("config") or {},
        payload=item.get("payload") or {},
        is_polled=item.get("type") == "poll",
        instructions=(item.get("instructions") or "").strip(),
    )


def _subscription(item: dict[str, Any]) -> Subscription:
    # Composio's own client still reads the deprecated spellings, and its API describes the newer ones.
    return Subscription(
        id=item["id"],
        trigger=(item.get("trigger_name") or item["triggerName"]).upper(),
        user_id=item["user_id"],
        connection_id=item.get("connected_account_id") or item["connectedAccountId"],
        config=item.get("trigger_config") or item.get("triggerConfig") or {},
        is_active=not (item.get("disabled_at") or item.get("disabledAt")),
    )


def _manage_path(subscription_id: str) -> str:
    return f"/trigger_instances/manage/{quote(subscription_id, safe='')}"


def _checked_url(url: str) -> str:
    text = str(url).strip()
    try:
        if is_private_channel(httpx.URL(text)):
            return text
    except httpx.InvalidURL:
        pass
    raise ClawError(
        "The webhook's URL must be a whole https:// address, such as https://example.com/claw/events. "
        "Plain http:// is taken only for this machine, for the sandbox."
    )
