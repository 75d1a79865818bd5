"""The keys of claw.toml, and what each takes."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError

SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("text in quotes")
    return str(value).strip()


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "on", "off", "yes", "no", "1", "0"):
        raise ValueError("true or false")
    return word in ("true", "on", "yes", "1")


def number(value: Any) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < float("inf"):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError("a number, 0 or more")


def count(value: Any) -> int:
    if not number(value).is_integer():
        raise ValueError("a whole number")
    return int(number(value))


def texts(value: Any) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise ValueError('a list of text, such as ["a", "b"]')
    return [item.strip() for item in listed]


def switches(value: Any) -> dict[str, bool]:
    if isinstance(value, dict):
        return {name.strip(): switch(on) for name, on in value.items()}
    return dict.fromkeys(texts(value), True)


def names_or_table(value: Any) -> list[str] | dict[str, str]:
    return {name: text(item) for name, item in value.items()} if isinstance(value, dict) else texts(value)


def text_table(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('a table, such as { NAME = "value" }')
    return {name: text(item) for name, item in value.items()}


def command_line(value: Any) -> list[str]:
    """A program and its arguments. Text is split as a shell would, but no shell runs it."""
    try:
        if isinstance(value, str):
            value = shlex.split(value.replace("\\", "\\\\") if os.name == "nt" else value)
        if isinstance(value, list) and all(isinstance(word, str) for word in value) and value[0].strip():
            return value
    except (ValueError, IndexError):
        pass
    raise ValueError('a program and its arguments, such as ["python", "server.py"]')


def server_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name.strip())):
        raise ClawError("An MCP server's name is a letter, then up to 31 letters, digits, - and _.")
    return name.strip().lower()


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return word

    return read


def as_is(value: Any) -> Any:
    return value


@dataclass(frozen=True, slots=True)
class Key:
    read: Callable[[Any], Any]
    default: Any = None
    variable: str | None = None
    #: It must come from a variable, and is never shown.
    is_secret: bool = False
    #: It could send a key or a file elsewhere, or start a command, so a file that was merely found cannot set it.
    needs_trust: bool = False


def _vendor(name: str, address: str) -> dict[str, Key]:
    return {
        "api_key": Key(text, None, f"{name.upper()}_API_KEY", is_secret=True),
        "base_url": Key(text, address, f"{name.upper()}_BASE_URL", needs_trust=True),
        "user_id": Key(text, None, f"{name.upper()}_USER_ID"),
        "enabled": Key(switch, True),
        "prefix": Key(text, name),
        "consent_links": Key(switch, True),
        "cache_seconds": Key(number, 300),
        "timeout": Key(number, 60),
        "retries": Key(count, 2),
        "default_tools": Key(switch, True),
        "toolkits": Key(switches, {}),
    }


MODES = ("off", "log", "advise", "enforce")

SECTIONS: dict[str, dict[str, Key]] = {
    "": {
        "user_id": Key(text, None, "CLAW_USER_ID"),
        "user_from": Key(one_of("config", "profile", "session"), "config"),
        "allow": Key(texts),
        "deny": Key(texts, []),
        "store": Key(text, None, "CLAW_STORE"),
    },
    "arcade": _vendor("arcade", "https://api.arcade.dev") | {"api_toolkits": Key(switch, False)},
    "composio": _vendor("composio", "https://backend.composio.dev")
    | {"auth_config_ids": Key(names_or_table, []), "upload_folders": Key(texts, [], needs_trust=True)},
    "supervision": {
        "mode": Key(one_of(*MODES), "enforce"),
        "rules": Key(as_is, []),
        "tiers": Key(as_is, {}),
        "disabled_hooks": Key(texts, []),
        "approval_seconds": Key(number, 86_400),
        "idle_seconds": Key(number, 7 * 86_400),
        "trace_days": Key(number, 30),
        "trace_content": Key(switch, False),
    },
    "relay": {
        "url": Key(text, None, "ARC_RELAY", needs_trust=True),
        "token": Key(text, None, "ARC_TOKEN", is_secret=True),
    },
}

KEYS = {
    f"{section}.{name}".lstrip("."): key for section, keys in SECTIONS.items() for name, key in keys.items()
}

#: Those of each [mcp.NAME]. A file that was merely found can only switch a server off.
MCP_KEYS = {
    "url": Key(text),
    "token": Key(text, is_secret=True),
    "headers": Key(text_table),
    "command": Key(command_line),
    "env": Key(text_table),
    "cwd": Key(text),
    "enabled": Key(switch, True),
    "prefix": Key(text, "mcp"),
    "timeout": Key(number, 60),
    "retries": Key(count, 2),
}


def key_of(name: str) -> Key:
    return MCP_KEYS[name.rpartition(".")[2]] if name.startswith("mcp.") else KEYS[name]


def may_hold_secrets(name: str) -> bool:
    """Whether it is a table of what an MCP server is handed."""
    return name.startswith("mcp.") and name.endswith((".env", ".headers"))
