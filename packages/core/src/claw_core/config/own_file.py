"""Changing the claw.toml in claw's folder, while the rest of its text stays as it is."""

import json
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from claw_core.config import places
from claw_core.config.files import exists, read_text, save
from claw_core.errors import ClawError


def real_path() -> Path:
    return places.own_config_file().resolve()  # So that a link into a folder of dotfiles stays a link.


def add_table(name: str, fields: Mapping[str, Any], check: Callable[[], object]) -> None:
    """Empty fields are left out. `check` is called once the file is saved; if it raises, the file is put back."""
    path = real_path()
    before = read_text(path) if exists(path) else ""
    lines = "".join(f"{key} = {_toml(value)}\n" for key, value in fields.items() if value)
    text = f"{before.rstrip()}\n\n[{name}]\n{lines}".lstrip()
    if parsed(text) is None:
        raise ClawError(f"[{name}] cannot be added to {path} as it is written. Add it there by hand.")
    save(path, text)
    try:
        check()
    except BaseException:
        save(path, before)
        raise


def parsed(text: str) -> dict[str, Any] | None:
    """None unless it is TOML that can be saved as UTF-8."""
    with suppress(tomllib.TOMLDecodeError, UnicodeError):
        return tomllib.loads(text.encode().decode())
    return None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
