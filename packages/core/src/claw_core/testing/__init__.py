"""Test an agent without keys or a network."""

from claw_core.testing.cassettes import CassetteError, cassette
from claw_core.testing.sandbox import Fault, Sandbox
from claw_core.testing.script import PromptMessage, Script, Turns

__all__ = ["CassetteError", "Fault", "PromptMessage", "Sandbox", "Script", "Turns", "cassette"]
