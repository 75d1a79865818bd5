"""Keeping Python's cycle collector out of work that makes many objects and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a block that waits for nothing, as the pause holds for every thread.

    A catalog is tens of thousands of dictionaries. Making them sets off collections that search the whole
    agent framework too, and can take longer than the work.
    """
    if not gc.isenabled():  # Whoever turned it off will turn it on.
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()
