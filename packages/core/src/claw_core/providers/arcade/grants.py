"""A user's grants at Arcade."""

from typing import Any
from urllib.parse import quote

from claw_core.providers.api import Api
from claw_core.providers.base import Grant
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.tool import ToolDefinition

_MOST_CONNECTIONS = 100_000


def list_grants(api: Api, user_id: str, *, patient: bool) -> Operation[list[Grant]]:
    items: list[Any] = []
    while True:
        query = {"user_id": user_id, "limit": 100, "offset": len(items)}
        page = yield from api.fetch_page("/admin/user_connections", query, patient=patient)
        if len(items) > _MOST_CONNECTIONS or (
            page["items"] and page["items"] == items[-len(page["items"]) :]
        ):
            raise api.endless_listing()
        items += page["items"]
        if not page["items"] or len(items) >= (page.get("total_count") or _MOST_CONNECTIONS):
            break
    try:
        # Arcade's own sources spell the filter in three ways, and one that is ignored lists every user's.
        return [_grant(item) for item in items if item.get("user_id") == user_id]
    except (KeyError, TypeError, AttributeError):
        raise VendorError(api.unreadable()) from None


def _grant(item: dict[str, Any]) -> Grant:
    status = str(item.get("connection_status") or "active").lower()
    return Grant(
        item["id"], item["provider_id"].removeprefix("arcade-"), status, tuple(item.get("scopes") or ())
    )


def serves(grant: Grant, tool: ToolDefinition) -> bool:
    if not tool.authorization:
        return False
    provider = tool.authorization["provider"]
    name = (provider.get("provider_id") or provider.get("id") or "").removeprefix("arcade-")
    # Toolkits share a provider, and a tool such as WhoAmI needs only the scopes that they all have.
    scopes = [scope for scope in tool.authorization["scopes"] if "userinfo" not in scope]
    return (
        name == grant.name
        and set(scopes) <= set(grant.scopes)
        and bool(scopes or not tool.authorization["scopes"])
    )


def access(api: Api, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
    reply = yield from api.fetch(
        "GET", f"/tools/{quote(tool.provider_name, safe='')}", query={"user_id": user_id}
    )
    needs = reply.get("requirements") or {}
    has_consent = (
        tool.authorization is None or (needs.get("authorization") or {}).get("token_status") == "completed"
    )
    return has_consent, [
        str(secret.get("key")) for secret in needs.get("secrets") or () if secret.get("met") is False
    ]
