"""The settings in force, without their secrets."""

import shlex
from typing import Any

from claw_core.config.config_file import Value
from claw_core.config.credentials import VENDORS
from claw_core.config.schema import KEYS, key_of, may_hold_secrets
from claw_core.config.settings import Settings
from claw_core.redaction import redact_value

_SET = "(set)"


def printable_settings(settings: Settings) -> dict[str, Value]:
    in_force = {name: settings.find(name) for name in KEYS}
    in_force |= {f"{vendor}.user_id": settings.user_of(vendor) for vendor in VENDORS}
    for server, fields in settings.mcp_servers().items():
        in_force |= {f"mcp.{server}.{field}": found for field, found in fields.items()}
    shown = {name: Value(_printable(name, found.value), found.source) for name, found in in_force.items()}
    return {"profile": settings.profile, **shown}


def printable_servers(settings: Settings) -> list[dict[str, Any]]:
    enabled = settings.enabled_mcp_servers()
    servers = []
    for name, fields in settings.mcp_servers().items():
        address, source = _address(name, fields)
        servers.append({"name": name, "address": address, "enabled": name in enabled, "source": source})
    return servers


def _address(server: str, fields: dict[str, Value]) -> tuple[str, str]:
    """The URL or command, and where the server is set."""
    for field in ("url", "command"):
        if found := fields.get(field):
            return _printable(f"mcp.{server}.{field}", found.value), found.source
    return "", next(iter(fields.values())).source


def _printable(name: str, value: Any) -> Any:
    if key_of(name).is_secret and value:
        return _SET
    if may_hold_secrets(name):
        return dict.fromkeys(value, _SET)
    # As one line, in which redaction sees what follows an option such as --token.
    return redact_value(shlex.join(value) if name.endswith(".command") else value)
