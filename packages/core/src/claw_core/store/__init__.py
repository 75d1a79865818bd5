"""Where sessions, approvals and claims live."""

import os
from pathlib import Path

from claw_core.errors import ClawError
from claw_core.store.base import DAY, Store
from claw_core.store.sqlite import SqliteStore

__all__ = ["DAY", "Store", "open_store"]


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store at a location. Nothing is opened until it is used."""
    text = os.fspath(location).strip()
    if text.lower() in ("memory", ":memory:"):
        return SqliteStore(None)
    if not text or "://" in text:
        # The location is not repeated: a URL may hold a password.
        raise ClawError(
            'The store must be "memory" or the path of a SQLite file. Check store= or CLAW_STORE.'
        )
    return SqliteStore(Path(text).expanduser().absolute())
