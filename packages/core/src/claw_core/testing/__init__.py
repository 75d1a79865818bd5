"""Test an agent without keys or a network."""

from claw_core.testing.cassettes import CassetteError, cassette
from claw_core.testing.sandbox import Fault, Sandbox

__all__ = ["CassetteError", "Fault", "Sandbox", "cassette"]
