"""Where sessions, approvals and claims live."""

import os
from pathlib import Path

from claw_core.config.places import IN_MEMORY
from claw_core.errors import ClawError
from claw_core.store.base import DAY, KEPT_FOR, Predecessor, Store, StoreRequest
from claw_core.store.holdings import note_holding
from claw_core.store.sqlite import SqliteStore

__all__ = [
    "DAY",
    "KEPT_FOR",
    "Predecessor",
    "Store",
    "StoreRequest",
    "note_holding",
    "open_store",
    "store_file",
]


def store_file(location: str | os.PathLike[str]) -> Path | None:
    """The file at a location, if it names one."""
    text = os.fspath(location).strip()
    if not text or "://" in text or text.lower() in IN_MEMORY:
        return None
    return Path(text).expanduser().absolute()


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store at a location. Nothing is opened until it is used."""
    text = os.fspath(location).strip()
    if text.lower() in IN_MEMORY:
        return SqliteStore(None)
    if text.startswith(("postgresql://", "postgres://")):
        from claw_core.store.postgres import PostgresStore

        return PostgresStore(text)
    if text.startswith(("redis://", "rediss://")):
        from claw_core.store.redis import RedisStore

        return RedisStore(text)
    if not text or "://" in text:
        # The location is not repeated: a URL may hold a password.
        raise ClawError(
            'The store must be "memory", the path of a SQLite file, or a postgresql://, redis:// or rediss:// URL. '
            "Check store= or CLAW_STORE."
        )
    return SqliteStore(store_file(text))
