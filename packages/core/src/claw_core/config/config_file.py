"""One claw.toml: its profiles, its variables, and what it may not hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claw_core.config.files import known_keys, read_toml
from claw_core.config.places import full_path
from claw_core.config.schema import MCP_KEYS, SECRET_NAME, SECTIONS, key_of, may_hold_secrets, server_name
from claw_core.errors import ClawError
from claw_core.redaction import keep_secret, looks_like_a_key

_VARIABLE = re.compile(r"\$\$(?=\{)|\$\{\s*([A-Za-z_]\w*)\s*(?::-([^}]*))?\}|\$\{")
_SECRET_ENTRY = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")
_TABLES = [name for name in SECTIONS if name]

Variables = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class Value:
    value: Any = field(repr=False)
    source: str


def _spells_out_a_key(name: str, value: Any) -> bool:
    entries = value.items() if may_hold_secrets(name) and isinstance(value, dict) else ()
    return looks_like_a_key(str(value)) or any(
        _SECRET_ENTRY.search(entry) and item and "${" not in str(item) for entry, item in entries
    )


class ConfigFile:
    def __init__(self, path: Path, *, trusted: bool) -> None:
        self.path = path
        self._trusted = trusted
        table = known_keys(read_toml(path), [*SECTIONS[""], *_TABLES, "mcp", "profiles"], str(path))
        self._base = dict(self._flatten(table, str(path)))
        self.profiles: dict[str, dict[str, Any]] = {}
        for name, profile in self._table(table.get("profiles", {}), f"{path}: profiles").items():
            place = f"{path}, profile {name}"
            fields = known_keys(self._table(profile, place), [*SECTIONS[""], *_TABLES, "mcp"], place)
            self.profiles[name.strip().lower()] = dict(self._flatten(fields, place))

    def _table(self, value: Any, place: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ClawError(f"{place} must be a table, with its name in [brackets].")
        return value

    def _flatten(self, table: dict[str, Any], place: str) -> Iterator[tuple[str, Any]]:
        entries = {name: value for name, value in table.items() if name in SECTIONS[""]}
        for section in set(_TABLES).intersection(table):
            inner = f"{place}, [{section}]"
            fields = known_keys(self._table(table[section], inner), list(SECTIONS[section]), inner)
            entries |= {f"{section}.{name}": value for name, value in fields.items()}
        entries |= self._mcp_entries(table.get("mcp", {}), place)
        for name, value in entries.items():
            is_variable = isinstance(value, str) and re.fullmatch(r"\s*\$\{\s*\w+\s*\}\s*", value)
            if (key_of(name).is_secret and not is_variable) or _spells_out_a_key(name, value):
                raise ClawError(
                    f"{place}: {name} holds a key itself. Move it to `claw credentials setup`, "
                    'or name a variable, as in "${MY_KEY}".'
                )
            yield name, value

    def _mcp_entries(self, servers: Any, place: str) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        seen = set()
        for spelled, server in self._table(servers, f"{place}, [mcp]").items():
            try:
                name = server_name(spelled)
            except ClawError as error:
                raise ClawError(f"{place}, [mcp]: {error}") from None
            inner = f"{place}, [mcp.{name}]"
            if name in seen:
                raise ClawError(f"{inner} is given twice.")
            seen.add(name)
            fields = known_keys(self._table(server, inner), list(MCP_KEYS), inner)
            entries |= {f"mcp.{name}.{key}": value for key, value in fields.items()}
        return entries

    def values(self, profile: str, variables: Variables) -> tuple[dict[str, Value], dict[str, Value]]:
        """Those for every profile, and those of this one."""
        own = self.profiles.get(profile, {})
        base = {
            name: raw
            for name, raw in self._base.items()
            if name not in own or name == "deny" or ".rules" in name
        }
        return self._read(base, str(self.path), variables), self._read(
            own, f"{self.path}, profile {profile}", variables
        )

    def _read(self, entries: dict[str, Any], place: str, variables: Variables) -> dict[str, Value]:
        values = {}
        for name, raw in entries.items():
            key = key_of(name)
            switches_off = name.endswith(".enabled") and raw is False
            if name.startswith("mcp.") and not (self._trusted or switches_off):
                raise self._untrusted(place, f"cannot set {name}")
            try:
                value = key.read(self._expand(raw, name, place, variables))
            except ValueError as error:
                raise ClawError(f"{place}: {name} must be {error}.") from None
            except OverflowError:
                raise ClawError(f"{place}: {name} is too large.") from None
            if key.is_secret:
                keep_secret(value)
            sends_elsewhere = (key.needs_trust and value != key.default) or (
                name == "store" and "://" in value
            )
            if sends_elsewhere and not self._trusted:
                raise self._untrusted(place, f"cannot set {name}")
            try:
                values[name] = Value(self._anchored(name, value), place)
            except ClawError as error:
                raise ClawError(f"{place}, {name}: {error}") from None
        return values

    def _anchored(self, name: str, value: Any) -> Any:
        """A path is relative to the file, not to where the program was started."""
        if name == "composio.upload_folders":
            return [str(full_path(folder, self.path.parent)) for folder in value]
        if name.startswith("mcp.") and name.endswith(".cwd"):
            return str(full_path(value, self.path.parent))
        if name == "store" and value and "://" not in value and value.lower() != "memory":
            return str(full_path(value, self.path.parent))
        return value

    def _expand(self, raw: Any, name: str, place: str, variables: Variables) -> Any:
        if isinstance(raw, list):
            return [self._expand(item, name, place, variables) for item in raw]
        if isinstance(raw, dict):
            return {key: self._expand(item, name, place, variables) for key, item in raw.items()}

        def fill(match: re.Match[str]) -> str:
            if match[0] == "$$":
                return "$"
            if not match[1]:
                raise ClawError(
                    f"{place}: {name} has a ${{ that opens no variable. Write $${{ for the text itself."
                )
            self._check_variable(match[1], name, place)
            if (value := variables(match[1]) or match[2]) is None:
                raise ClawError(f"{place}: {name} needs the variable {match[1]}, which is not set.")
            if may_hold_secrets(name) and SECRET_NAME.search(match[1]):
                keep_secret(value)
            return value

        return _VARIABLE.sub(fill, raw) if isinstance(raw, str) else raw

    def _check_variable(self, variable: str, name: str, place: str) -> None:
        if key_of(name).is_secret:
            own = str(key_of(name).variable).split("_")[0]
            if not self._trusted and own not in variable.upper().split("_"):
                raise self._untrusted(place, f"can take {name} only from a variable with {own} in its name")
        elif may_hold_secrets(name):
            return
        elif SECRET_NAME.search(variable) and not (name == "store" and self._trusted):
            raise ClawError(f"{place}: {name} is no place for the secret {variable}.")

    def _untrusted(self, place: str, limit: str) -> ClawError:
        return ClawError(
            f"{place}: a claw.toml that was only found in the working folder {limit}. "
            f"If you trust this file, set CLAW_CONFIG={self.path}."
        )
