"""Listing and executing tools."""

import json

from ..apps import AppError
from ..catalog import ServedTool, Shelf
from ..exchange import Exchange, Json, Reply, optional
from ..paging import cursor_page
from ..runner import Runner
from ..stamps import new_id
from .accounts import Account, Accounts
from .errors import refusal


class ToolRoutes:
    def __init__(self, shelf: Shelf, accounts: Accounts, runner: Runner) -> None:
        self._shelf = shelf
        self._accounts = accounts
        self._runner = runner

    def list(self, exchange: Exchange) -> Reply:
        return cursor_page(exchange, _selected(exchange, self._shelf), lambda tool: tool.json)

    def get(self, exchange: Exchange, slug: str) -> Reply:
        version = exchange.request.query.get("version") or _pinned_version(exchange, self._find(slug))
        return Reply.json_text(self._find(slug, _unless_latest(version)).json)

    def execute(self, exchange: Exchange, slug: str) -> Reply:
        body = exchange.request.body
        version = _unless_latest(optional(body, "version", str))
        tool = self._find(slug, version)
        arguments = optional(body, "arguments", dict) or {}
        user_id = optional(body, "user_id", str) or optional(body, "entity_id", str)
        account_id = optional(body, "connected_account_id", str)
        if account_id and not user_id:
            message = "user_id is required with connected_account_id"
            raise refusal(400, 400, "ActionExecute_ConnectedAccountEntityIdRequired", message)
        user_id = user_id or "default"
        if tool.provider and self._account(user_id, tool.toolkit, account_id).revoked_at_provider:
            return _failure(401, f"The {tool.toolkit} service no longer accepts this account's token.")
        try:
            return _result(self._runner.run(tool, version, user_id, arguments))
        except AppError as error:
            return _failure(error.status, str(error))

    def _find(self, slug: str, version: str | None = None) -> ServedTool:
        tool = self._shelf.find(slug, version)
        if tool is None:
            wanted = f"{slug} at version {version}" if version else slug
            raise refusal(404, 2401, "Tool_ToolNotFound", f"Tool {wanted} not found")
        return tool

    def _account(self, user_id: str, toolkit: str, account_id: str | None) -> Account:
        accounts = self._accounts
        account = accounts.by_id.get(account_id) if account_id else accounts.default(user_id, toolkit)
        if account and account.link.user_id != user_id:
            message = f"Connected account {account.id} belongs to another user"
            raise refusal(400, 1812, "ActionExecute_ConnectedAccountEntityIdMismatch", message)
        if account and account.status == "EXPIRED":
            message = f"The {toolkit} account {account.id} has expired"
            raise refusal(410, 1820, "ActionExecute_ConnectedAccountExpired", message)
        if account is None or account.status != "ACTIVE" or account.config.toolkit != toolkit:
            message = f"User {user_id} has no connected account for {toolkit}"
            raise refusal(404, 1810, "ActionExecute_ConnectedAccountNotFound", message)
        return account


def _selected(exchange: Exchange, shelf: Shelf) -> list[ServedTool]:
    if slugs := exchange.listed("tool_slugs"):
        return _at_pinned_versions(exchange, shelf, [t for t in map(shelf.find, dict.fromkeys(slugs)) if t])
    query = exchange.request.query
    toolkits = dict.fromkeys(slug.lower() for slug in exchange.listed("toolkit_slug"))
    tools = [tool for toolkit in toolkits for tool in shelf.of_toolkit(toolkit)] if toolkits else shelf.tools
    tools = _at_pinned_versions(exchange, shelf, tools)
    if query.get("important") == "true":
        tools = [tool for tool in tools if "important" in tool.tags]
    if query.get("include_deprecated") == "false":
        tools = [tool for tool in tools if not tool.deprecated]
    if tags := set(exchange.listed("tags")):
        tools = [tool for tool in tools if tags.intersection(tool.tags)]
    if words := (query.get("query") or query.get("search") or "").lower().split():
        tools = [tool for tool in tools if _mentions(tool, words)]
    return tools


def _at_pinned_versions(exchange: Exchange, shelf: Shelf, tools: list[ServedTool]) -> list[ServedTool]:
    return [found for tool in tools if (found := shelf.find(tool.name, _pinned_version(exchange, tool)))]


def _pinned_version(exchange: Exchange, tool: ServedTool) -> str | None:
    query = exchange.request.query
    return _unless_latest(query.get(f"toolkit_versions[{tool.toolkit}]") or query.get("toolkit_versions"))


def _unless_latest(version: str | None) -> str | None:
    return None if version == "latest" else version


def _mentions(tool: ServedTool, words: list[str]) -> bool:
    text = f"{tool.name} {json.loads(tool.json).get('description')}".lower()
    return all(word in text for word in words)


def _failure(status: int, message: str) -> Reply:
    return _result({"message": message, "status_code": status}, error=message)


def _result(data: Json, error: str | None = None) -> Reply:
    return Reply.json({"data": data, "error": error, "successful": error is None, "log_id": new_id("log")})
