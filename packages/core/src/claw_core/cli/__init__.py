"""The `claw` command. It parses, calls and prints; each command imports what it needs when it runs."""

import atexit
import gc

__all__ = ["main"]


def main() -> None:
    """Run the command that `sys.argv` names, and exit."""
    from claw_core.cli.app import run

    # Python's last search for garbage, among modules that are about to go, takes a tenth of a short command.
    atexit.register(gc.freeze)
    run()
