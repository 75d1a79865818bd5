"""The settings of claw.toml: each one's default, its variable, and how several files combine.

Every program reads this table, so it needs no pydantic. The type of each setting is in `models`.
"""

import re
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError

#: From the loosest to the strictest.
MODES = ("off", "log", "advise", "enforce")

# The defaults that claw.toml shares with `Supervisor`'s parameters.
DEFAULT_MODE = "enforce"
DEFAULT_APPROVAL_SECONDS = 86_400
DEFAULT_IDLE_SECONDS = 7 * 86_400
DEFAULT_INTENT_SECONDS = 10
DEFAULT_TRACE_DAYS = 30
DEFAULT_TRACE_CONTENT = False

_DEFAULT_TIMEOUT = 60
_DEFAULT_RETRIES = 2


@dataclass(frozen=True, slots=True)
class Setting:
    default: Any = None
    variable: str | None = None
    #: It must come from a variable, and is never shown.
    is_secret: bool = False
    #: A later file or profile adds to it, and so cannot take an earlier one's refusals away.
    adds_up: bool = False


def _vendor(name: str, address: str) -> dict[str, Setting]:
    return {
        "api_key": Setting(variable=f"{name.upper()}_API_KEY", is_secret=True),
        "base_url": Setting(address, f"{name.upper()}_BASE_URL"),
        "user_id": Setting(variable=f"{name.upper()}_USER_ID"),
        "enabled": Setting(True),
        "prefix": Setting(name),
        "consent_links": Setting(True),
        "cache_seconds": Setting(300),
        "timeout": Setting(_DEFAULT_TIMEOUT),
        "retries": Setting(_DEFAULT_RETRIES),
        "default_tools": Setting(True),
        "toolkits": Setting({}),
    }


SECTIONS: dict[str, dict[str, Setting]] = {
    "": {
        "user_id": Setting(variable="CLAW_USER_ID"),
        "user_from": Setting("config"),
        "allow": Setting(),
        "deny": Setting([], adds_up=True),
        "fixed_arguments": Setting([], adds_up=True),
        "store": Setting(variable="CLAW_STORE"),
        "token_key": Setting(variable="CLAW_TOKEN_KEY", is_secret=True),
    },
    "arcade": {**_vendor("arcade", "https://api.arcade.dev"), "api_toolkits": Setting(False)},
    "composio": {
        **_vendor("composio", "https://backend.composio.dev"),
        "auth_config_ids": Setting([]),
        "upload_folders": Setting([]),
        "webhook_secret": Setting(variable="COMPOSIO_WEBHOOK_SECRET", is_secret=True),
        "download_folder": Setting(),
        "max_download_bytes": Setting(25 * 1024 * 1024),
    },
    "supervision": {
        "mode": Setting(DEFAULT_MODE),
        "rules": Setting([], adds_up=True),
        "limits": Setting([], adds_up=True),
        "tiers": Setting({}),
        "disabled_hooks": Setting([]),
        "approval_seconds": Setting(DEFAULT_APPROVAL_SECONDS),
        "idle_seconds": Setting(DEFAULT_IDLE_SECONDS),
        "intent_seconds": Setting(DEFAULT_INTENT_SECONDS),
        "trusted_tools": Setting([]),
        "trace_days": Setting(DEFAULT_TRACE_DAYS),
        "trace_content": Setting(DEFAULT_TRACE_CONTENT),
    },
    "notices": {
        "console_url": Setting(variable="CLAW_CONSOLE_URL"),
        "webhook_url": Setting(variable="CLAW_WEBHOOK_URL"),
        "webhook_secret": Setting(variable="CLAW_WEBHOOK_SECRET", is_secret=True),
        # Whoever has this address can post to the channel.
        "slack_url": Setting(variable="CLAW_SLACK_URL", is_secret=True),
    },
    "relay": {"url": Setting(variable="ARC_RELAY"), "token": Setting(variable="ARC_TOKEN", is_secret=True)},
}

#: By dotted name, such as "arcade.timeout".
KEYS = {
    f"{section}.{name}".lstrip("."): key for section, keys in SECTIONS.items() for name, key in keys.items()
}

#: Those of each [mcp.NAME].
MCP_KEYS = {
    "url": Setting(),
    "token": Setting(is_secret=True),
    "headers": Setting(),
    "user_headers": Setting(),
    "oauth": Setting(False),
    "redirect_url": Setting(),
    "issuer": Setting(),
    "client_id": Setting(),
    "client_secret": Setting(is_secret=True),
    "client_metadata_url": Setting(),
    "scopes": Setting(),
    "list_as": Setting(),
    "command": Setting(),
    "env": Setting(),
    "cwd": Setting(),
    "enabled": Setting(True),
    "prefix": Setting("mcp"),
    "timeout": Setting(_DEFAULT_TIMEOUT),
    "total_timeout": Setting(600.0),
    "required": Setting(False),
    "retries": Setting(_DEFAULT_RETRIES),
}


def server_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name.strip())):
        raise ClawError("An MCP server's name is a letter, then up to 31 letters, digits, - and _.")
    return name.strip().lower()


def key_of(name: str) -> Setting:
    return MCP_KEYS[name.rpartition(".")[2]] if name.startswith("mcp.") else KEYS[name]


def may_hold_secrets(name: str) -> bool:
    """Whether it is a table of what an MCP server is handed."""
    return name.startswith("mcp.") and name.endswith((".env", ".headers", ".user_headers"))
