"""Telling MCP servers from other providers, without importing their code into a program that has none."""

from typing import TYPE_CHECKING, TypeGuard

from claw_core.providers.base import Provider

if TYPE_CHECKING:
    from claw_core.providers.mcp import Mcp
    from claw_core.providers.mcp.user_provider import McpWithOAuth


def is_mcp(provider: Provider) -> TypeGuard["Mcp"]:
    return provider.vendor == "Mcp"


def is_mcp_with_oauth(provider: Provider) -> TypeGuard["McpWithOAuth"]:
    """Takes one of a toolbox's providers, since only a toolbox gives a server a place for its tokens."""
    return is_mcp(provider) and provider.per_user is not None and provider.per_user.oauth is not None
