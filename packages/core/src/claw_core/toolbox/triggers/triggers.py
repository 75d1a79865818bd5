"""`toolbox.triggers`: subscribing users to triggers, and receiving their events."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from claw_core import sans_io
from claw_core.auth.consent import Consents
from claw_core.catalog.filter import Filter
from claw_core.catalog.trigger_filter import admits_trigger
from claw_core.errors import ClawError, NotFound
from claw_core.providers.base import Provider
from claw_core.providers.composio import Composio
from claw_core.providers.composio_triggers import Subscription, Trigger
from claw_core.sans_io import Operation
from claw_core.supervision.supervisor import Supervisor
from claw_core.text import excerpt, squash
from claw_core.threads import in_thread
from claw_core.toolbox.triggers.inbox import EventInbox
from claw_core.toolbox.triggers.lease import TriggerEvent
from claw_core.toolbox.triggers.queue import UnfinishedEvent
from claw_core.toolbox.users import Users

_SEE_FILTER = "See `allow` and `deny`, in claw.toml or on the Toolbox."


class Triggers:
    """Subscribes users to Composio's triggers, and receives their events. You get it as `toolbox.triggers`.

    Each method has an async twin, whose name starts with "a".

    Args:
        providers: The toolbox's providers.
        rules: The toolbox's filter.
        users: Decides whose call it is.
        supervisor: A function that gives the supervisor, whose store keeps the events.
    """

    def __init__(
        self, providers: Sequence[Provider], rules: Filter, users: Users, supervisor: Callable[[], Supervisor]
    ) -> None:
        self._providers = providers
        self._rules = rules
        self._users = users
        self._supervisor = supervisor

    def types(self, toolkit: str) -> list[Trigger]:
        """List the triggers of a toolkit that the toolbox allows.

        Args:
            toolkit: The toolkit's name, such as "gmail".
        """
        return sans_io.run(self._types(toolkit))

    async def atypes(self, toolkit: str) -> list[Trigger]:
        """Do the same as `types`, without blocking the event loop.

        Args:
            toolkit: The toolkit's name, such as "gmail".
        """
        return await sans_io.arun(self._types(toolkit))

    def subscribe(
        self, trigger: str, config: Mapping[str, Any] | None = None, *, user_id: str | None = None
    ) -> Subscription:
        """Have a trigger watch a user's account. Doing so again changes nothing, but restores a disabled one.

        Args:
            trigger: The trigger's name, such as "GMAIL_NEW_GMAIL_MESSAGE".
            config: Its settings, as `Trigger.config` describes them.
            user_id: The user, unless the toolbox or `acting_as` names one.

        Raises:
            ClawError: The trigger is unknown or not allowed, or the user has not connected its toolkit.
        """
        return sans_io.run(self._subscribe(trigger, config, user_id))

    async def asubscribe(
        self, trigger: str, config: Mapping[str, Any] | None = None, *, user_id: str | None = None
    ) -> Subscription:
        """Do the same as `subscribe`, without blocking the event loop.

        Args:
            trigger: The trigger's name, such as "GMAIL_NEW_GMAIL_MESSAGE".
            config: Its settings, as `Trigger.config` describes them.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self._subscribe(trigger, config, user_id))

    def subscriptions(self, *, user_id: str | None = None) -> list[Subscription]:
        """List a user's subscriptions to the allowed triggers, the disabled ones too.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return sans_io.run(self._subscriptions(user_id))

    async def asubscriptions(self, *, user_id: str | None = None) -> list[Subscription]:
        """Do the same as `subscriptions`, without blocking the event loop.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self._subscriptions(user_id))

    def unsubscribe(self, subscription_id: str, *, user_id: str | None = None) -> None:
        """Remove one of a user's subscriptions. Events that have arrived already are still handled.

        Args:
            subscription_id: The subscription's id.
            user_id: The user, unless the toolbox or `acting_as` names one.

        Raises:
            NotFound: There is no such subscription, or it is another user's.
        """
        sans_io.run(self._unsubscribe(subscription_id, user_id))

    async def aunsubscribe(self, subscription_id: str, *, user_id: str | None = None) -> None:
        """Do the same as `unsubscribe`, without blocking the event loop.

        Args:
            subscription_id: The subscription's id.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        await sans_io.arun(self._unsubscribe(subscription_id, user_id))

    def register_webhook(self, url: str, *, replace: bool = False) -> str:
        """Tell Composio where to post the events of the whole project, and give the secret that signs them.

        Args:
            url: A public https address that leads to `receive`, or to the console's /events.
            replace: Whether to move the events from another address. A project has only one.
        """
        return sans_io.run(self._composio.triggers.register_webhook(url, may_replace=replace))

    async def aregister_webhook(self, url: str, *, replace: bool = False) -> str:
        """Do the same as `register_webhook`, without blocking the event loop.

        Args:
            url: A public https address that leads to `receive`, or to the console's /events.
            replace: Whether to move the events from another address. A project has only one.
        """
        return await sans_io.arun(self._composio.triggers.register_webhook(url, may_replace=replace))

    def receive(self, headers: Mapping[str, str], body: bytes | str) -> TriggerEvent | None:
        """Verify a request to the webhook, and store its event. Once this returns, answer it with a 2xx status.

        Args:
            headers: The request's headers.
            body: The request's body exactly as it came, not parsed.

        Returns:
            The event, to handle inside `with event:`. It is None if the event was passed on already, is not
            allowed, is not the toolbox's user's, or has become a notice.

        Raises:
            ClawError: The request is forged, stale, oversized or malformed, or the store has failed.
        """
        return sans_io.run(self._receive(headers, body))

    async def areceive(self, headers: Mapping[str, str], body: bytes | str) -> TriggerEvent | None:
        """Do the same as `receive`, without blocking the event loop.

        Args:
            headers: The request's headers.
            body: The request's body exactly as it came, not parsed.
        """
        return await sans_io.arun(self._receive(headers, body))

    def next_due(self) -> TriggerEvent | None:
        """Take an event whose handler failed or was killed, and whose turn has come. Give None if there is none."""
        return self._inbox().next_due()

    async def anext_due(self) -> TriggerEvent | None:
        """Do the same as `next_due`, without blocking the event loop."""
        return await in_thread(self.next_due)

    def unfinished(self, *, user_id: str | None = None) -> list[UnfinishedEvent]:
        """List the events that wait, are running or were given up, the oldest first.

        Args:
            user_id: The only user to look at. By default it is the toolbox's, or else every user.
        """
        return self._inbox(user_id).unfinished()

    async def aunfinished(self, *, user_id: str | None = None) -> list[UnfinishedEvent]:
        """Do the same as `unfinished`, without blocking the event loop.

        Args:
            user_id: The only user to look at. By default it is the toolbox's, or else every user.
        """
        return await in_thread(self.unfinished, user_id=user_id)

    def retry(self, event_id: str, *, user_id: str | None = None) -> None:
        """Make a dead or waiting event due now, with all its attempts again.

        Args:
            event_id: The event's id.
            user_id: The user who asks for it. Another user's event is then not found.

        Raises:
            NotFound: There is no such unfinished event.
        """
        self._inbox(user_id).retry(event_id)

    async def aretry(self, event_id: str, *, user_id: str | None = None) -> None:
        """Do the same as `retry`, without blocking the event loop.

        Args:
            event_id: The event's id.
            user_id: The user who asks for it. Another user's event is then not found.
        """
        await in_thread(self.retry, event_id, user_id=user_id)

    def discard(self, event_id: str, *, user_id: str | None = None) -> None:
        """Count a dead or waiting event as handled, and erase its payload.

        Args:
            event_id: The event's id.
            user_id: The user who asks for it. Another user's event is then not found.

        Raises:
            NotFound: There is no such unfinished event.
        """
        self._inbox(user_id).discard(event_id)

    async def adiscard(self, event_id: str, *, user_id: str | None = None) -> None:
        """Do the same as `discard`, without blocking the event loop.

        Args:
            event_id: The event's id.
            user_id: The user who asks for it. Another user's event is then not found.
        """
        await in_thread(self.discard, event_id, user_id=user_id)

    # The rest serves claw's own parts.

    @property
    def _composio(self) -> Composio:
        found = [provider for provider in self._providers if isinstance(provider, Composio)]
        if not found:
            raise ClawError(
                "Only Composio has triggers. Arcade and MCP servers have none, and this toolbox has no Composio "
                "provider. Pass Composio() to the Toolbox, or set COMPOSIO_API_KEY."
            )
        if len(found) > 1:
            raise ClawError("Triggers need a toolbox with one Composio provider. Make a Toolbox for each.")
        return found[0]

    def _admits(self, name: str) -> bool:
        return admits_trigger(self._rules, self._composio, name)

    def _inbox(self, user_id: str | None = None) -> EventInbox:
        provider = self._composio
        return EventInbox(provider, self._supervisor(), self._admits, self._users.named(provider, user_id))

    def _keep(self, headers: Mapping[str, str], body: bytes | str) -> Operation[str | None]:
        return (yield from self._inbox().keep(headers, body))

    def _receive(self, headers: Mapping[str, str], body: bytes | str) -> Operation[TriggerEvent | None]:
        return (yield from self._inbox().receive(headers, body))

    def _types(self, toolkit: str) -> Operation[list[Trigger]]:
        name = str(toolkit).strip()
        if not squash(name):
            raise ClawError('Name the toolkit whose triggers to list, such as "gmail".')
        slug = name.lower() if "_" in name else squash(name)
        listed = yield from self._composio.triggers.of_toolkit(slug)
        listed = [trigger for trigger in listed if squash(trigger.toolkit) == squash(slug)]
        allowed = [trigger for trigger in listed if self._admits(trigger.name)]
        if listed and not allowed:
            raise ClawError(f"The toolbox allows none of the triggers of {slug}. {_SEE_FILTER}")
        return allowed

    def _subscribe(
        self, name: str, config: Mapping[str, Any] | None, user_id: str | None
    ) -> Operation[Subscription]:
        provider = self._composio
        user_id = self._users.required(provider, user_id)
        settings = _checked_config(config)
        slug = str(name).strip().upper()
        trigger = (yield from provider.triggers.named(slug)) if squash(slug) else None
        if trigger is None:
            raise ClawError(
                f"Composio has no trigger {excerpt(slug)!r}. See `toolbox.triggers.types(toolkit)`, "
                "or `claw triggers types TOOLKIT`."
            )
        if not self._admits(trigger.name):
            raise ClawError(f"{trigger.name} is not one of the allowed triggers. {_SEE_FILTER}")
        grants = yield from provider.list_grants(user_id, patient=True)
        if not any(grant.name == trigger.toolkit and grant.status == "active" for grant in grants):
            raise ClawError(
                f"The user has no active {trigger.toolkit} account at Composio. Connect one first, with "
                f"`toolbox.auth.login_toolkit` or `claw auth login-toolkit composio:{trigger.toolkit}`."
            )
        account = Consents(self._supervisor().store, provider, user_id).account(trigger.toolkit)
        return (yield from provider.triggers.subscribe(trigger, user_id, account, settings))

    def _subscriptions(self, user_id: str | None) -> Operation[list[Subscription]]:
        provider = self._composio
        listed = yield from provider.triggers.subscriptions(self._users.required(provider, user_id))
        return [subscription for subscription in listed if self._admits(subscription.trigger)]

    def _unsubscribe(self, subscription_id: str, user_id: str | None) -> Operation[None]:
        wanted = str(subscription_id).strip()
        if not any(subscription.id == wanted for subscription in (yield from self._subscriptions(user_id))):
            raise NotFound(f"This user has no subscription {excerpt(wanted)!r}.")
        yield from self._composio.triggers.unsubscribe(wanted)


def _checked_config(config: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(config, Mapping | None):
        raise ClawError(
            f"A trigger's config must be a mapping, not {type(config).__name__}. Name the user with user_id=."
        )
    settings = dict(config or {})
    try:
        json.dumps(settings, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ClawError(f"A trigger's config must hold only JSON values: {error}.") from None
    return settings
