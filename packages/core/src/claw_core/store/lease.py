"""Keeping other workers out for as long as this one lives."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from claw_core.errors import StoreError
from claw_core.store.base import Store

logger = logging.getLogger("claw")


def keep_renewing(renew: Callable[[], bool], every: float) -> threading.Event:
    """Renew a lease until it is lost, or the event that this gives is set.

    It runs on a thread, so that a holder that blocks its event loop keeps its lease.
    """
    has_ended = threading.Event()

    def run() -> None:
        while not has_ended.wait(every):
            try:
                if not renew():
                    return
            except StoreError as error:  # There are more tries before it lapses.
                logger.warning("A lease was not renewed. %s", error)

    threading.Thread(target=run, name="claw-lease", daemon=True).start()
    return has_ended


@contextmanager
def lease(store: Store, group: str, key: str, seconds: float) -> Iterator[bool]:
    """Hold the key for the block, however long it takes. Gives False if another worker holds it.

    A worker that dies keeps the others out for `seconds`.
    """
    token = secrets.token_hex(8)
    if not store.add(group, key, token, seconds):
        yield False
        return
    has_ended = keep_renewing(lambda: store.swap(group, key, token, token, seconds), seconds / 3)
    try:
        yield True
    finally:
        has_ended.set()
        try:
            if store.swap(group, key, token, "released", seconds):
                store.delete(group, key)
        except StoreError as error:  # The block's result must still reach the caller.
            logger.error("%s", error)
