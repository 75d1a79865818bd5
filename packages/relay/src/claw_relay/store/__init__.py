"""Where tokens, mailboxes and history are kept."""

import os
from pathlib import Path

import platformdirs

from claw_relay.settings import RelayError, Settings
from claw_relay.store.base import DirectMessage, Receipt, Store
from claw_relay.store.sqlite import SqliteStore

__all__ = ["DirectMessage", "Receipt", "Store", "open_store"]


async def open_store(location: str | None, settings: Settings, *, create: bool = True) -> Store:
    if location == "memory":
        return SqliteStore(None, settings)
    if location and location.startswith(("redis://", "rediss://")):
        try:
            from claw_relay.store.redis import RedisStore
        except ImportError:
            raise RelayError("A Redis store needs an extra: install claw-relay[redis].") from None
        return await RedisStore.open(location, settings)
    if location and "://" in location:
        raise RelayError("--store takes the path of a SQLite file, 'memory' or a redis:// URL.")
    return SqliteStore(_file(location, create), settings)


def _file(location: str | None, create: bool) -> Path:
    path = Path(location).expanduser() if location else _data_folder() / "relay.sqlite3"
    if not (create or path.exists()):
        raise RelayError(f"There is no store at {path}. Pass the relay's own --store.")
    return path


def _data_folder() -> Path:
    home = os.environ.get("CLAW_HOME", "").strip()
    return Path(home or platformdirs.user_data_dir("claw", appauthor=False)).expanduser()
