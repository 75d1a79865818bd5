"""Any MCP server as a provider."""

from claw_core.providers.mcp.provider import Mcp

__all__ = ["Mcp"]
