"""The `claw` command. It parses, calls and prints; each command imports what it needs when it runs."""

from claw_core.cli.app import main

__all__ = ["main"]
