"""The keys of claw.toml, and what each takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from claw_core.config import readers, tightening
from claw_core.errors import ClawError

SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")


@dataclass(frozen=True, slots=True)
class _Key:
    read: Callable[[Any], Any]
    default: Any = None
    variable: str | None = None
    #: It must come from a variable, and is never shown.
    is_secret: bool = False
    #: A later file or profile adds to it, and so cannot take an earlier one's refusals away.
    adds_up: bool = False
    #: Which values a file that was only found may give it. With no test here, every value needs trust.
    tightens: tightening.Test = tightening.never
    #: A file that was only found may also set it where the user's own settings choose no tools.
    chooses_tools: bool = False


def _vendor(name: str, address: str) -> dict[str, _Key]:
    return {
        "api_key": _Key(
            readers.text, None, f"{name.upper()}_API_KEY", is_secret=True, tightens=tightening.unchanged
        ),
        "base_url": _Key(readers.text, address, f"{name.upper()}_BASE_URL"),
        "user_id": _Key(readers.text, None, f"{name.upper()}_USER_ID"),
        "enabled": _Key(readers.switch, True, tightens=tightening.not_above),
        # Rules and hooks may know a tool by the name that starts with it.
        "prefix": _Key(readers.text, name, tightens=tightening.unchanged),
        "consent_links": _Key(readers.switch, True, tightens=tightening.not_above),
        # These three change neither what may be called, nor whether a write can be sent again.
        "cache_seconds": _Key(readers.number, 300, tightens=tightening.always),
        "timeout": _Key(readers.number, 60, tightens=tightening.always),
        "retries": _Key(readers.count, 2, tightens=tightening.always),
        "default_tools": _Key(readers.switch, True, tightens=tightening.unchanged, chooses_tools=True),
        "toolkits": _Key(readers.switches, {}, tightens=tightening.only_switches_off, chooses_tools=True),
    }


def _retention(default: float) -> _Key:
    return _Key(readers.number, default, tightens=tightening.longer_than_default(default))


#: From the loosest to the strictest.
MODES = ("off", "log", "advise", "enforce")

SECTIONS: dict[str, dict[str, _Key]] = {
    "": {
        "user_id": _Key(readers.text, None, "CLAW_USER_ID"),
        "user_from": _Key(
            readers.one_of("config", "profile", "session"), "config", tightens=tightening.unchanged
        ),
        "allow": _Key(readers.texts, tightens=tightening.subset, chooses_tools=True),
        "deny": _Key(readers.texts, [], adds_up=True, tightens=tightening.always),
        "store": _Key(readers.text, None, "CLAW_STORE"),
    },
    "arcade": {
        **_vendor("arcade", "https://api.arcade.dev"),
        # It widens every wildcard, those in the user's code too.
        "api_toolkits": _Key(readers.switch, False, tightens=tightening.not_above),
    },
    "composio": {
        **_vendor("composio", "https://backend.composio.dev"),
        "auth_config_ids": _Key(readers.names_or_table, [], tightens=tightening.unchanged),
        "upload_folders": _Key(readers.texts, [], tightens=tightening.subset),
    },
    "supervision": {
        "mode": _Key(readers.one_of(*MODES), "enforce", tightens=tightening.not_earlier_in(MODES)),
        "rules": _Key(readers.as_is, [], adds_up=True, tightens=tightening.only_refuses),
        "tiers": _Key(readers.as_is, {}, tightens=tightening.only_the_top_tier),
        "disabled_hooks": _Key(readers.texts, [], tightens=tightening.subset),
        "approval_seconds": _Key(readers.number, 86_400, tightens=tightening.not_above),
        "idle_seconds": _retention(7 * 86_400),
        "trace_days": _retention(30),
        "trace_content": _Key(readers.switch, False, tightens=tightening.unchanged),
    },
    "relay": {
        "url": _Key(readers.text, None, "ARC_RELAY"),
        "token": _Key(readers.text, None, "ARC_TOKEN", is_secret=True),
    },
}

KEYS = {
    f"{section}.{name}".lstrip("."): key for section, keys in SECTIONS.items() for name, key in keys.items()
}

#: Those of each [mcp.NAME].
MCP_KEYS = {
    "url": _Key(readers.text),
    "token": _Key(readers.text, is_secret=True),
    "headers": _Key(readers.text_table),
    "command": _Key(readers.command_line),
    "env": _Key(readers.text_table),
    "cwd": _Key(readers.text),
    "enabled": _Key(readers.switch, True, tightens=tightening.off),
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
