"""The keys of claw.toml, and what each takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from claw_core.config import readers
from claw_core.errors import ClawError

SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")


@dataclass(frozen=True, slots=True)
class _Key:
    read: Callable[[Any], Any]
    default: Any = None
    variable: str | None = None
    #: It must come from a variable, and is never shown.
    is_secret: bool = False
    #: It could send a key or a file elsewhere, or start a command, so a file that was merely found cannot set it.
    needs_trust: bool = False
    #: A later file or profile adds to it, and so cannot take an earlier one's refusals away.
    adds_up: bool = False


def _vendor(name: str, address: str) -> dict[str, _Key]:
    return {
        "api_key": _Key(readers.text, None, f"{name.upper()}_API_KEY", is_secret=True),
        "base_url": _Key(readers.text, address, f"{name.upper()}_BASE_URL", needs_trust=True),
        "user_id": _Key(readers.text, None, f"{name.upper()}_USER_ID"),
        "enabled": _Key(readers.switch, True),
        "prefix": _Key(readers.text, name),
        "consent_links": _Key(readers.switch, True),
        "cache_seconds": _Key(readers.number, 300),
        "timeout": _Key(readers.number, 60),
        "retries": _Key(readers.count, 2),
        "default_tools": _Key(readers.switch, True),
        "toolkits": _Key(readers.switches, {}),
    }


MODES = ("off", "log", "advise", "enforce")

SECTIONS: dict[str, dict[str, _Key]] = {
    "": {
        "user_id": _Key(readers.text, None, "CLAW_USER_ID"),
        "user_from": _Key(readers.one_of("config", "profile", "session"), "config"),
        "allow": _Key(readers.texts),
        "deny": _Key(readers.texts, [], adds_up=True),
        "store": _Key(readers.text, None, "CLAW_STORE"),
    },
    "arcade": _vendor("arcade", "https://api.arcade.dev") | {"api_toolkits": _Key(readers.switch, False)},
    "composio": _vendor("composio", "https://backend.composio.dev")
    | {
        "auth_config_ids": _Key(readers.names_or_table, []),
        "upload_folders": _Key(readers.texts, [], needs_trust=True),
    },
    "supervision": {
        "mode": _Key(readers.one_of(*MODES), "enforce"),
        "rules": _Key(readers.as_is, [], adds_up=True),
        "tiers": _Key(readers.as_is, {}),
        "disabled_hooks": _Key(readers.texts, []),
        "approval_seconds": _Key(readers.number, 86_400),
        "idle_seconds": _Key(readers.number, 7 * 86_400),
        "trace_days": _Key(readers.number, 30),
        "trace_content": _Key(readers.switch, False),
    },
    "relay": {
        "url": _Key(readers.text, None, "ARC_RELAY", needs_trust=True),
        "token": _Key(readers.text, None, "ARC_TOKEN", is_secret=True),
    },
}

KEYS = {
    f"{section}.{name}".lstrip("."): key for section, keys in SECTIONS.items() for name, key in keys.items()
}

#: Those of each [mcp.NAME]. A file that was merely found can only switch a server off.
MCP_KEYS = {
    "url": _Key(readers.text),
    "token": _Key(readers.text, is_secret=True),
    "headers": _Key(readers.text_table),
    "command": _Key(readers.command_line),
    "env": _Key(readers.text_table),
    "cwd": _Key(readers.text),
    "enabled": _Key(readers.switch, True),
    "prefix": _Key(readers.text, "mcp"),
    "timeout": _Key(readers.number, 60),
    "retries": _Key(readers.count, 2),
}


def server_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name.strip())):
        raise ClawError("An MCP server's name is a letter, then up to 31 letters, digits, - and _.")
    return name.strip().lower()


def key_of(name: str) -> _Key:
    return MCP_KEYS[name.rpartition(".")[2]] if name.startswith("mcp.") else KEYS[name]


def may_hold_secrets(name: str) -> bool:
    """Whether it is a table of what an MCP server is handed."""
    return name.startswith("mcp.") and name.endswith((".env", ".headers"))
