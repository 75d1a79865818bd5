"""claw as an MCP server."""
