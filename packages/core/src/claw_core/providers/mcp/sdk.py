"""Whether the optional MCP SDK is there."""

from claw_core.errors import ClawError


def require_sdk() -> None:
    try:
        from mcp import Client  # noqa: F401  Version 1 has none.
    except ImportError:
        raise ClawError(
            "MCP needs version 2.4 or later of the mcp package. Install claw-core with its mcp extra: "
            '"claw-core[mcp]".'
        ) from None
