"""A stand-in for Arcade's Engine API. A grant belongs to a user and a provider, which toolkits may share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from claw_core.testing.sandbox.apps import AppError
from claw_core.testing.sandbox.catalog import ServedTool, VendorCatalog
from claw_core.testing.sandbox.consent import ConsentRequest, ConsentRequests, ConsentState
from claw_core.testing.sandbox.routing import (
    BadRequest,
    ErrorReply,
    Json,
    RequestContext,
    Router,
    SandboxReply,
    SandboxRequest,
    new_id,
    offset_page,
    optional,
    required,
    timestamp,
)
from claw_core.testing.sandbox.tools.runner import ToolRunner

_ERROR_KINDS = {
    400: "TOOL_RUNTIME_BAD_INPUT_VALUE",
    404: "UPSTREAM_RUNTIME_NOT_FOUND",
    422: "UPSTREAM_RUNTIME_VALIDATION_ERROR",
}

_LONGEST_WAIT_SECONDS = 59


@dataclass
class ArcadeGrant:
    user_id: str
    provider: str
    scopes: set[str] = field(default_factory=set)
    id: str = field(default_factory=lambda: new_id("ac"))
    connection_id: str = field(default_factory=lambda: new_id("uc"))
    token: str = field(default_factory=lambda: new_id("sandbox_provider_token"))


@dataclass
class AuthorizationFlow:
    """One request for consent."""

    provider: str
    link: ConsentRequest
    id: str = field(default_factory=lambda: new_id("ar"))


class ArcadeGrants:
    def __init__(self, links: ConsentRequests) -> None:
        self._links = links
        self._grants: dict[tuple[str, str], ArcadeGrant] = {}
        self.flows: dict[str, AuthorizationFlow] = {}

    def all(self) -> list[ArcadeGrant]:
        return list(self._grants.values())

    def with_id(self, grant_id: str) -> ArcadeGrant | None:
        return next((grant for grant in self._grants.values() if grant.id == grant_id), None)

    def covering(self, user_id: str, provider: str, scopes: Iterable[str]) -> ArcadeGrant | None:
        grant = self._grants.get((user_id, provider))
        return grant if grant and grant.scopes.issuperset(scopes) else None

    def ask(self, user_id: str, provider: str, toolkit: str, scopes: Iterable[str]) -> AuthorizationFlow:
        wanted = set(scopes)
        link = self._links.open(
            "Arcade", user_id, toolkit, wanted, lambda: self._add(user_id, provider, wanted)
        )
        flow = AuthorizationFlow(provider, link)
        self.flows[flow.id] = flow
        return flow

    def remove(self, user_id: str, provider: str) -> None:
        self._grants.pop((user_id, provider), None)

    def grant(self, user_id: str, tools: list[ServedTool]) -> None:
        for provider, scopes in _scopes_by_provider(tools).items():
            self._add(user_id, provider, scopes)
        for flow in self._flows_of(user_id):
            if self.covering(user_id, flow.provider, flow.link.scopes):
                self._links.settle(flow.link, ConsentState.ALLOWED)

    def revoke(self, user_id: str, tools: list[ServedTool]) -> None:
        for provider in _scopes_by_provider(tools):
            self.remove(user_id, provider)

    def expire(self, user_id: str, tools: list[ServedTool]) -> None:
        self.revoke(user_id, tools)
        providers = _scopes_by_provider(tools)
        for flow in self._flows_of(user_id):
            if flow.provider in providers:
                self._links.settle(flow.link, ConsentState.EXPIRED)

    def _add(self, user_id: str, provider: str, scopes: set[str]) -> None:
        self._grants.setdefault((user_id, provider), ArcadeGrant(user_id, provider)).scopes |= scopes

    def _flows_of(self, user_id: str) -> list[AuthorizationFlow]:
        return [flow for flow in self.flows.values() if flow.link.user_id == user_id]


def _scopes_by_provider(tools: list[ServedTool]) -> dict[str, set[str]]:
    scopes: dict[str, set[str]] = {}
    for tool in tools:
        if tool.vendor == "arcade" and tool.provider:
            scopes.setdefault(tool.provider, set()).update(tool.scopes)
    return scopes


class ArcadeApi:
    def __init__(
        self, api_key: str, catalog: VendorCatalog, links: ConsentRequests, runner: ToolRunner
    ) -> None:
        self._api_key = api_key
        self.grants = ArcadeGrants(links)
        tools = _ArcadeToolRoutes(catalog, self.grants, runner)
        auth = _ArcadeAuthRoutes(catalog, self.grants, links)
        self._routes = Router(
            {
                "GET /v1/health": lambda context: SandboxReply.json({"healthy": True}),
                "GET /v1/tools": tools.list,
                "GET /v1/tools/{name}": tools.get,
                "POST /v1/tools/execute": tools.execute,
                "POST /v1/tools/authorize": auth.authorize_tool,
                "POST /v1/auth/authorize": auth.authorize_provider,
                "POST /v1/auth/confirm_user": auth.confirm_user,
                "GET /v1/auth/status": auth.status,
                "GET /v1/admin/user_connections": auth.list_connections,
                "DELETE /v1/admin/user_connections/{id}": auth.delete_connection,
            }
        )

    def serves(self, request: SandboxRequest) -> bool:
        return request.path.startswith("/v1/")

    def answer(self, context: RequestContext) -> SandboxReply:
        request = context.request
        key = request.headers.get("authorization", "").removeprefix("Bearer ")
        if key != self._api_key and request.path != "/v1/health":
            raise _error(401, "invalid_api_key", "the API key is missing or not valid")
        if context.content and not request.headers.get("content-type", "").startswith("application/json"):
            raise _error(415, "unsupported_media_type", "the content type must be application/json")
        try:
            reply = self._routes.answer(context)
        except BadRequest as error:
            raise _error(400, "malformed_request", str(error)) from None
        if reply is None:
            raise _error(404, "route_not_found", f"the sandbox has no {request.method} {request.path}")
        return reply


class _ArcadeToolRoutes:
    def __init__(self, catalog: VendorCatalog, grants: ArcadeGrants, runner: ToolRunner) -> None:
        self._catalog = catalog
        self._grants = grants
        self._runner = runner

    def list(self, context: RequestContext) -> SandboxReply:
        tools = self._catalog.of_toolkit(context.request.query.get("toolkit") or None)
        return offset_page(context, tools, lambda tool: self._definition(context, tool))

    def get(self, context: RequestContext, name: str) -> SandboxReply:
        name, _, version = name.partition("@")
        return SandboxReply.json_text(
            self._definition(context, _find(self._catalog, name, version, status=404))
        )

    def execute(self, context: RequestContext) -> SandboxReply:
        body = context.request.body
        tool, version = _tool_named_in(body, self._catalog)
        arguments = optional(body, "input", dict) or {}
        user_id = optional(body, "user_id", str) or ""
        if tool.provider and not user_id:
            raise BadRequest("user_id is required for a tool that needs authorization")
        if not self._authorized(user_id, tool):
            raise _error(403, "tool_authorization_required", "authorization required")
        if tool.missing_secrets:
            message = f"The project lacks these secrets: {', '.join(tool.missing_secrets)}"
            return _failure("TOOL_REQUIREMENTS_NOT_MET", message, 400)
        try:
            return _result({"value": self._runner.run(tool, version, user_id, arguments)})
        except AppError as error:
            return _failure(_ERROR_KINDS[error.status], str(error), error.status)

    def _authorized(self, user_id: str, tool: ServedTool) -> bool:
        return tool.provider is None or self._grants.covering(user_id, tool.provider, tool.scopes) is not None

    def _definition(self, context: RequestContext, tool: ServedTool) -> str:
        user_id = context.request.query.get("user_id")
        if not user_id or tool.provider is None:
            return tool.json
        item = json.loads(tool.json)
        authorized = self._authorized(user_id, tool)
        item["requirements"]["met"] = authorized and not tool.missing_secrets
        item["requirements"]["authorization"]["token_status"] = "completed" if authorized else "not_started"
        return json.dumps(item)


def _tool_named_in(body: object, catalog: VendorCatalog) -> tuple[ServedTool, str]:
    """The tool that a request's body names, and the version that it asks for, if any."""
    name, _, version = required(body, "tool_name", str).partition("@")
    version = optional(body, "tool_version", str) or version
    return _find(catalog, name, version, status=400), version


def _find(catalog: VendorCatalog, name: str, version: str, *, status: int) -> ServedTool:
    tool = catalog.find(name, version) or catalog.find(name.replace("_", ".", 1), version)
    if tool is None:
        wanted = f"{name}@{version}" if version else name
        raise _error(status, "tool_not_found", f"tool {wanted} not found")
    return tool


def _failure(kind: str, message: str, status: int) -> SandboxReply:
    return _result({"error": {"kind": kind, "message": message, "can_retry": False, "status_code": status}})


def _result(output: Json) -> SandboxReply:
    success = "error" not in output
    return SandboxReply.json(
        {
            "id": new_id("te"),
            "execution_id": new_id("tc"),
            "execution_type": "immediate",
            "finished_at": timestamp(),
            "duration": 0,
            "status": "completed" if success else "failed",
            "success": success,
            "output": output,
        }
    )


class _ArcadeAuthRoutes:
    def __init__(self, catalog: VendorCatalog, grants: ArcadeGrants, links: ConsentRequests) -> None:
        self._catalog = catalog
        self._grants = grants
        self._links = links

    def authorize_tool(self, context: RequestContext) -> SandboxReply:
        user_id = required(context.request.body, "user_id", str)
        tool, _ = _tool_named_in(context.request.body, self._catalog)
        if tool.provider is None:
            return SandboxReply.json({"status": "completed", "user_id": user_id, "context": {}})
        return self._authorize(context, user_id, tool.provider, tool.toolkit, tool.scopes)

    def authorize_provider(self, context: RequestContext) -> SandboxReply:
        user_id = required(context.request.body, "user_id", str)
        requirement = required(context.request.body, "auth_requirement", dict)
        named = optional(requirement, "id", str) or required(requirement, "provider_id", str)
        provider = named.removeprefix("arcade-")
        scopes = optional(optional(requirement, "oauth2", dict) or {}, "scopes", list) or []
        if not all(isinstance(scope, str) for scope in scopes):
            raise BadRequest("scopes must be an array of strings")
        toolkits = {tool.toolkit for tool in self._catalog.tools if tool.provider == provider}
        if not toolkits:
            raise BadRequest(f"no served tool uses the auth provider {named}")
        shown = toolkits.pop() if len(toolkits) == 1 else provider
        return self._authorize(context, user_id, provider, shown, scopes)

    def confirm_user(self, context: RequestContext) -> SandboxReply:
        flow_id, user_id = (required(context.request.body, name, str) for name in ("flow_id", "user_id"))
        link = self._links.verify("Arcade", flow_id, user_id)
        if link is None:
            raise _error(400, "flow_not_found", f"no authorization waits for {flow_id}")
        if link.state is not ConsentState.ALLOWED:
            # This one error has its own envelope.
            mismatch = {
                "code": 400,
                "error": "user_mismatch",
                "msg": "another user started this authorization",
            }
            return SandboxReply.json(mismatch, 400)
        flow = next(flow for flow in self._grants.flows.values() if flow.link is link)
        next_uri = link.next_urls.get(ConsentState.ALLOWED, link.url(context.origin))
        return SandboxReply.json({"auth_id": flow.id, "next_uri": next_uri})

    def status(self, context: RequestContext) -> SandboxReply:
        asked = required(context.request.query, "id", str)
        wait = context.number("wait", 0)
        if wait > _LONGEST_WAIT_SECONDS:
            raise BadRequest(f"wait must be at most {_LONGEST_WAIT_SECONDS}")
        if grant := self._grants.with_id(asked):
            return SandboxReply.json(_completed(grant))
        flow = self._grants.flows.get(asked)
        if flow is None:
            raise _error(400, "authorization_not_found", f"there is no authorization {asked}")
        self._links.wait_for(flow.link, wait)
        grant = self._grants.covering(flow.link.user_id, flow.provider, flow.link.scopes)
        if grant and flow.link.state is ConsentState.ALLOWED:
            return SandboxReply.json(_completed(grant))
        return SandboxReply.json(_unfinished(flow, context.origin))

    def list_connections(self, context: RequestContext) -> SandboxReply:
        query = context.request.query
        # The spec has user_id, while arcadepy sends user[id].
        user_id = query.get("user_id") or query.get("user[id]")
        provider = (query.get("provider_id") or query.get("provider[id]") or "").removeprefix("arcade-")
        grants = [
            grant
            for grant in self._grants.all()
            if user_id in (None, grant.user_id) and provider in ("", grant.provider)
        ]
        return offset_page(context, grants, lambda grant: json.dumps(_connection(grant)))

    def delete_connection(self, context: RequestContext, grant_id: str) -> SandboxReply:
        grant = self._grants.with_id(grant_id)
        if grant is None:
            raise _error(404, "not_found", f"there is no connection {grant_id}")
        self._grants.remove(grant.user_id, grant.provider)
        return SandboxReply(204)

    def _authorize(
        self, context: RequestContext, user_id: str, provider: str, toolkit: str, scopes: Sequence[str]
    ) -> SandboxReply:
        if grant := self._grants.covering(user_id, provider, scopes):
            return SandboxReply.json(_completed(grant))
        next_uri = optional(context.request.body, "next_uri", str)
        flow = self._grants.ask(user_id, provider, toolkit, scopes)
        if next_uri:
            flow.link.next_urls[ConsentState.ALLOWED] = next_uri
        return SandboxReply.json(_unfinished(flow, context.origin))


def _granted(grant: ArcadeGrant) -> Json:
    return {
        "id": grant.id,
        "user_id": grant.user_id,
        "provider_id": f"arcade-{grant.provider}",
        "scopes": sorted(grant.scopes),
    }


def _completed(grant: ArcadeGrant) -> Json:
    return {**_granted(grant), "status": "completed", "context": {"token": grant.token}}


def _connection(grant: ArcadeGrant) -> Json:
    return {
        **_granted(grant),
        "connection_id": grant.connection_id,
        "connection_status": "active",
        "provider_type": "oauth2",
        "provider_description": f"The sandbox's {grant.provider} app",
        "provider_user_info": {},
    }


def _unfinished(flow: AuthorizationFlow, origin: str) -> Json:
    failed = {
        "id": flow.id,
        "user_id": flow.link.user_id,
        "provider_id": f"arcade-{flow.provider}",
        "scopes": flow.link.scopes,
        "status": "failed",
        "context": {},
    }
    if flow.link.state is ConsentState.PENDING:
        return {**failed, "status": "pending", "url": flow.link.url(origin)}
    return failed


def _error(status: int, name: str, message: str) -> ErrorReply:
    return ErrorReply(SandboxReply.json({"name": name, "message": message}, status))
