"""The `claw` command. It parses, calls and prints; each command imports what it needs when it runs."""

import gc
from functools import cache

from claw_core.gc_pause import gc_paused

__all__ = ["main"]


_freeze_once = cache(gc.freeze)


def main() -> None:
    # The modules live until the exit. Searching them for garbage, as they load and then at the exit,
    # would take over a tenth of a short command.
    with gc_paused():
        from claw_core.cli.app import run

        _freeze_once()
    run()
