"""The defaults that claw.toml and the constructors share. This module imports nothing."""

# Supervision.
MODE = "enforce"
APPROVAL_SECONDS = 86_400
IDLE_SECONDS = 7 * 86_400
TRACE_DAYS = 30
TRACE_CONTENT = False

# Providers.
ARCADE_URL = "https://api.arcade.dev"
COMPOSIO_URL = "https://backend.composio.dev"
CACHE_SECONDS = 300
TIMEOUT = 60
RETRIES = 2
MCP_PREFIX = "mcp"
