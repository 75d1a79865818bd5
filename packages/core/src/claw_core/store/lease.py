"""Keeping other workers out for as long as this one lives."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from claw_core.errors import StoreError
from claw_core.store.base import Store

logger = logging.getLogger("claw")


@contextmanager
def lease(store: Store, group: str, key: str, seconds: float) -> Iterator[bool]:
    """Hold the key for the block, however long it takes. Gives False if another worker holds it.

    A worker that dies keeps the others out for `seconds`.
    """
    token, has_ended = secrets.token_hex(8), threading.Event()
    if not store.add(group, key, token, seconds):
        yield False
        return

    def renew() -> None:
        while not has_ended.wait(seconds / 3):
            with suppress(StoreError):  # There are two more tries before it lapses.
                store.swap(group, key, token, token, seconds)

    threading.Thread(target=renew, name="claw-lease", daemon=True).start()
    try:
        yield True
    finally:
        has_ended.set()
        try:
            if store.swap(group, key, token, "released", seconds):
                store.delete(group, key)
        except StoreError as error:  # The block's result must still reach the caller.
            logger.error("%s", error)
