"""Keys that others, or an agent with file tools, could read."""

import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from claw_core.config import places
from claw_core.config.credentials import SANDBOX_KEY
from claw_core.doctor.check import Check
from claw_core.redaction import without_known_secrets

_MOST_FILES = 20_000
_LARGEST_FILE = 512 * 1024
_SKIPPED = {".git", "node_modules", "__pycache__", ".nox", ".tox", ".mypy_cache", ".cache", "site-packages"}
_ASSIGNED_KEY = re.compile(
    r"""(?i)(?:(?:ARCADE|COMPOSIO)_API_KEY|ARC_TOKEN)["']?\s*[=:]\s*["']?(?=[\w-]*\d)[\w-]{16,}|\b(?:arc|ak)_(?=\w*\d)\w{20,}"""
)


def file_modes(store: Path | None) -> Iterator[Check]:
    if os.name != "posix":
        return
    private = [places.credentials_file(), places.dotenv_file(), places.mcp_token_file(), store]
    wanted = {path: 0o600 for path in private if path}
    if places.credentials_file().exists():
        wanted[places.config_folder()] = 0o700
    faults = [
        f"chmod {mode:o} {shlex.quote(str(path))}"
        for path, mode in wanted.items()
        if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077
    ]
    if faults:
        yield Check("File modes", "error", f"Other users can read claw's files. Run: {'; '.join(faults)}")
    else:
        yield Check("File modes", "ok", "Only you can read the credentials and the store.")


def keys_in_project() -> Iterator[Check]:
    here = Path.cwd()
    if places.config_folder().is_relative_to(here) and here in (Path.home(), *Path.home().parents):
        yield Check("Keys in the project", "ok", "This is no project's folder, so it was not searched.")
        return
    found = [str(path.relative_to(here)) for path in islice(_files(here), _MOST_FILES) if _holds_key(path)]
    if found:
        detail = (
            f"A key lies in {', '.join(found[:10])}, where an agent with file tools can read it. Keep it with "
            "`claw credentials setup`, with CLAW_HOME outside the project. "
            "Delete it here, and replace it if it was committed."
        )
        yield Check("Keys in the project", "error", detail)
    else:
        yield Check("Keys in the project", "ok", f"None was found under {here}.")


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _SKIPPED and "pyvenv.cfg" not in names]
        yield from (Path(folder, name) for name in names)


def _holds_key(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            text = path.read_text(encoding="utf-8", errors="replace").replace(SANDBOX_KEY, "")
            return without_known_secrets(text) != text or bool(_ASSIGNED_KEY.search(text))
    return False
