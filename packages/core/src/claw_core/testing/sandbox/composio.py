"""A stand-in for Composio's API, version 3.1: its routes for tools, toolkits and files."""

import hashlib
import json
from dataclasses import dataclass

from claw_core.testing.sandbox.apps import AppError
from claw_core.testing.sandbox.catalog import ServedTool, VendorCatalog
from claw_core.testing.sandbox.composio_accounts import (
    Account,
    AccountRoutes,
    Accounts,
    api_error,
    not_found,
    scheme_details,
)
from claw_core.testing.sandbox.composio_triggers import TriggerRoutes
from claw_core.testing.sandbox.consent import ConsentRequests
from claw_core.testing.sandbox.routing import (
    BadRequest,
    Json,
    RequestContext,
    Router,
    SandboxReply,
    SandboxRequest,
    cursor_page,
    new_id,
    optional,
    required,
)
from claw_core.testing.sandbox.tools.runner import ToolRunner

_CREATED_AT = "2026-01-01T00:00:00Z"

STORAGE_PATH = "/storage/"


class ComposioApi:
    def __init__(
        self, api_key: str, catalog: VendorCatalog, links: ConsentRequests, runner: ToolRunner
    ) -> None:
        self._api_key = api_key
        self.accounts = Accounts(catalog, links)
        self.files = FileStorage()
        self.triggers = TriggerRoutes(api_key, self.accounts, runner)
        tools = _ComposioToolRoutes(catalog, self.accounts, runner)
        toolkits = _ToolkitRoutes(catalog, self.accounts)
        auth = AccountRoutes(catalog, self.accounts)
        self._routes = Router(
            {
                "GET /tools": tools.list,
                "GET /tools/{slug}": tools.get,
                "POST /tools/execute/{slug}": tools.execute,
                "GET /toolkits": toolkits.list,
                "GET /toolkits/{slug}": toolkits.get,
                "GET /auth_configs": auth.list_configs,
                "GET /auth_configs/{id}": auth.get_config,
                "POST /auth_configs": auth.create_config,
                "POST /connected_accounts": auth.initiate,
                "POST /connected_accounts/link": auth.link,
                "POST /connected_accounts/complete_auth": auth.complete_auth,
                "GET /connected_accounts": auth.list_accounts,
                "GET /connected_accounts/{id}": auth.get_account,
                "DELETE /connected_accounts/{id}": auth.delete_account,
                "POST /connected_accounts/{id}/revoke": auth.revoke_account,
                "POST /files/upload/request": self.files.request_upload,
                **self.triggers.table,
            },
            prefix="/api/v3.1",
        )

    def serves(self, request: SandboxRequest) -> bool:
        return request.path.startswith(("/api/", STORAGE_PATH))

    def answer(self, context: RequestContext) -> SandboxReply:
        request = context.request
        if request.path.startswith(STORAGE_PATH):
            return self.files.store(context)
        key = request.headers.get("x-api-key", "")
        if key != self._api_key:
            # Composio echoes a few characters of the key too, and a client must cope with that.
            message = f"Invalid API key: {key[:3]}**{key[-4:]}"
            raise api_error(401, 801, "APIKey_InvalidAPIKey", message, "Use the sandbox's key.")
        try:
            reply = self._routes.answer(context)
        except BadRequest as error:
            raise api_error(400, 400, "Validation_BadRequest", str(error)) from None
        if reply is None:
            raise not_found("Route", f"{request.method} {request.path}")
        return reply


class _ComposioToolRoutes:
    def __init__(self, catalog: VendorCatalog, accounts: Accounts, runner: ToolRunner) -> None:
        self._catalog = catalog
        self._accounts = accounts
        self._runner = runner

    def list(self, context: RequestContext) -> SandboxReply:
        return cursor_page(context, _selected(context, self._catalog), lambda tool: tool.json)

    def get(self, context: RequestContext, slug: str) -> SandboxReply:
        version = context.request.query.get("version") or _pinned_version(context, self._find(slug))
        return SandboxReply.json_text(self._find(slug, _unless_latest(version)).json)

    def execute(self, context: RequestContext, slug: str) -> SandboxReply:
        body = context.request.body
        version = _unless_latest(optional(body, "version", str))
        tool = self._find(slug, version)
        arguments = optional(body, "arguments", dict) or {}
        user_id = optional(body, "user_id", str) or optional(body, "entity_id", str)
        account_id = optional(body, "connected_account_id", str)
        if account_id and not user_id:
            message = "user_id is required with connected_account_id"
            raise api_error(400, 400, "ActionExecute_ConnectedAccountEntityIdRequired", message)
        user_id = user_id or "default"
        if tool.provider and self._account(user_id, tool.toolkit, account_id).revoked_at_provider:
            return _failure(401, f"The {tool.toolkit} service no longer accepts this account's token.")
        try:
            return _result(self._runner.run(tool, version, user_id, arguments))
        except AppError as error:
            return _failure(error.status, str(error))

    def _find(self, slug: str, version: str | None = None) -> ServedTool:
        tool = self._catalog.find(slug, version)
        if tool is None:
            wanted = f"{slug} at version {version}" if version else slug
            raise api_error(404, 2401, "Tool_ToolNotFound", f"Tool {wanted} not found")
        return tool

    def _account(self, user_id: str, toolkit: str, account_id: str | None) -> Account:
        accounts = self._accounts
        account = accounts.by_id.get(account_id) if account_id else accounts.default(user_id, toolkit)
        if account and account.link.user_id != user_id:
            message = f"Connected account {account.id} belongs to another user"
            raise api_error(400, 1812, "ActionExecute_ConnectedAccountEntityIdMismatch", message)
        if account and account.status == "EXPIRED":
            message = f"The {toolkit} account {account.id} has expired"
            raise api_error(410, 1820, "ActionExecute_ConnectedAccountExpired", message)
        if account is None or account.status != "ACTIVE" or account.config.toolkit != toolkit:
            message = f"User {user_id} has no connected account for {toolkit}"
            raise api_error(404, 1810, "ActionExecute_ConnectedAccountNotFound", message)
        return account


def _selected(context: RequestContext, catalog: VendorCatalog) -> list[ServedTool]:
    if slugs := context.listed("tool_slugs"):
        named = [tool for tool in map(catalog.find, dict.fromkeys(slugs)) if tool]
        return _at_pinned_versions(context, catalog, named)
    query = context.request.query
    toolkits = dict.fromkeys(slug.lower() for slug in context.listed("toolkit_slug"))
    tools = (
        [tool for toolkit in toolkits for tool in catalog.of_toolkit(toolkit)] if toolkits else catalog.tools
    )
    tools = _at_pinned_versions(context, catalog, tools)
    if query.get("important") == "true":
        tools = [tool for tool in tools if "important" in tool.tags]
    if query.get("include_deprecated") == "false":
        tools = [tool for tool in tools if not tool.deprecated]
    if tags := set(context.listed("tags")):
        tools = [tool for tool in tools if tags.intersection(tool.tags)]
    if words := (query.get("query") or query.get("search") or "").lower().split():
        tools = [tool for tool in tools if _mentions(tool, words)]
    return tools


def _at_pinned_versions(
    context: RequestContext, catalog: VendorCatalog, tools: list[ServedTool]
) -> list[ServedTool]:
    return [found for tool in tools if (found := catalog.find(tool.name, _pinned_version(context, tool)))]


def _pinned_version(context: RequestContext, tool: ServedTool) -> str | None:
    query = context.request.query
    return _unless_latest(query.get(f"toolkit_versions[{tool.toolkit}]") or query.get("toolkit_versions"))


def _unless_latest(version: str | None) -> str | None:
    return None if version == "latest" else version


def _mentions(tool: ServedTool, words: list[str]) -> bool:
    text = f"{tool.name} {json.loads(tool.json).get('description')}".lower()
    return all(word in text for word in words)


def _failure(status: int, message: str) -> SandboxReply:
    return _result({"message": message, "status_code": status}, error=message)


def _result(data: Json, error: str | None = None) -> SandboxReply:
    return SandboxReply.json(
        {"data": data, "error": error, "successful": error is None, "log_id": new_id("log")}
    )


class _ToolkitRoutes:
    def __init__(self, catalog: VendorCatalog, accounts: Accounts) -> None:
        self._catalog = catalog
        self._accounts = accounts

    def list(self, context: RequestContext) -> SandboxReply:
        search = context.request.query.get("search", "").lower()
        toolkits = [tools for slug, tools in sorted(self._catalog.toolkits.items()) if search in slug]
        return cursor_page(context, toolkits, lambda tools: json.dumps(_toolkit(tools, self._accounts)))

    def get(self, context: RequestContext, slug: str) -> SandboxReply:
        tools = self._catalog.of_toolkit(slug)
        if not tools:
            raise not_found("Toolkit", slug)
        toolkit = _toolkit(tools, self._accounts)
        scopes = {"available": sorted({scope for tool in tools for scope in tool.scopes})}
        toolkit["enabled"] = True
        toolkit["composio_managed_auth"] = [
            {"mode": mode, "scopes": scopes} for mode in toolkit["composio_managed_auth_schemes"]
        ]
        toolkit["auth_config_details"] = [scheme_details(scheme) for scheme in toolkit["auth_schemes"]]
        toolkit["meta"]["available_versions"] = sorted({tool.version for tool in tools}, reverse=True)
        toolkit["deprecated"]["rawProxyInfoByAuthSchemes"] = []
        return SandboxReply.json(toolkit)


def _toolkit(tools: list[ServedTool], accounts: Accounts) -> Json:
    slug = tools[0].toolkit
    schemes = [accounts.scheme_of(slug)] if any(tool.provider for tool in tools) else []
    return {
        "slug": slug,
        "name": slug,
        "type": "native",
        "auth_schemes": schemes,
        "composio_managed_auth_schemes": [] if slug in accounts.unmanaged else schemes,
        "no_auth": not schemes,
        "is_local_toolkit": False,
        "deprecated": {"toolkitId": slug},
        "meta": {
            "description": f"The sandbox's {slug} tools.",
            "logo": "",
            "categories": [],
            "tools_count": len(tools),
            "triggers_count": 0,
            "version": max(tool.version for tool in tools),
            "created_at": _CREATED_AT,
            "updated_at": _CREATED_AT,
        },
    }


@dataclass(frozen=True)
class _PendingUpload:
    key: str
    mimetype: str
    md5: str


class FileStorage:
    def __init__(self) -> None:
        self.uploads: dict[str, bytes] = {}
        self._pending: dict[str, _PendingUpload] = {}

    def request_upload(self, context: RequestContext) -> SandboxReply:
        toolkit, tool, filename, mimetype, md5 = (
            required(context.request.body, name, str)
            for name in ("toolkit_slug", "tool_slug", "filename", "mimetype", "md5")
        )
        file_id = new_id("file")
        key = f"{toolkit}/{tool}/{file_id}/{filename}"
        self._pending[file_id] = _PendingUpload(key, mimetype, md5)
        url = f"{context.origin}{STORAGE_PATH}{file_id}"
        return SandboxReply.json(
            {
                "id": file_id,
                "key": key,
                "type": "new",
                "new_presigned_url": url,
                "newPresignedUrl": url,
                "metadata": {"storage_backend": "s3"},
            }
        )

    def store(self, context: RequestContext) -> SandboxReply:
        request = context.request
        pending = self._pending.get(request.path.removeprefix(STORAGE_PATH))
        if pending is None or request.method != "PUT":
            return SandboxReply.json(
                {"message": "PUT the file to the presigned URL of an upload request."}, 403
            )
        if request.headers.get("content-type") != pending.mimetype:
            return SandboxReply.json(
                {"message": "The content type must be the upload request's mimetype."}, 403
            )
        if hashlib.md5(context.content, usedforsecurity=False).hexdigest() != pending.md5:
            return SandboxReply.json(
                {"message": "The file's MD5, in hex, must be the upload request's md5."}, 400
            )
        self.uploads[pending.key] = context.content
        return SandboxReply(200)
