"""Settings that come from outside the program."""

import os
from pathlib import Path


def setting(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def data_folder() -> Path:
    if home := setting("CLAW_HOME"):
        return Path(home).expanduser()
    import platformdirs

    return platformdirs.user_data_path("claw", appauthor=False)


def cache_folder() -> Path:
    if home := setting("CLAW_HOME"):
        return Path(home).expanduser() / "cache"
    import platformdirs

    return platformdirs.user_cache_path("claw", appauthor=False)


def store_location() -> str:
    return setting("CLAW_STORE") or str(data_folder() / "store.sqlite3")
