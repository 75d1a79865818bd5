"""Adding MCP servers to the user's own claw.toml, and removing them. The rest of its text stays as it is."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from claw_core.config import places
from claw_core.config.files import exists, read_text, read_toml, save
from claw_core.config.schema import server_name
from claw_core.errors import ClawError

_HEADER = re.compile(r"[ \t]*\[.*\][ \t]*(#.*)?\s*")


def add(name: str, fields: Mapping[str, Any], check: Callable[[], object]) -> None:
    """`check` is called once the file is saved. If it raises, the file is put back."""
    name, path = server_name(name), places.own_config_file().resolve()  # A link stays a link.
    before = read_text(path) if exists(path) else ""
    if before and _spelled(name, read_toml(path)):
        raise ClawError(f"The MCP server {name} exists already. Run `claw mcp remove {name}` first.")
    lines = "".join(f"{key} = {_toml(value)}\n" for key, value in fields.items() if value)
    text = f"{before.rstrip()}\n\n[mcp.{name}]\n{lines}".lstrip()
    if _parsed(text) is None:
        raise ClawError(f"This server cannot be added to {path} as it is written. Add it there by hand.")
    save(path, text)
    try:
        check()
    except BaseException:
        save(path, before)
        raise


def remove(name: str) -> None:
    path = places.own_config_file().resolve()
    wanted = read_toml(path) if exists(path) else {}
    if not (spelled := _spelled(server_name(name), wanted)):
        raise ClawError(f"{path} has no [mcp.{name}]. `claw mcp list` says where each server is set.")
    del wanted["mcp"][spelled]
    text = _without_table(read_text(path), spelled)
    # Lines are cut by their look, so the result is checked by its meaning.
    if (left := _parsed(text)) is None or {"mcp": {}} | left != wanted:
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
        if _HEADER.fullmatch(line) and (header := _parsed(line)):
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


def _parsed(text: str) -> dict[str, Any] | None:
    with suppress(tomllib.TOMLDecodeError, UnicodeError):
        return tomllib.loads(text.encode().decode())
    return None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
