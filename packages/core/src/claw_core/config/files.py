"""Reading the files that people write, and writing private ones."""

import os
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from claw_core.errors import ClawError

_MAX_FILE_BYTES = 1024 * 1024


def exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a folder that may not be entered.


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ClawError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ClawError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > _MAX_FILE_BYTES:
        raise ClawError(f"{path} is over the limit of {_MAX_FILE_BYTES >> 20} MiB.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ClawError(f"{path} is not valid TOML: {error}.") from None


def write_private(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step, with one that only its owner can read. Raises `OSError`."""
    for folder in reversed([parent for parent in path.parents if not parent.exists()]):
        folder.mkdir(mode=0o700, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.writelines([text] if isinstance(text, str) else text)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def save(path: Path, text: str) -> None:
    try:
        write_private(path, text)
    except OSError as error:
        raise ClawError(
            f"{path} cannot be written: {error.strerror}. Set CLAW_HOME to a folder of yours."
        ) from None
