"""Where sessions, approvals and claims live."""

import os
from pathlib import Path
from typing import Any, cast

from claw_core import recording
from claw_core.config.places import IN_MEMORY
from claw_core.errors import ClawError
from claw_core.store.base import DAY, KEPT_FOR, Store
from claw_core.store.redis import RedisStore
from claw_core.store.sqlite import SqliteStore

__all__ = ["DAY", "KEPT_FOR", "Store", "open_store", "store_file"]


def store_file(location: str | os.PathLike[str]) -> Path | None:
    """The file at a location, if it names one."""
    text = os.fspath(location).strip()
    return (
        None if not text or "://" in text or text.lower() in IN_MEMORY else Path(text).expanduser().absolute()
    )


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store at a location. Nothing is opened until it is used."""
    text = os.fspath(location).strip()
    if text.lower() in IN_MEMORY:
        return SqliteStore(None)
    if text.startswith(("redis://", "rediss://")):
        shared = RedisStore(text)
        return cast(Store, _UnlessTaped(shared.address, shared))
    if not text or "://" in text:
        # The location is not repeated: a URL may hold a password.
        raise ClawError(
            'The store must be "memory", the path of a SQLite file, or a redis:// or rediss:// URL. '
            "Check store= or CLAW_STORE."
        )
    return cast(Store, _UnlessTaped(str(store_file(text)), SqliteStore(store_file(text))))


class _UnlessTaped:
    """A lasting store. While a cassette runs, one in memory takes its place."""

    def __init__(self, location: str, store: Store) -> None:
        self._location = location
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(recording.current.store(self._location, self._store), name)
