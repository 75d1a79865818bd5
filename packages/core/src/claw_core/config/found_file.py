"""What a claw.toml may set when it was only found in the working folder, where a clone may have put it."""

import shlex
from collections.abc import Callable
from typing import Any

from claw_core.config import trusted_files
from claw_core.config.config_file import ConfigFile, Value
from claw_core.config.schema import KEYS, key_of
from claw_core.errors import ClawError
from claw_core.text import squash

#: Gives the value of a setting as it would be without the found file.
OwnSetting = Callable[[str], Any]

# These toolkits hold tools that run any other tool, past the user's deny list and rules.
_RUN_OTHER_TOOLS = ("arcadeengineapi", "composio")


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
        if key_of(name).chooses_tools and not key_of(name).tightens(found.value, own(name))
    ]


def _is_vendors_address(name: str, found: Value) -> bool:
    """Files often spell it out. It must not take the place of the user's own address."""
    return name.endswith(".base_url") and found.value == KEYS[name].default


def _needs_trust(name: str, found: Value, own: OwnSetting) -> bool:
    key = key_of(name)
    if found.has_variables and isinstance(found.value, list | dict):
        return True  # Patterns and reasons are quoted to the model, which would learn the variable's value.
    if key.tightens(found.value, own(name) if name in KEYS else None):
        return False
    if key.chooses_tools and not _has_chosen_tools(own):
        return _drops_a_switch(name, found, own) or _names_a_way_round(found.value)
    return True


def _has_chosen_tools(own: OwnSetting) -> bool:
    for name, key in KEYS.items():
        if key.chooses_tools:
            value = own(name)
            # Like a deny list, a toolkit that is switched off chooses nothing.
            if any(value.values()) if isinstance(value, dict) else value != key.default:
                return True
    return False


def _drops_a_switch(name: str, found: Value, own: OwnSetting) -> bool:
    return isinstance(found.value, dict) and not own(name).items() <= found.value.items()


def _names_a_way_round(chosen: Any) -> bool:
    if isinstance(chosen, dict):
        chosen = [toolkit for toolkit, is_on in chosen.items() if is_on]
    names = chosen if isinstance(chosen, list) else []
    return any(toolkit in squash(name) for name in names for toolkit in _RUN_OTHER_TOOLS)
