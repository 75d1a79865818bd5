"""A local stand-in for the HTTP APIs of Arcade and Composio.

It shares no wire code with claw's providers, so that it cannot simply agree with them.
"""

from .control import Sandbox
from .faults import Fault

__all__ = ["Fault", "Sandbox"]
