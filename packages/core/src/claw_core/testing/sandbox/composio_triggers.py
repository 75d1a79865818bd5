"""Composio's triggers: their types, the instances that watch users' apps, and the events that those fire."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import RLock

from claw_core.testing.sandbox.apps import Issue, Mail
from claw_core.testing.sandbox.composio_accounts import Account, Accounts, api_error, not_found
from claw_core.testing.sandbox.routing import (
    BadRequest,
    Json,
    RequestContext,
    SandboxReply,
    cursor_page,
    new_id,
    optional,
    required,
    timestamp,
)
from claw_core.testing.sandbox.tools.runner import ToolRunner
from claw_core.testing.sandbox.webhooks import ACCOUNT_EXPIRED, MESSAGE, TRIGGER_DISABLED, Webhooks

_VERSION = "20260101_00"
_NEW_MAIL = "GMAIL_NEW_GMAIL_MESSAGE"
_NEW_ISSUE = "GITHUB_ISSUE_ADDED_EVENT"


def _trigger_type(slug: str, kind: str, description: str, config: list[str], payload: list[str]) -> Json:
    toolkit = slug.partition("_")[0].lower()
    settings = {name: {"type": "string"} for name in config}
    return {
        "slug": slug,
        "name": slug,
        "description": description,
        "instructions": "",
        "toolkit": {"slug": toolkit, "name": toolkit, "logo": ""},
        "type": kind,
        "types": [kind],
        "version": _VERSION,
        "config": {"type": "object", "properties": settings, "required": config},
        "payload": {"type": "object", "properties": {name: {} for name in payload}},
    }


_TYPES = {
    _NEW_MAIL: _trigger_type(
        _NEW_MAIL,
        "poll",
        "A mail arrives in the inbox.",
        [],
        [
            "message_id",
            "thread_id",
            "sender",
            "to",
            "subject",
            "message_text",
            "message_timestamp",
            "label_ids",
        ],
    ),
    _NEW_ISSUE: _trigger_type(
        _NEW_ISSUE,
        "webhook",
        "An issue is opened in a repository.",
        ["owner", "repo"],
        ["action", "number", "title", "description", "createdBy"],
    ),
}


@dataclass
class TriggerInstance:
    slug: str
    account: Account
    config: Json
    id: str = field(default_factory=lambda: new_id("ti"))
    updated_at: str = field(default_factory=timestamp)
    disabled_at: str | None = None

    @property
    def user_id(self) -> str:
        return self.account.link.user_id


class TriggerRoutes:
    def __init__(self, api_key: str, accounts: Accounts, runner: ToolRunner) -> None:
        self.webhooks = Webhooks(api_key)
        self._accounts = accounts
        self._runner = runner
        self._instances: dict[str, TriggerInstance] = {}
        self._announced: set[str] = set()
        # A test changes the apps from its own thread, without the sandbox's lock.
        self._firing = RLock()

    @property
    def table(self) -> dict[str, Callable[..., SandboxReply]]:
        return {
            "GET /triggers_types": self._list_types,
            "GET /triggers_types/{slug}": lambda context, slug: SandboxReply.json(_find_type(slug)),
            "POST /trigger_instances/{slug}/upsert": self._upsert,
            "GET /trigger_instances/active": self._list_instances,
            "PATCH /trigger_instances/manage/{id}": self._set_status,
            "DELETE /trigger_instances/manage/{id}": self._delete,
            "GET /webhook_subscriptions": self.webhooks.list,
            "POST /webhook_subscriptions": self.webhooks.create,
            "GET /webhook_subscriptions/{id}": self.webhooks.get,
            "PATCH /webhook_subscriptions/{id}": self.webhooks.update,
            "DELETE /webhook_subscriptions/{id}": self.webhooks.delete,
            "POST /webhook_subscriptions/{id}/rotate_secret": self.webhooks.rotate_secret,
        }

    def _list_types(self, context: RequestContext) -> SandboxReply:
        toolkits = [slug.lower() for slug in context.listed("toolkit_slugs")]
        listed = [item for item in _TYPES.values() if not toolkits or item["toolkit"]["slug"] in toolkits]
        return cursor_page(context, listed, json.dumps)

    def _upsert(self, context: RequestContext, slug: str) -> SandboxReply:
        kind = _find_type(slug)
        config = optional(context.request.body, "trigger_config", dict) or {}
        for name in kind["config"]["required"]:
            required(config, name, str)
        account = self._account(context.request.body, kind["toolkit"]["slug"])
        for instance in self._instances.values():
            if (instance.slug, instance.account.id, instance.config) == (kind["slug"], account.id, config):
                return SandboxReply.json({"trigger_id": instance.id})
        instance = TriggerInstance(kind["slug"], account, config)
        self._instances[instance.id] = instance
        apps = self._runner.apps(instance.user_id)
        apps.mailbox.on_arrival = partial(self._mail_arrived, instance.user_id)
        apps.issues.on_opened = partial(self._issue_opened, instance.user_id)
        return SandboxReply.json({"trigger_id": instance.id}, 201)

    def _account(self, body: object, toolkit: str) -> Account:
        user_id, account_id = optional(body, "user_id", str), optional(body, "connected_account_id", str)
        if not (user_id or account_id):
            raise BadRequest("user_id or connected_account_id is required")
        for account in self._accounts.by_id.values():
            fits = user_id in (None, account.link.user_id) and account_id in (None, account.id)
            if fits and account.config.toolkit == toolkit and account.status == "ACTIVE":
                return account
        message = f"There is no such active connected account for {toolkit}"
        raise api_error(404, 404, "TriggerInstance_ConnectedAccountNotFound", message)

    def _list_instances(self, context: RequestContext) -> SandboxReply:
        def is_listed(instance: TriggerInstance) -> bool:
            values = {
                "user_ids": instance.user_id,
                "connected_account_ids": instance.account.id,
                "trigger_ids": instance.id,
                "trigger_names": instance.slug,
            }
            is_shown = instance.disabled_at is None or context.request.query.get("show_disabled") == "true"
            return is_shown and all(
                value in (context.listed(name) or [value]) for name, value in values.items()
            )

        listed = list(filter(is_listed, self._live_instances()))
        return cursor_page(context, listed, lambda instance: json.dumps(_instance_item(instance)))

    def _set_status(self, context: RequestContext, instance_id: str) -> SandboxReply:
        instance, status = self._find(instance_id), required(context.request.body, "status", str)
        if status not in ("enable", "disable"):
            raise BadRequest("status must be enable or disable")
        instance.disabled_at = timestamp() if status == "disable" else None
        return SandboxReply.json({"status": "success"})

    def _delete(self, context: RequestContext, instance_id: str) -> SandboxReply:
        del self._instances[self._find(instance_id).id]
        return SandboxReply.json({"trigger_id": instance_id})

    def _find(self, instance_id: str) -> TriggerInstance:
        if instance_id not in self._instances:
            raise not_found("TriggerInstance", instance_id)
        return self._instances[instance_id]

    def _live_instances(self) -> list[TriggerInstance]:
        """An instance goes with its account."""
        return [one for one in list(self._instances.values()) if one.account.id in self._accounts.by_id]

    def _watching(self, user_id: str, slug: str) -> list[TriggerInstance]:
        return [
            instance
            for instance in self._live_instances()
            if (instance.user_id, instance.slug, instance.disabled_at) == (user_id, slug, None)
            and instance.account.status == "ACTIVE"
            and not instance.account.revoked_at_provider
        ]

    def _mail_arrived(self, user_id: str, mail: Mail) -> None:
        is_own = mail in self._runner.apps(user_id).mailbox.sent
        data = {
            "message_id": mail.id,
            "thread_id": mail.thread_id,
            "sender": mail.sender,
            "to": ", ".join(mail.to),
            "subject": mail.subject,
            "message_text": mail.body,
            "message_timestamp": mail.date,
            "label_ids": ["UNREAD", "SENT", "INBOX"] if is_own else ["UNREAD", "INBOX"],
        }
        for instance in self._watching(user_id, _NEW_MAIL):
            self._fire(instance, data)

    def _issue_opened(self, user_id: str, issue: Issue) -> None:
        data = {
            "action": "opened",
            "number": issue.number,
            "title": issue.title,
            "description": issue.body,
            "createdBy": issue.author,
        }
        for instance in self._watching(user_id, _NEW_ISSUE):
            if f"{instance.config['owner']}/{instance.config['repo']}".lower() == issue.repository.lower():
                self._fire(instance, data)

    def _fire(self, instance: TriggerInstance, data: Json) -> None:
        account, log_id = instance.account, new_id("log")
        ids = {"trigger_id": instance.id, "connection_id": account.id}
        with self._firing:
            if self.webhooks.version == "V1":
                body = {"trigger_name": instance.slug, **ids, "log_id": log_id, "payload": data}
                self.webhooks.send(MESSAGE, new_id("msg"), body)
            elif self.webhooks.version == "V2":
                ids |= {"trigger_nano_id": instance.id, "connection_nano_id": account.id}
                mixed = {**data, **ids, "user_id": instance.user_id}
                body = {
                    "type": instance.slug.lower(),
                    "timestamp": timestamp(),
                    "log_id": log_id,
                    "data": mixed,
                }
                self.webhooks.send(MESSAGE, new_id("msg"), body)
            else:
                metadata = {
                    "log_id": log_id,
                    "trigger_slug": instance.slug,
                    "trigger_id": instance.id,
                    "connected_account_id": account.id,
                    "auth_config_id": account.config.id,
                    "user_id": instance.user_id,
                }
                self.webhooks.send_v3(MESSAGE, metadata, data)

    def announce_expiries(self) -> None:
        """Send an event for each account that was active and has expired, and disable its triggers."""
        for account in self._accounts.by_id.values():
            if account.final_status == "EXPIRED" and account.id not in self._announced:
                self._announced.add(account.id)
                self.webhooks.send_v3(ACCOUNT_EXPIRED, {}, _expired_account(account))
        for instance in self._live_instances():
            if instance.account.id in self._announced and instance.disabled_at is None:
                instance.disabled_at = timestamp()
                data = {
                    "id": instance.id,
                    "user_id": instance.user_id,
                    "connected_account_id": instance.account.id,
                    "trigger_name": instance.slug,
                    "disabled_reason": "connection_expired",
                }
                self.webhooks.send_v3(TRIGGER_DISABLED, {}, data)


def _find_type(slug: str) -> Json:
    if slug.upper() not in _TYPES:
        raise not_found("TriggerType", slug)
    return _TYPES[slug.upper()]


def _instance_item(instance: TriggerInstance) -> Json:
    return {
        "id": instance.id,
        "uuid": instance.id,
        "user_id": instance.user_id,
        "version": _VERSION,
        "state": {},
        "egress_url": None,
        "connected_account_uuid": instance.account.id,
        **dict.fromkeys(("connected_account_id", "connectedAccountId"), instance.account.id),
        **dict.fromkeys(("trigger_name", "triggerName"), instance.slug),
        **dict.fromkeys(("trigger_config", "triggerConfig"), instance.config),
        **dict.fromkeys(("updated_at", "updatedAt"), instance.updated_at),
        **dict.fromkeys(("disabled_at", "disabledAt"), instance.disabled_at),
    }


def _expired_account(account: Account) -> Json:
    return {
        "id": account.id,
        "user_id": account.link.user_id,
        "toolkit": {"slug": account.config.toolkit},
        "status": "EXPIRED",
        "status_reason": "The refresh token has expired.",
        # The real one can hold credentials, and a receiver must keep them to itself.
        "state": {"authScheme": "OAUTH2", "val": {"status": "EXPIRED", "refresh_token": new_id("refresh")}},
    }
