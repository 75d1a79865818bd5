"""One small driver for each framework, which uses it as a server would: only saved state outlasts a request.

Each module has a class `Driver`, made from a `Setup`, with these async methods:

- `say(thread, text)` runs the agent on a user's message, and gives a `Stop`.
- `resume(thread, answers)` goes on from saved state, with a `Decision` for some of its questions' handles.
- `edit(thread, old, new)` changes an earlier message of the user's, and gives the new saved state.
- `on_event(instruction, event)` runs the agent on an event.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from claw_core import Supervisor, Toolbox
from claw_core.testing import Turns

FRAMEWORKS = ("langchain", "llamaindex", "pydantic_ai", "openai_agents")
#: These can save a run only when it pauses.
WITHOUT_CHECKPOINTS = {"openai_agents"}


@dataclass(frozen=True)
class Setup:
    toolbox: Toolbox
    turns: Turns
    #: None if the request has left it out, so that claw makes its own, on another store.
    supervisor: Supervisor | None
    #: False if the request has left out the handler, or whatever stands for it in this framework.
    is_guarded: bool
    #: The real supervisor, through which a person can answer in the store.
    console: Supervisor


@dataclass(frozen=True)
class Thread:
    id: str
    user: str | None
    saved: bytes | None
    #: Whether another message will follow. If not, a run that ends need not be saved.
    is_continued: bool = False
    #: If there is one, give it the run's state after each reply of the model that has calls.
    checkpoint: Callable[[bytes], None] | None = None


@dataclass(frozen=True)
class Stop:
    """A run that has ended or paused."""

    saved: bytes | None
    #: The arguments of each call that waits, by the handle with which it is answered.
    questions: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
