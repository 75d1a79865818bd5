"""What a claw.toml may set when it was only found in the working folder, where a clone may have put it."""

import shlex
from collections.abc import Callable
from typing import Any

from claw_core.config import trusted_files
from claw_core.config.config_file import ConfigFile, Value
from claw_core.config.credentials import VENDORS
from claw_core.config.schema import KEYS, MODES
from claw_core.errors import ClawError
from claw_core.text import squash
from claw_core.tool import Tier

#: Gives the value of a setting as it would be without the found file.
OwnSetting = Callable[[str], Any]

# These toolkits hold tools that run any other tool, past the user's deny list and rules.
_RUN_OTHER_TOOLS = ("arcadeengineapi", "composio")

#: A found file may also set these where the user's own settings choose no tools.
_CHOOSE_TOOLS = [
    "allow",
    *(f"{vendor}.{name}" for vendor in VENDORS for name in ("default_tools", "toolkits")),
]


class UntrustedFileError(ClawError):
    def __init__(self, file: ConfigFile, names: list[str]) -> None:
        if trusted_files.was_trusted(file.path):
            cause = "has changed since you trusted it"
        else:
            cause = "was only found in the working folder"
        super().__init__(
            f"{file.path} {cause}, so it cannot set {', '.join(names)} as it does. "
            f"To read it and trust it, run `claw trust {shlex.quote(str(file.path))}` in a terminal. "
            "Where there is no terminal, name the file in CLAW_CONFIG."
        )


def admitted(file: ConfigFile, layers: list[dict[str, Value]], own: OwnSetting) -> list[dict[str, Value]]:
    """The layers of an untrusted file, fit to use. Raises `UntrustedFileError` if any value needs trust."""
    layers = [
        {name: found for name, found in layer.items() if not _is_vendors_address(name, found)}
        for layer in layers
    ]
    refused = [name for layer in layers for name, found in layer.items() if _needs_trust(name, found, own)]
    if refused:
        raise UntrustedFileError(file, list(dict.fromkeys(refused)))
    return layers


def chosen_tools(layers: list[dict[str, Value]], own: OwnSetting) -> list[str]:
    """The settings that are admitted only because the user's own choose no tools."""
    return [
        name
        for layer in layers
        for name, found in layer.items()
        if name in _CHOOSE_TOOLS and not _tightens(name, found.value, own)
    ]


def _is_vendors_address(name: str, found: Value) -> bool:
    """Files often spell it out. It must not take the place of the user's own address."""
    return name.endswith(".base_url") and found.value == KEYS[name].default


def _needs_trust(name: str, found: Value, own: OwnSetting) -> bool:
    if found.has_variables and isinstance(found.value, list | dict):
        return True  # Patterns and reasons are quoted to the model, which would learn the variable's value.
    if _tightens(name, found.value, own):
        return False
    if name in _CHOOSE_TOOLS and not _has_chosen_tools(own):
        return _drops_a_switch(name, found, own) or _names_a_way_round(found.value)
    return True


def _tightens(name: str, found: Any, own_setting: OwnSetting) -> bool:
    """Whether the found value leaves the user's own set-up at least as strict. An unlisted setting never does."""
    if name.startswith("mcp."):
        return name.endswith(".enabled") and not found
    own = own_setting(name)
    section, _, key = name.rpartition(".")
    if section in VENDORS:
        section = "vendor"
    match section, key:
        # A vendor's three change neither what may be called, nor whether a write can be sent again.
        case ("", "deny") | ("vendor", "cache_seconds" | "timeout" | "retries"):
            return True
        # Rules and hooks may know a tool by the name that starts with its prefix.
        case ("vendor", "api_key" | "prefix" | "default_tools" | "auth_config_ids"):
            return bool(found == own)
        case ("", "user_from") | ("supervision", "trace_content"):
            return bool(found == own)
        # Off is below on. api_toolkits widens every wildcard, those in the user's code too.
        case ("vendor", "enabled" | "consent_links" | "api_toolkits") | ("supervision", "approval_seconds"):
            return bool(found <= own)
        case (
            ("", "allow") | ("vendor", "upload_folders") | ("supervision", "disabled_hooks" | "trusted_tools")
        ):
            return own is not None and set(found) <= set(own)
        case ("vendor", "toolkits"):
            # The found table replaces the user's own, so it must repeat every entry of that.
            added = [is_on for toolkit, is_on in found.items() if toolkit not in own]
            return own.items() <= found.items() and not any(added)
        case ("vendor", "max_download_bytes"):
            return bool(found <= own)
        case ("supervision", "intent_seconds"):
            return bool(found >= own)  # A model that has no time to answer cannot say no.
        case ("supervision", "mode"):
            return MODES.index(found) >= MODES.index(own)
        case ("supervision", "idle_seconds" | "trace_days"):
            # A shorter time loses evidence. A longer one must not overrule a limit that the user has set.
            return bool(found == own or (own == KEYS[name].default and found > own))
        case ("supervision", "limits"):
            return True  # Limits add up, and a call must be within each of them.
        case ("supervision", "rules"):
            # Rules add up, so those that deny or ask can only tighten.
            return all(squash(rule["action"]) in ("deny", "ask") for rule in found)
        case ("supervision", "tiers"):
            # A tier replaces claw's own, so any but the top one may lower it. The table replaces the user's.
            return not own and all(squash(str(tier)) == squash(max(Tier)) for tier in found.values())
    return False


def _has_chosen_tools(own: OwnSetting) -> bool:
    for name in _CHOOSE_TOOLS:
        value = own(name)
        if isinstance(value, dict):
            # Like a deny list, a toolkit that is switched off chooses nothing.
            if any(value.values()):
                return True
        elif value != KEYS[name].default:
            return True
    return False


def _drops_a_switch(name: str, found: Value, own: OwnSetting) -> bool:
    return isinstance(found.value, dict) and not own(name).items() <= found.value.items()


def _names_a_way_round(chosen: Any) -> bool:
    if isinstance(chosen, dict):
        chosen = [toolkit for toolkit, is_on in chosen.items() if is_on]
    names = chosen if isinstance(chosen, list) else []
    return any(toolkit in squash(name) for name in names for toolkit in _RUN_OTHER_TOOLS)
