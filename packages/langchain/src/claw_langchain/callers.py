"""Finding the runnables from which a callback was called. LangChain tells a handler only their names.

A handler needs two things of them. One is whether it is bound to the agent or was only passed to this call, since
a handler that was passed is gone when the run resumes. The other is what a tool's schema makes of its arguments.
"""

import inspect
from contextvars import ContextVar
from types import FrameType
from typing import Any
from weakref import ref

from langchain_core.runnables import Runnable

_WAYS_IN = ("invoke", "ainvoke", "stream", "astream", "run", "arun")
# From a handler's property, through LangChain's dispatcher and its comprehension, to the callback manager.
_FRAMES_TO_MANAGER = 6

#: In an async run a callback is moved to a thread, whose stack shows nothing. This carries its callers there.
_noted: ContextVar[tuple[ref[Runnable[Any, Any]], ...]] = ContextVar("claw_callers", default=())


def handlers_bound_to(runnable: object) -> list[object]:
    config = getattr(runnable, "config", None)
    callbacks = (config.get("callbacks") if isinstance(config, dict) else None) or []
    return list(getattr(callbacks, "handlers", callbacks))


def note_callers() -> None:
    """Call this on the event loop, just before a callback is moved to a thread."""
    frame = inspect.currentframe()
    for _ in range(_FRAMES_TO_MANAGER):
        if frame is None:
            return
        if frame.f_code.co_name in ("on_chain_start", "on_tool_start"):
            _noted.set(tuple(map(ref, _runnables_above(frame))))
            return
        frame = frame.f_back


def callers() -> list[Runnable[Any, Any]]:
    """The runnables that are being called, the innermost first. Call this as a chain or a tool starts."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "handle_event":  # Only a sync run dispatches through it.
        frame = frame.f_back
    if frame:
        return _runnables_above(frame)
    return [runnable for noted in _noted.get() if (runnable := noted()) is not None]


def _runnables_above(frame: FrameType | None) -> list[Runnable[Any, Any]]:
    found = []
    while frame:
        if frame.f_code.co_name in _WAYS_IN and isinstance(caller := frame.f_locals.get("self"), Runnable):
            found.append(caller)
        frame = frame.f_back
    return found
