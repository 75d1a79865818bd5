"""The token that a host must show over HTTP."""

import secrets

from claw_core.config import places
from claw_core.config.credentials import checked_key
from claw_core.config.files import exists, read_text, save
from claw_core.errors import ClawError

_VARIABLE = "CLAW_MCP_TOKEN"
_SHORTEST = 16


def serving_token() -> tuple[str, str]:
    """The token, and where it is kept. Without the variable, a private file is made on first use."""
    token, source = places.environment(_VARIABLE), _VARIABLE
    if token is None:
        path = places.mcp_token_file()
        if not exists(path):
            save(path, secrets.token_urlsafe(32) + "\n")
        token, source = read_text(path), str(path)
    token = checked_key(token, f"The token in {source}")
    if len(token) < _SHORTEST:
        raise ClawError(f"The token in {source} is too short. Use {_SHORTEST} characters or more.")
    return token, source
