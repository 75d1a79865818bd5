"""The value in force for each setting, and where it came from."""

import io
import os
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from claw_core.config import credentials, found_file, places
from claw_core.config.config_file import ConfigFile, Value
from claw_core.config.credentials import DEFAULT_PROFILE
from claw_core.config.files import exists, read_text
from claw_core.config.schema import KEYS, key_of, may_hold_secrets
from claw_core.errors import ClawError
from claw_core.redaction import keep_secret, redact_value

_SAVED_FIELDS = ("api_key", "user_id", "token", "url", "webhook_secret", "slack_url")
_SET = "(set)"


class Settings:
    """In order: claw.toml, the credentials file, the environment, the .env in claw's own folder, the default."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        profile: str | None = None,
        *,
        finds_file: bool = True,
    ) -> None:
        """Without `finds_file`, the working folder's claw.toml is read only if it is named."""
        self.files = list(_config_files(path or places.environment("CLAW_CONFIG"), finds_file))
        self.profile = self.chosen_profile(profile)
        if self.profile.value not in self.profiles:
            raise ClawError(
                f"There is no profile {self.profile.value!r} ({self.profile.source}). "
                f"The profiles are {', '.join(self.profiles)}; see `claw profile --help`."
            )
        #: The weakest first: every file's general values, then every file's profile.
        self.layers: list[dict[str, Value]] = []
        self._found_tools: list[str] = []
        general_layers, profile_layers = [], []
        for file in self.files:
            general, in_profile = file.values(self.profile.value, self.variable)
            if not file.is_trusted:  # It comes last, so `get` still gives the user's own settings.
                general, in_profile = found_file.admitted(file, [general, in_profile], self.get)
                self._found_tools = found_file.chosen_tools([general, in_profile], self.get)
            general_layers.append(general)
            profile_layers.append(in_profile)
            self.layers = general_layers + profile_layers

    def refuse_found_tools(self) -> None:
        """For a program that has chosen tools itself: raise if an untrusted file would widen that choice."""
        if self._found_tools:
            raise found_file.UntrustedFileError(self.files[-1], self._found_tools)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("Settings hold keys, and cannot be pickled.")

    def __repr__(self) -> str:
        return f"Settings(profile={self.profile.value!r})"

    @property
    def profiles(self) -> list[str]:
        return list(
            dict.fromkeys([DEFAULT_PROFILE, *(name for file in self.files for name in file.profiles)])
        )

    @staticmethod
    def chosen_profile(given: str | None) -> Value:
        if given:
            return Value(given.strip().lower(), "given")
        if named := places.environment("CLAW_PROFILE"):
            return Value(named.lower(), "CLAW_PROFILE")
        used = read_text(places.profile_file()).strip().lower() if exists(places.profile_file()) else ""
        return Value(used, "claw profile use") if used else Value(DEFAULT_PROFILE, "default")

    @cached_property
    def _dotenv(self) -> dict[str, str | None]:
        if not exists(path := places.dotenv_file()):
            return {}
        from dotenv.parser import parse_stream

        lines = list(parse_stream(io.StringIO(read_text(path))))
        if faulty := [line for line in lines if line.error or (line.key and line.value is None)]:
            raise ClawError(f"{path}, line {faulty[0].original.line}: write each setting as NAME=value.")
        return {line.key.upper(): line.value for line in lines if line.key}

    @cached_property
    def _saved(self) -> dict[str, credentials.Credentials]:
        return credentials.read_saved()

    def saved(self, section: str) -> dict[str, str]:
        """The profile's saved fields, else the default's. Never a mix: a user goes with its own key."""
        own = self._saved.get(self.profile.value, {}).get(section)
        return own or self._saved.get(DEFAULT_PROFILE, {}).get(section, {})

    def variable(self, name: str) -> str | None:
        """What ${NAME} stands for in claw.toml."""
        return places.environment(name) or self._in_dotenv(name)

    def _in_dotenv(self, name: str) -> str | None:
        return (self._dotenv.get(name.upper()) or "").strip() or None

    def get(self, name: str, given: Any = None) -> Any:
        """What the program gave, else the setting."""
        return self.find(name).value if given is None else given

    def find(self, name: str) -> Value:
        found = next(self._candidates(name))
        if KEYS[name].is_secret and found.value:
            keep_secret(found.value)
        return found

    def _candidates(self, name: str) -> Iterator[Value]:
        """Lazily, so that a broken file matters only to a setting that needs it."""
        key = KEYS[name]
        section, _, field = name.rpartition(".")
        if name == "store":  # A host with no writable disk must be able to overrule a file.
            yield from _in_environment(key.variable)
        yield from self._in_files(name)
        if section == "relay":  # A token is an identity, and one machine may run several agents.
            yield from _in_environment(key.variable)
        if section and field in _SAVED_FIELDS and field in self.saved(section):
            yield Value(self.saved(section)[field], str(places.credentials_file()))
        yield from _in_environment(key.variable)
        if key.variable and (value := self._in_dotenv(key.variable)):
            yield Value(value, str(places.dotenv_file()))
        default = str(places.default_store()) if name == "store" else key.default
        yield Value(default, "default")

    def _in_files(self, name: str) -> list[Value]:
        parts = [layer[name] for layer in self.layers if name in layer]
        if parts and KEYS[name].adds_up and all(isinstance(part.value, list) for part in parts):
            items = [item for part in parts for item in part.value]
            return [Value(items, " and ".join(part.source for part in parts))]
        return parts[-1:]

    def user_of(self, vendor: str) -> Value:
        """The configured user at a vendor. None if each session names its own."""
        user_from = self.find("user_from")
        if user_from.value != "config":
            return Value(self.profile.value if user_from.value == "profile" else None, user_from.source)
        names = [name for name in (f"{vendor}.user_id", "user_id") if name in KEYS]
        if vendor == "mcp":  # A server has no users of its own, so the vendors' one user will do.
            users = {user.value: user for user in map(self.user_of, self.vendors()) if user.value}
            if len(users) == 1:
                return users.popitem()[1]
        in_files = [layer[name] for layer in reversed(self.layers) for name in names if name in layer]
        return next(
            (found for found in [*in_files, *map(self.find, names)] if found.value), Value(None, "default")
        )

    def mcp_servers(self) -> dict[str, dict[str, Value]]:
        """The fields that are set for each [mcp.NAME]."""
        servers: dict[str, dict[str, Value]] = {}
        for layer in self.layers:
            for name, found in layer.items():
                if name.startswith("mcp."):
                    _, server, field = name.split(".")
                    fields = servers.setdefault(server, {})
                    fields[field] = found
                    if field in ("url", "command"):  # A new address gets none of the old one's secrets.
                        servers[server] = {k: v for k, v in fields.items() if f"mcp.{server}.{k}" in layer}
        return {name: fields for name, fields in servers.items() if fields.keys() != {"enabled"}}

    def enabled_mcp_servers(self) -> list[str]:
        return [
            name
            for name, fields in self.mcp_servers().items()
            if "enabled" not in fields or fields["enabled"].value
        ]

    def vendors(self) -> list[str]:
        """Those that have a key, and are not switched off."""
        return [
            name
            for name in credentials.VENDORS
            if self.get(f"{name}.enabled") and self.get(f"{name}.api_key")
        ]


def unset_variables(fields: dict[str, Value]) -> list[str]:
    """Those that a server's fields need, in the order of the fields."""
    return [found.unset_variable for found in fields.values() if found.unset_variable]


def unset_variable_fault(server: str, fields: dict[str, Value]) -> str | None:
    """Why a server with these fields cannot be used, and what to do. None if all their variables are set."""
    for field, found in fields.items():
        if found.unset_variable:
            return (
                f"{found.source}: mcp.{server}.{field} needs the variable {found.unset_variable}, which is not "
                f"set. Set it in the environment or in {places.dotenv_file()}. To do without the server, write "
                f"enabled = false in its table, or run `claw mcp remove {server}`."
            )
    return None


def _in_environment(variable: str | None) -> Iterator[Value]:
    if variable and (value := places.environment(variable)):
        yield Value(value, variable)


def _config_files(named: str | os.PathLike[str] | None, finds_file: bool) -> Iterator[ConfigFile]:
    own, project = places.own_config_file(), places.full_path(named or places.PROJECT_FILE)
    if exists(own):
        yield ConfigFile(own)
        if exists(project) and project.samefile(own):
            return
    if named:
        yield ConfigFile(project)
    elif finds_file and exists(project):
        yield ConfigFile(project, is_found=True)


def printable_settings(settings: Settings) -> dict[str, Value]:
    """The settings in force, without their secrets."""
    in_force = {name: settings.find(name) for name in KEYS}
    in_force |= {f"{vendor}.user_id": settings.user_of(vendor) for vendor in credentials.VENDORS}
    for server, fields in settings.mcp_servers().items():
        in_force |= {f"mcp.{server}.{field}": found for field, found in fields.items()}
    shown = {name: Value(_printable(name, found), found.source) for name, found in in_force.items()}
    return {"profile": settings.profile, **shown}


def printable_servers(settings: Settings) -> list[dict[str, Any]]:
    enabled = settings.enabled_mcp_servers()
    servers = []
    for name, fields in settings.mcp_servers().items():
        address, source = _address(name, fields)
        server = {"name": name, "address": address, "enabled": name in enabled, "source": source}
        servers.append(server | {"unset_variables": sorted(set(unset_variables(fields)))})
    return servers


def _address(server: str, fields: dict[str, Value]) -> tuple[str, str]:
    """The URL or command, and where the server is set."""
    for field in ("url", "command"):
        if found := fields.get(field):
            return _printable(f"mcp.{server}.{field}", found), found.source
    return "", next(iter(fields.values())).source


def _printable(name: str, found: Value) -> Any:
    value = found.value
    if found.unset_variable:
        return value
    if key_of(name).is_secret and value:
        return _SET
    if may_hold_secrets(name):
        return dict.fromkeys(value, _SET)
    if name == "notices.webhook_url" and value:
        return _without_path(value)
    # As one line, in which redaction sees what follows an option such as --token.
    return redact_value(shlex.join(value) if name.endswith(".command") else value)


def _without_path(url: str) -> str:
    """Many services that take webhooks put a secret of their own in the path."""
    parts = re.fullmatch(r"(?is)(https?://)(?:[^/]*@)?([^/?#@]*)(.*)", url)
    if parts is None:
        return _SET
    scheme, host, rest = parts.groups()
    return f"{scheme}{host}/..." if rest.strip("/") else f"{scheme}{host}"
