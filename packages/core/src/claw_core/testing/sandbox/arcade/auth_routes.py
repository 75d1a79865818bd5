"""Asking for consent, waiting for it, and listing and removing connections."""

import json
from collections.abc import Sequence

from ..catalog import Shelf
from ..consent import Links, LinkState
from ..exchange import BadRequest, Exchange, Json, Reply, optional, required
from ..paging import offset_page
from .errors import refusal
from .grants import Grant, Grants, Operation
from .tool_routes import tool_named_in

_LONGEST_WAIT_SECONDS = 59


class AuthRoutes:
    def __init__(self, shelf: Shelf, grants: Grants, links: Links) -> None:
        self._shelf = shelf
        self._grants = grants
        self._links = links

    def authorize_tool(self, exchange: Exchange) -> Reply:
        user_id = required(exchange.request.body, "user_id", str)
        tool, _ = tool_named_in(exchange.request.body, self._shelf)
        if tool.provider is None:
            return Reply.json({"status": "completed", "user_id": user_id, "context": {}})
        return self._authorize(exchange, user_id, tool.provider, tool.toolkit, tool.scopes)

    def authorize_provider(self, exchange: Exchange) -> Reply:
        user_id = required(exchange.request.body, "user_id", str)
        requirement = required(exchange.request.body, "auth_requirement", dict)
        named = optional(requirement, "id", str) or required(requirement, "provider_id", str)
        provider = named.removeprefix("arcade-")
        scopes = optional(optional(requirement, "oauth2", dict) or {}, "scopes", list) or []
        if not all(isinstance(scope, str) for scope in scopes):
            raise BadRequest("scopes must be an array of strings")
        toolkits = {tool.toolkit for tool in self._shelf.tools if tool.provider == provider}
        if not toolkits:
            raise BadRequest(f"no served tool uses the auth provider {named}")
        shown = toolkits.pop() if len(toolkits) == 1 else provider
        return self._authorize(exchange, user_id, provider, shown, scopes)

    def status(self, exchange: Exchange) -> Reply:
        asked = required(exchange.request.query, "id", str)
        wait = exchange.number("wait", 0)
        if wait > _LONGEST_WAIT_SECONDS:
            raise BadRequest(f"wait must be at most {_LONGEST_WAIT_SECONDS}")
        if grant := self._grants.with_id(asked):
            return Reply.json(_completed(grant))
        flow = self._grants.flows.get(asked)
        if flow is None:
            raise refusal(400, "authorization_not_found", f"there is no authorization {asked}")
        self._links.wait_for(flow.link, wait)
        grant = self._grants.covering(flow.link.user_id, flow.provider, flow.link.scopes)
        if grant and flow.link.state is LinkState.ALLOWED:
            return Reply.json(_completed(grant))
        return Reply.json(_unfinished(flow, exchange.origin))

    def list_connections(self, exchange: Exchange) -> Reply:
        query = exchange.request.query
        # The spec has user_id, while arcadepy sends user[id].
        user_id = query.get("user_id") or query.get("user[id]")
        provider = (query.get("provider_id") or query.get("provider[id]") or "").removeprefix("arcade-")
        grants = [
            grant
            for grant in self._grants.all()
            if user_id in (None, grant.user_id) and provider in ("", grant.provider)
        ]
        return offset_page(exchange, grants, lambda grant: json.dumps(_connection(grant)))

    def delete_connection(self, exchange: Exchange, grant_id: str) -> Reply:
        grant = self._grants.with_id(grant_id)
        if grant is None:
            raise refusal(404, "not_found", f"there is no connection {grant_id}")
        self._grants.remove(grant.user_id, grant.provider)
        return Reply(204)

    def _authorize(
        self, exchange: Exchange, user_id: str, provider: str, toolkit: str, scopes: Sequence[str]
    ) -> Reply:
        if grant := self._grants.covering(user_id, provider, scopes):
            return Reply.json(_completed(grant))
        return Reply.json(_unfinished(self._grants.ask(user_id, provider, toolkit, scopes), exchange.origin))


def _granted(grant: Grant) -> Json:
    return {
        "id": grant.id,
        "user_id": grant.user_id,
        "provider_id": f"arcade-{grant.provider}",
        "scopes": sorted(grant.scopes),
    }


def _completed(grant: Grant) -> Json:
    return {**_granted(grant), "status": "completed", "context": {"token": grant.token}}


def _connection(grant: Grant) -> Json:
    return {
        **_granted(grant),
        "connection_id": grant.connection_id,
        "connection_status": "active",
        "provider_type": "oauth2",
        "provider_description": f"The sandbox's {grant.provider} app",
        "provider_user_info": {},
    }


def _unfinished(flow: Operation, origin: str) -> Json:
    failed = {
        "id": flow.id,
        "user_id": flow.link.user_id,
        "provider_id": f"arcade-{flow.provider}",
        "scopes": flow.link.scopes,
        "status": "failed",
        "context": {},
    }
    if flow.link.state is LinkState.PENDING:
        return {**failed, "status": "pending", "url": flow.link.url(origin)}
    return failed
