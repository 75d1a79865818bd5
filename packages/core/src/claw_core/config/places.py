"""claw's own folders and files: all under CLAW_HOME if that is set, else where the platform keeps such things."""

import os
from pathlib import Path

from claw_core.errors import ClawError

#: The names of a store that is in no place.
IN_MEMORY = ("memory", ":memory:")
#: The file that claw looks for in the working folder.
PROJECT_FILE = "claw.toml"


def environment(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def full_path(path: str | os.PathLike[str], base: Path = Path()) -> Path:
    try:
        if "\0" not in str(path):
            return (base / Path(path).expanduser()).absolute()
    except RuntimeError:
        raise ClawError(
            f"The path {str(path)!r} starts with the home folder of no known user. Write ~/ for yours."
        ) from None
    raise ClawError(f"The path {str(path)!r} holds a null character.")


def _folder(kind: str, under_home: str = "") -> Path:
    if home := environment("CLAW_HOME"):
        return full_path(home) / under_home
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("claw", appauthor=False))


def config_folder() -> Path:
    return _folder("config")


def cache_folder() -> Path:
    return _folder("cache", "cache")


def default_store() -> Path:
    return _folder("data") / "store.sqlite3"


def credentials_file() -> Path:
    return config_folder() / "credentials.json"


def dotenv_file() -> Path:
    return config_folder() / ".env"


def mcp_token_file() -> Path:
    return config_folder() / "mcp-token"


def token_key_file() -> Path:
    return config_folder() / "token-key"


def own_config_file() -> Path:
    return config_folder() / "claw.toml"


def trust_file() -> Path:
    return config_folder() / "trusted.json"


def profile_file() -> Path:
    return config_folder() / "profile"
