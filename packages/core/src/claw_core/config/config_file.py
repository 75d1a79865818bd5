"""One claw.toml: its profiles, and what it may not hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claw_core.config import trusted_files
from claw_core.config.files import parse_toml, read_text
from claw_core.config.places import IN_MEMORY, full_path
from claw_core.config.schema import key_of, may_hold_secrets
from claw_core.config.syntax import expand, is_reference
from claw_core.errors import ClawError
from claw_core.redaction import SECRET_NAME, keep_secret, looks_like_a_key, secrets_in
from claw_core.text import squash

_SECRET_ENTRY = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")
#: What `claw mcp import` took out of a command or a URL.
_SET_APART = re.compile(r"MCP_\w+_PRIVATE(_\d+)?")

_Variables = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class Value:
    value: Any = field(repr=False)
    source: str
    has_variables: bool = False
    #: The variable that an MCP server's setting needs, if that is not set. The value is then only a note of this.
    unset_variable: str | None = None


class _UnsetVariableError(ClawError):
    def __init__(self, message: str, variable: str) -> None:
        super().__init__(message)
        self.variable = variable


class ConfigFile:
    """`is_found` is true for a file that nobody named, which has no trust until `claw trust` gives it."""

    def __init__(self, path: Path, *, is_found: bool = False) -> None:
        from claw_core.config import models

        self.path = path
        self.text = read_text(path)
        self.is_trusted = not is_found or trusted_files.is_trusted(path, self.text)
        outline = models.outline(parse_toml(self.text, path), str(path))
        self._general = _without_keys(outline.entries(), str(path))
        self.profiles = {
            name.strip().lower(): _without_keys(profile.entries(), f"{path}, profile {name}")
            for name, profile in outline.profiles.items()
        }

    @property
    def names(self) -> list[str]:
        """The names of all that the file sets, in any profile."""
        in_profiles = [f"profiles.{profile}.{name}" for profile, own in self.profiles.items() for name in own]
        return [*self._general, *in_profiles]

    def values(self, profile: str, variables: _Variables) -> tuple[dict[str, Value], dict[str, Value]]:
        """The file's general values, and those of this profile."""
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
        from claw_core.config import models

        expanded, values = {}, {}
        for name, raw in entries.items():
            try:
                expanded[name] = self._expanded(name, raw, place, variables)
            except _UnsetVariableError as error:
                if not name.startswith("mcp."):  # Only a server can be left out without loosening anything.
                    raise ClawError(str(error)) from None
                note = f"(needs {error.variable})"
                values[name] = Value(note, place, has_variables=True, unset_variable=error.variable)
        for name, value in models.checked_entries(expanded, place).items():
            if key_of(name).is_secret:
                keep_secret(value)
            try:
                anchored = _anchored(name, value, self.path.parent)
            except ClawError as error:
                raise ClawError(f"{place}, {name}: {error}") from None
            values[name] = Value(anchored, place, has_variables="${" in str(entries[name]))
        return values

    def _expanded(self, name: str, raw: Any, place: str, variables: _Variables) -> Any:
        if name == "fixed_arguments" and _is_list_of_tables(raw):
            return [
                {
                    key: self._filled(f"{name}.{key}", part, place, variables, squash(key) == "secrets")
                    for key, part in table.items()
                }
                for table in raw
            ]
        takes_secrets = key_of(name).is_secret or may_hold_secrets(name) or name == "store"
        return self._filled(name, raw, place, variables, takes_secrets)

    def _filled(self, name: str, raw: Any, place: str, variables: _Variables, takes_secrets: bool) -> Any:
        def value_of(variable: str, default: str | None) -> str:
            if SECRET_NAME.search(variable) and not takes_secrets:
                raise ClawError(f"{place}: {name} is no place for the secret {variable}.")
            value = variables(variable) or default
            if value is None:
                message = f"{place}: {name} needs the variable {variable}, which is not set."
                raise _UnsetVariableError(message, variable)
            if (may_hold_secrets(name) and secrets_in({variable: value})) or _SET_APART.fullmatch(variable):
                keep_secret(value)
            return value

        return expand(raw, value_of, f"{place}: {name}")


def _without_keys(entries: dict[str, Any], place: str) -> dict[str, Any]:
    """The entries, unless one spells out a secret that belongs in a variable."""
    for name, raw in entries.items():
        if _spells_out_a_key(name, raw):
            raise ClawError(
                f"{place}: {name} holds a key itself. Move it to `claw credentials setup`, "
                'or name a variable, as in "${MY_KEY}".'
            )
    return entries


def _spells_out_a_key(name: str, raw: Any) -> bool:
    if (key_of(name).is_secret and not is_reference(raw)) or looks_like_a_key(str(raw)):
        return True
    if name == "fixed_arguments" and _is_list_of_tables(raw):
        parts = (part for table in raw for key, part in table.items() if squash(key) == "secrets")
        tables = (part for part in parts if isinstance(part, dict))
        return any("${" not in str(secret) for table in tables for secret in table.values())
    entries = raw.items() if may_hold_secrets(name) and isinstance(raw, dict) else ()
    return any(_SECRET_ENTRY.search(entry) and item and "${" not in str(item) for entry, item in entries)


def _is_list_of_tables(raw: Any) -> bool:
    return isinstance(raw, list) and all(isinstance(table, dict) for table in raw)


def _anchored(name: str, value: Any, folder: Path) -> Any:
    """A path is relative to the file, not to where the program was started."""
    if name == "composio.upload_folders":
        return [str(full_path(path, folder)) for path in value]
    if name == "composio.download_folder" or (name.startswith("mcp.") and name.endswith(".cwd")):
        return str(full_path(value, folder))
    if name == "store" and value and "://" not in value and value.lower() not in IN_MEMORY:
        return str(full_path(value, folder))
    return value
