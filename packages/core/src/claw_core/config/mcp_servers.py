"""Adding MCP servers to the user's own claw.toml, and removing them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from claw_core.config.files import exists, read_text, read_toml, save
from claw_core.config.own_file import add_table, parsed, real_path
from claw_core.config.schema import server_name
from claw_core.config.variables import literal, reference
from claw_core.errors import ClawError

_HEADER = re.compile(r"[ \t]*\[.*\][ \t]*(#.*)?\s*")


def add(
    name: str,
    *,
    url: str | None,
    token_variable: str | None,
    command: Sequence[str],
    env: Sequence[str],
    check: Callable[[], object],
) -> None:
    """Each of `env` is NAME=VALUE, or a name whose variable is passed on. If `check` raises, nothing is added."""
    name, path = server_name(name), real_path()
    if exists(path) and _spelled(name, read_toml(path)):
        raise ClawError(f"The MCP server {name} exists already. Run `claw mcp remove {name}` first.")
    pairs = [entry.partition("=") for entry in env]
    fields = {
        "url": url and literal(url),
        "token": token_variable and reference(token_variable),
        "command": [literal(word) for word in command],
        "cwd": command and literal(str(Path.cwd())),  # So that relative paths mean the same from anywhere.
        "env": {key: literal(value) if has_value else reference(key) for key, has_value, value in pairs},
    }
    add_table(f"mcp.{name}", fields, check)


def remove(name: str) -> None:
    path = real_path()
    wanted = read_toml(path) if exists(path) else {}
    if not (spelled := _spelled(server_name(name), wanted)):
        raise ClawError(f"{path} has no [mcp.{name}]. `claw mcp list` says where each server is set.")
    del wanted["mcp"][spelled]
    text = _without_table(read_text(path), spelled)
    # Lines are cut by their look, so the result is checked by its meaning.
    if (left := parsed(text)) is None or {"mcp": {}} | left != wanted:
        raise ClawError(f"{path} has {name} in a form that cannot be cut out. Remove it there by hand.")
    save(path, text)


def _spelled(name: str, table: dict[str, Any]) -> str | None:
    servers = table.get("mcp")
    return next((key for key in servers if key.lower() == name), None) if isinstance(servers, dict) else None


def _without_table(text: str, name: str) -> str:
    kept: list[str] = []
    comments: list[str] = []  # Those after the table's last key belong to what follows.
    is_inside = False
    for line in text.splitlines(keepends=True):
        if _HEADER.fullmatch(line) and (header := parsed(line)):
            kept += comments
            comments, is_inside = [], _spelled(name.lower(), header) is not None
        if not is_inside:
            kept.append(line)
        elif line.lstrip().startswith("#") or (comments and not line.strip()):
            comments.append(line)
        elif line.strip():
            comments = []
    left = "".join(kept + comments).rstrip()
    return left and f"{left}\n"
