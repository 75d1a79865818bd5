"""Changing the profiles, MCP servers and limits of the claw.toml in claw's folder. Its other text stays as it is."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from claw_core.config import places
from claw_core.config.credentials import DEFAULT_PROFILE
from claw_core.config.files import exists, read_text, read_toml, save
from claw_core.config.schema import server_name
from claw_core.config.settings import Settings
from claw_core.config.syntax import literal, reference
from claw_core.errors import ClawError
from claw_core.serialization import sendable
from claw_core.text import squash

_HEADER = re.compile(r"[ \t]*\[.*\][ \t]*(#.*)?\s*")
_IMPORTED = "  # From `claw mcp import`."
_DOTENV_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def create_profile(name: str, *, user_id: str | None, mode: str | None) -> None:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        raise ClawError("A profile's name is up to 32 letters, digits, hyphens and underscores.")
    if name in Settings(profile=DEFAULT_PROFILE).profiles:
        raise ClawError(f"The profile {name} exists already. See `claw profile show {name}`.")
    fields = {"user_id": user_id, "supervision.mode": mode}
    _add_table(f"[profiles.{name}]", fields, lambda: Settings(profile=name))


def use_profile(name: str) -> None:
    save(places.profile_file(), Settings(profile=name).profile.value + "\n")


def add_server(
    name: str,
    *,
    url: str | None,
    token_variable: str | None,
    oauth: bool = False,
    command: Sequence[str],
    env: Sequence[str],
    check: Callable[[], object],
) -> None:
    """Each of `env` is NAME=VALUE, or a name whose variable is passed on. If `check` raises, nothing is added."""
    name = _new_server_name(name)
    pairs = [entry.partition("=") for entry in env]
    fields = {
        "url": url and literal(url),
        "token": token_variable and reference(token_variable),
        "oauth": oauth or None,
        "command": [literal(word) for word in command],
        "cwd": command and literal(str(Path.cwd())),  # So that relative paths mean the same from anywhere.
        "env": {key: literal(value) if has_value else reference(key) for key, has_value, value in pairs},
    }
    _add_table(f"[mcp.{name}]", fields, check)


def import_server(
    name: str, table: Mapping[str, Any], private: Mapping[str, str], check: Callable[[], object]
) -> None:
    """`private` holds the variables that the table names, which go into the .env in claw's folder."""
    name = _new_server_name(name)
    _change_variables(add=private)
    try:
        _add_table(f"[mcp.{name}]", table, check)
    except BaseException:
        _change_variables(remove=private)
        raise


def _new_server_name(name: str) -> str:
    name, path = server_name(name), _real_path()
    if exists(path) and _spelled(name, read_toml(path)):
        raise ClawError(f"The MCP server {name} exists already. Run `claw mcp remove {name}` first.")
    return name


def _change_variables(*, add: Mapping[str, str] | None = None, remove: Collection[str] = ()) -> None:
    """Only the lines that an import wrote are removed."""
    path = places.dotenv_file().resolve()
    before = read_text(path).split("\n") if exists(path) else []
    lines = [line for line in before if not (line.endswith(_IMPORTED) and line.partition("=")[0] in remove)]
    if not add and lines == before:
        return
    lines = lines[:-1] if lines[-1:] == [""] else lines
    for name, value in (add or {}).items():
        lines.append(f'{name}="{sendable(value).translate(_DOTENV_ESCAPES)}"{_IMPORTED}')
    save(path, "".join(f"{line}\n" for line in lines))


def remove_server(name: str) -> None:
    path = _real_path()
    wanted = read_toml(path) if exists(path) else {}
    if not (spelled := _spelled(server_name(name), wanted)):
        raise ClawError(f"{path} has no [mcp.{name}]. `claw mcp list` says where each server is set.")
    removed = wanted["mcp"].pop(spelled)
    text = _without_tables(read_text(path), lambda header: _spelled(spelled.lower(), header) is not None)
    # Lines are cut by their look, so the result is checked by its meaning.
    left = _parsed(text)
    if left is None or {"mcp": {}} | left != wanted:
        raise ClawError(f"{path} has {name} in a form that cannot be cut out. Remove it there by hand.")
    save(path, text)
    _change_variables(
        remove={name for name in re.findall(r"\$\{(\w+)\}", str(removed)) if f"{{{name}}}" not in text}
    )


def add_limit(table: Mapping[str, Any]) -> None:
    users = [literal(pattern) for pattern in table.get("users", ())]
    _add_table("[[supervision.limits]]", {**table, "users": users}, Settings)


def remove_limit(number: int) -> str:
    """Gives its tool. The general limits of this file come first among those in force, so its numbers are theirs."""
    path = _real_path()
    wanted = read_toml(path) if exists(path) else {}
    limits = _limits_in(wanted)
    if not (isinstance(limits, list) and number <= len(limits)):
        in_force = Settings().find("supervision.limits")
        if number > len(in_force.value):
            raise ClawError(f"There is no limit {number}. See `claw limits list`.")
        raise ClawError(f"Limit {number} must be removed by hand. The limits are set in {in_force.source}.")
    tool = Settings().get("supervision.limits")[number - 1]["tool"]
    del limits[number - 1]
    seen = 0

    def is_part_of_it(header: dict[str, Any]) -> bool:
        nonlocal seen
        seen += isinstance(_limits_in(header), list)  # [supervision.limits.total] belongs to the one before.
        return seen == number and _limits_in(header) is not None

    text = _without_tables(read_text(path), is_part_of_it)
    left = _parsed(text)
    if left is None or _without_empty(left) != _without_empty(wanted):
        raise ClawError(
            f"{path} has limit {number} in a form that cannot be cut out. Remove it there by hand."
        )
    save(path, text)
    return str(tool)


def _limits_in(table: dict[str, Any]) -> Any:
    found: Any = table
    for name in ("supervision", "limits"):
        members = found.items() if isinstance(found, dict) else ()
        found = next((member for key, member in members if squash(key) == name), None)
    return found


def _without_empty(table: dict[str, Any]) -> dict[str, Any]:
    members = {key: _without_empty(item) if isinstance(item, dict) else item for key, item in table.items()}
    return {key: item for key, item in members.items() if item not in ({}, [])}


def _spelled(name: str, table: dict[str, Any]) -> str | None:
    servers = table.get("mcp")
    if not isinstance(servers, dict):
        return None
    return next((key for key in servers if key.lower() == name), None)


def _without_tables(text: str, is_unwanted: Callable[[dict[str, Any]], bool]) -> str:
    """`is_unwanted` is given each table's header, parsed, in the file's order."""
    kept: list[str] = []
    comments: list[str] = []  # Those after the table's last key belong to what follows.
    is_inside = False
    for line in text.splitlines(keepends=True):
        if _HEADER.fullmatch(line) and (header := _parsed(line)):
            kept += comments
            comments, is_inside = [], is_unwanted(header)
        if not is_inside:
            kept.append(line)
        elif line.lstrip().startswith("#") or (comments and not line.strip()):
            comments.append(line)
        elif line.strip():
            comments = []
    left = "".join(kept + comments).rstrip()
    return f"{left}\n" if left else ""


def _real_path() -> Path:
    return places.own_config_file().resolve()  # So that a link into a folder of dotfiles stays a link.


def _add_table(header: str, fields: Mapping[str, Any], check: Callable[[], object]) -> None:
    """Empty fields are left out. `check` is called once the file is saved; if it raises, the file is put back."""
    path = _real_path()
    before = read_text(path) if exists(path) else ""
    lines = "".join(f"{key} = {_toml(value)}\n" for key, value in fields.items() if value or value == 0)
    text = f"{before.rstrip()}\n\n{header}\n{lines}".lstrip()
    if _parsed(text) is None:
        raise ClawError(f"{header} cannot be added to {path} as it is written. Add it there by hand.")
    save(path, text)
    try:
        check()
    except BaseException:
        save(path, before)
        raise


def _parsed(text: str) -> dict[str, Any] | None:
    """None unless it is TOML that can be saved as UTF-8."""
    with suppress(tomllib.TOMLDecodeError, UnicodeError):
        return tomllib.loads(text.encode().decode())
    return None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
