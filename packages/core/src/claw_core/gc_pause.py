"""Pausing the garbage collector while claw is imported or a catalog loads."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_is_paused = False


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector. The pause holds for every thread, so the block must wait for nothing.

    A catalog is tens of thousands of dictionaries. Making them sets off collections that search the whole
    agent framework too, and can take longer than the work.
    """
    global _is_paused
    if not gc.isenabled():  # Whoever turned it off will turn it on.
        yield
        return
    try:
        _is_paused = True
        gc.disable()
        yield
    finally:
        gc.enable()
        _is_paused = False


def _resume_in_child() -> None:
    global _is_paused
    if _is_paused:  # The thread that paused it did not cross the fork.
        gc.enable()
        _is_paused = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resume_in_child)
