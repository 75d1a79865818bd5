"""Reading what Composio posts to a project's webhook, in its three payload versions."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from claw_core.errors import ClawError
from claw_core.serialization import MAX_DEPTH, is_too_deep
from claw_core.text import excerpt

MESSAGE = "composio.trigger.message"
ACCOUNT_EXPIRED = "composio.connected_account.expired"
TRIGGER_DISABLED = "composio.trigger.disabled"

#: V2 mixes these into the trigger's own data.
_V2_METADATA = ("connection_id", "connection_nano_id", "trigger_id", "trigger_nano_id", "user_id")


@dataclass(frozen=True, slots=True)
class TriggerMessage:
    """A trigger has fired. V1 names no user."""

    id: str
    trigger: str
    subscription_id: str
    user_id: str | None
    data: Any = field(repr=False)


@dataclass(frozen=True, slots=True)
class TriggerStop:
    """Events have stopped. Only these fields are read, because an account's `state` can hold credentials."""

    id: str
    type: Literal["account.expired", "trigger.disabled"]
    #: The account's toolkit, or the trigger.
    name: str
    #: The id of the account, or of the subscription.
    subject_id: str
    user_id: str | None
    reason: str


def read_event(event_id: str, content: bytes) -> TriggerMessage | TriggerStop | None:
    """Give None for a type of event that claw does not know."""
    try:
        body = json.loads(content)
        if is_too_deep(body):
            raise ClawError(f"The event is nested more than {MAX_DEPTH} levels deep, so it was refused.")
        if str(body.get("type")).startswith("composio."):
            return _read_v3(event_id, body)
        return _read_v2(event_id, body) if "type" in body else _read_v1(event_id, body)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ClawError(
            "The request is signed, but holds no event in Composio's V1, V2 or V3 form."
        ) from None


def _read_v3(event_id: str, body: dict[str, Any]) -> TriggerMessage | TriggerStop | None:
    if body["type"] == MESSAGE:
        metadata = body["metadata"]
        trigger, subscription_id = _name(metadata["trigger_slug"]).upper(), _name(metadata["trigger_id"])
        return TriggerMessage(event_id, trigger, subscription_id, _user(metadata), body["data"])
    if body["type"] == ACCOUNT_EXPIRED:
        account = body["data"]
        toolkit, reason = _name(account["toolkit"]["slug"]), _reason(account.get("status_reason"))
        return TriggerStop(event_id, "account.expired", toolkit, _name(account["id"]), _user(account), reason)
    if body["type"] == TRIGGER_DISABLED:
        data = body["data"]
        trigger, reason = _name(data["trigger_name"]).upper(), _reason(data.get("disabled_reason"))
        return TriggerStop(event_id, "trigger.disabled", trigger, _name(data["id"]), _user(data), reason)
    return None


def _read_v2(event_id: str, body: dict[str, Any]) -> TriggerMessage:
    mixed = body["data"]
    subscription_id = _name(mixed.get("trigger_nano_id") or mixed["trigger_id"])
    data = {name: value for name, value in mixed.items() if name not in _V2_METADATA}
    return TriggerMessage(event_id, _name(body["type"]).upper(), subscription_id, _user(mixed), data)


def _read_v1(event_id: str, body: dict[str, Any]) -> TriggerMessage:
    trigger = _name(body["trigger_name"]).upper()
    return TriggerMessage(event_id, trigger, _name(body["trigger_id"]), None, body["payload"])


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError
    return value


def _user(holder: dict[str, Any]) -> str | None:
    return _name(holder["user_id"]) if holder.get("user_id") else None


def _reason(value: object) -> str:
    return excerpt(value, 200) if isinstance(value, str) else ""
