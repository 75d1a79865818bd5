"""How an agent that a tool or an output function runs finds the supervised run around it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from claw_core.adapter import Turn


@dataclass(frozen=True, slots=True)
class OuterRun:
    """A supervised run, as an agent that it runs in turn sees it."""

    turn: Turn
    #: What the outer model passed to the tool or the output function.
    arguments: Any
    #: Whether the inner agent's answer goes to the user, and not to the outer model.
    hands_off: bool = False
    #: Tells the tool's permit that an agent runs inside it.
    note_sub_agent: Callable[[], None] = lambda: None


#: Set while the application's own tool or output function runs. A task that claw delegates has a turn of its own.
outer_run: ContextVar[OuterRun | None] = ContextVar("claw_outer_run", default=None)
