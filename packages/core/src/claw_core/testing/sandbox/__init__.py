"""A local stand-in for the HTTP APIs of Arcade and Composio.

It shares no wire code with claw's providers, so that it cannot simply agree with them.
"""

from claw_core.testing.sandbox.faults import Fault
from claw_core.testing.sandbox.sandbox import Sandbox

__all__ = ["Fault", "Sandbox"]
