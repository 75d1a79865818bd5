"""How an agent that a tool or an output function runs finds the supervised run around it."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from claw_core.adapter import Turn, answer_text


@dataclass(frozen=True, slots=True)
class OuterRun:
    """A supervised run, as an agent that it runs in turn sees it."""

    turn: Turn
    #: What the outer model passed to the tool or the output function.
    arguments: Any
    #: Whether the inner agent's answer goes to the user, and not to the outer model.
    hands_off: bool = False

    def note_input(self, texts: Iterable[str]) -> None:
        """Whatever the inner agent is given besides the outer model's words may have been fetched from anywhere."""
        models_words = answer_text(self.arguments)
        for text in texts:
            if text not in models_words:
                self.turn.note_untrusted(text, "in what a tool gave to a sub-agent")


#: Set while the application's own tool or output function runs. A task that claw delegates has a turn of its own.
outer_run: ContextVar[OuterRun | None] = ContextVar("claw_outer_run", default=None)
