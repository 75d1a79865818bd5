"""One claw.toml: its profiles, and what it may not hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claw_core.config import trusted_files
from claw_core.config.files import known_keys, parse_toml, read_text
from claw_core.config.places import IN_MEMORY, full_path
from claw_core.config.schema import MCP_KEYS, SECRET_NAME, SECTIONS, key_of, may_hold_secrets, server_name
from claw_core.config.variables import expand, is_reference
from claw_core.errors import ClawError
from claw_core.redaction import keep_secret, looks_like_a_key

_SECRET_ENTRY = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")
_TABLES = [name for name in SECTIONS if name]
_TOP_KEYS = [*SECTIONS[""], *_TABLES, "mcp"]

_Variables = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class Value:
    value: Any = field(repr=False)
    source: str
    has_variables: bool = False


class ConfigFile:
    """`is_found` is true for a file that nobody named, which has no trust until `claw trust` gives it."""

    def __init__(self, path: Path, *, is_found: bool = False) -> None:
        self.path = path
        self.text = read_text(path)
        self.is_trusted = not is_found or trusted_files.is_trusted(path, self.text)
        table = known_keys(parse_toml(self.text, path), [*_TOP_KEYS, "profiles"], str(path))
        self._general = _entries(table, str(path))
        self.profiles: dict[str, dict[str, Any]] = {}
        for name, profile in _table(table.get("profiles", {}), f"{path}: profiles").items():
            place = f"{path}, profile {name}"
            fields = known_keys(_table(profile, place), _TOP_KEYS, place)
            self.profiles[name.strip().lower()] = _entries(fields, place)

    @property
    def names(self) -> list[str]:
        """Of all that it sets, in any profile."""
        in_profiles = [f"profiles.{profile}.{name}" for profile, own in self.profiles.items() for name in own]
        return [*self._general, *in_profiles]

    def values(self, profile: str, variables: _Variables) -> tuple[dict[str, Value], dict[str, Value]]:
        """Those for every profile, and those of this one."""
        own = self.profiles.get(profile, {})
        # What the profile replaces is not read, so its variables need not be set.
        general = {
            name: raw for name, raw in self._general.items() if name not in own or key_of(name).adds_up
        }
        return (
            self._read(general, str(self.path), variables),
            self._read(own, f"{self.path}, profile {profile}", variables),
        )

    def _read(self, entries: dict[str, Any], place: str, variables: _Variables) -> dict[str, Value]:
        values = {}
        for name, raw in entries.items():
            value = _checked(name, self._expanded(name, raw, place, variables), place)
            try:
                values[name] = Value(_anchored(name, value, self.path.parent), place, "${" in str(raw))
            except ClawError as error:
                raise ClawError(f"{place}, {name}: {error}") from None
        return values

    def _expanded(self, name: str, raw: Any, place: str, variables: _Variables) -> Any:
        def value_of(variable: str, default: str | None) -> str:
            takes_secrets = key_of(name).is_secret or may_hold_secrets(name) or name == "store"
            if SECRET_NAME.search(variable) and not takes_secrets:
                raise ClawError(f"{place}: {name} is no place for the secret {variable}.")
            if (value := variables(variable) or default) is None:
                raise ClawError(f"{place}: {name} needs the variable {variable}, which is not set.")
            if may_hold_secrets(name) and SECRET_NAME.search(variable):
                keep_secret(value)
            return value

        return expand(raw, value_of, f"{place}: {name}")


def _table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ClawError(f"{place} must be a table, with its name in [brackets].")
    return value


def _entries(table: dict[str, Any], place: str) -> dict[str, Any]:
    """The values as they are written, under dotted names."""
    entries = {name: value for name, value in table.items() if name in SECTIONS[""]}
    for section in _TABLES:
        inner = f"{place}, [{section}]"
        fields = known_keys(_table(table.get(section, {}), inner), list(SECTIONS[section]), inner)
        entries |= {f"{section}.{name}": value for name, value in fields.items()}
    entries |= _mcp_entries(table.get("mcp", {}), place)
    for name, raw in entries.items():
        if _spells_out_a_key(name, raw):
            raise ClawError(
                f"{place}: {name} holds a key itself. Move it to `claw credentials setup`, "
                'or name a variable, as in "${MY_KEY}".'
            )
    return entries


def _mcp_entries(servers: Any, place: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    seen = set()
    for spelled, server in _table(servers, f"{place}, [mcp]").items():
        try:
            name = server_name(spelled)
        except ClawError as error:
            raise ClawError(f"{place}, [mcp]: {error}") from None
        inner = f"{place}, [mcp.{name}]"
        if name in seen:
            raise ClawError(f"{inner} is given twice.")
        seen.add(name)
        fields = known_keys(_table(server, inner), list(MCP_KEYS), inner)
        entries |= {f"mcp.{name}.{key}": value for key, value in fields.items()}
    return entries


def _spells_out_a_key(name: str, raw: Any) -> bool:
    if (key_of(name).is_secret and not is_reference(raw)) or looks_like_a_key(str(raw)):
        return True
    entries = raw.items() if may_hold_secrets(name) and isinstance(raw, dict) else ()
    return any(_SECRET_ENTRY.search(entry) and item and "${" not in str(item) for entry, item in entries)


def _checked(name: str, raw: Any, place: str) -> Any:
    key = key_of(name)
    try:
        value = key.read(raw)
    except ValueError as error:
        raise ClawError(f"{place}: {name} must be {error}.") from None
    except OverflowError:
        raise ClawError(f"{place}: {name} is too large.") from None
    if key.is_secret:
        keep_secret(value)
    return value


def _anchored(name: str, value: Any, folder: Path) -> Any:
    """A path is relative to the file, not to where the program was started."""
    if name == "composio.upload_folders":
        return [str(full_path(path, folder)) for path in value]
    if name.startswith("mcp.") and name.endswith(".cwd"):
        return str(full_path(value, folder))
    if name == "store" and value and "://" not in value and value.lower() not in IN_MEMORY:
        return str(full_path(value, folder))
    return value
