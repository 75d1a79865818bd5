"""Toolkits, as worked out from the served tools."""

import json

from ..catalog import ServedTool, Shelf
from ..exchange import Exchange, Json, Reply
from ..paging import cursor_page
from .errors import not_found

_CREATED_AT = "2026-01-01T00:00:00Z"


class ToolkitRoutes:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def list(self, exchange: Exchange) -> Reply:
        search = exchange.request.query.get("search", "").lower()
        toolkits = [tools for slug, tools in sorted(self._shelf.toolkits.items()) if search in slug]
        return cursor_page(exchange, toolkits, lambda tools: json.dumps(_toolkit(tools)))

    def get(self, exchange: Exchange, slug: str) -> Reply:
        tools = self._shelf.of_toolkit(slug)
        if not tools:
            raise not_found("Toolkit", slug)
        toolkit = _toolkit(tools)
        scopes = {"available": sorted({scope for tool in tools for scope in tool.scopes})}
        toolkit["enabled"] = True
        toolkit["composio_managed_auth"] = (
            [] if toolkit["no_auth"] else [{"mode": "OAUTH2", "scopes": scopes}]
        )
        toolkit["meta"]["available_versions"] = sorted({tool.version for tool in tools}, reverse=True)
        toolkit["deprecated"]["rawProxyInfoByAuthSchemes"] = []
        return Reply.json(toolkit)


def _toolkit(tools: list[ServedTool]) -> Json:
    slug = tools[0].toolkit
    schemes = ["OAUTH2"] if any(tool.provider for tool in tools) else []
    return {
        "slug": slug,
        "name": slug,
        "type": "native",
        "auth_schemes": schemes,
        "composio_managed_auth_schemes": schemes,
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
