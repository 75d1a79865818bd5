"""claw's place in a conversation, as a RunState carries it from one worker to the next."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from agents import RunContextWrapper

from claw_core import ClawError

_KEY = "claw"


@dataclass
class SavedRun:
    """It is kept in the context's `tool_input`, which a RunState saves and only a sub-agent's run otherwise uses."""

    session_id: str
    user_id: str | None = None
    position: str | None = None
    #: The names of the run's last steps. A state that lacks the latest is being resumed a second time.
    steps: list[str] = field(default_factory=list)
    #: The "approval_id" and the "step" of each call that has paused, by its id, until it has a result.
    paused: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Whether OpenAI keeps the history, and whether it may have had any when the run began.
    is_on_server: bool = False
    has_hidden_past: bool = False

    @classmethod
    def read(cls, context: RunContextWrapper[Any]) -> Self:
        if not (isinstance(context.tool_input, Mapping) and _KEY in context.tool_input):
            raise ClawError(
                "This state has no record of a supervised run. RunState's context_override drops that record, "
                "so restore the state with `context_deserializer=lambda saved: your_context` in its place. "
                "If the run began without supervise, finish it with an agent that is not supervised."
            )
        return cls(**deepcopy(context.tool_input[_KEY]))

    def approval_id(self, call_id: str | None) -> str | None:
        return self.paused.get(call_id or "", {}).get("approval_id")

    def write(self, context: RunContextWrapper[Any]) -> None:
        context.tool_input = {_KEY: asdict(self)}  # A new one, as earlier states share the old.
