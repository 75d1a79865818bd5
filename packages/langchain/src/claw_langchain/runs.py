"""Which conversation each LangChain run belongs to."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from claw_core import ClawError, Supervisor
from claw_core.adapter import Pause, Permit, Run, Turn, require_dependencies
from claw_langchain.conversation import Conversation
from claw_langchain.graph import Task
from claw_langchain.own_tools import PermittedCall


@dataclass
class OuterCall:
    """A tool's call, as the runs inside it see it."""

    arguments: object = None
    #: What a model inside the tool was last asked. It matters only if that model goes on to call a tool.
    prompts: Sequence[str] = ()
    #: The permits of this call and of the calls round it.
    permits: Sequence[Permit] = ()


@dataclass
class WatchedRun:
    """One chain or tool run under a handler."""

    conversation: Conversation
    #: Whether a tool started it. Then a model wrote its prompt.
    is_nested: bool
    is_root: bool
    is_tool: bool
    #: For one of the application's own tools.
    permitted: PermittedCall | None = None
    #: The nearest tool's call round this run, and this run's own if it is a tool's.
    outer: OuterCall | None = None
    own: OuterCall = field(default_factory=OuterCall)

    @property
    def outer_of_children(self) -> OuterCall | None:
        return self.own if self.is_tool else self.outer

    def turn(self, task: Task, prompt: Sequence[BaseMessage] = ()) -> Turn:
        if self.is_nested:
            return self.conversation.turn_for(task)
        return self.conversation.catch_up(task, prompt)

    def run_of(self, turn: Turn, task: Task, *, is_claws: bool) -> Run:
        conversation = self.conversation
        if self.outer:
            turn.note_sub_agents_prompt(self.outer.prompts, self.outer.arguments)
        may_pause = conversation.is_guard_lasting or (is_claws and conversation.has_only_claws_tools)
        run = turn.run(step=task.step, pause=pause_of(task, may_pause=may_pause))
        return run if task.user_id is None else replace(run, user_id=task.user_id)


# Shared by all handlers: a run may have the same supervisor's handler twice, bound and passed.
_watched: dict[UUID, WatchedRun] = {}
_lock = threading.Lock()


def join(
    run_id: UUID,
    parent_run_id: UUID | None,
    handler: Any,
    start: Callable[[], Conversation],
    *,
    is_tool: bool = False,
) -> WatchedRun | None:
    """None if another handler has the run already."""
    with _lock:
        taken, parent = _watched.get(run_id), find(parent_run_id)
        if known := taken or parent:
            check_same(known.conversation.supervisor, handler.supervisor)
        conversation = known.conversation if known else start()
        conversation.offer_intent_model(handler.intent_model)
        if taken:
            return None
        is_nested = parent is not None and (parent.is_nested or parent.is_tool)
        watched = _watched[run_id] = WatchedRun(conversation, is_nested, parent is None, is_tool)
        watched.outer = parent.outer_of_children if parent else None
        return watched


def check_same(first: Supervisor, second: Supervisor) -> None:
    if first is not second:
        raise ClawError(
            "This run has two supervisors. Pass the same one to each handler and middleware in it."
        )


def find(run_id: UUID | None) -> WatchedRun | None:
    return _watched.get(run_id) if run_id else None


def leave(run_id: UUID) -> WatchedRun | None:
    return _watched.pop(run_id, None)


def enclosing(config: RunnableConfig) -> WatchedRun | None:
    """From inside a tool or a node, whose config names its run as the parent."""
    callbacks = config.get("callbacks")
    return find(callbacks.parent_run_id) if isinstance(callbacks, BaseCallbackManager) else None


def pause_of(task: Task, *, may_pause: bool = True) -> Pause | None:
    if not task.can_pause:
        return None
    from claw_langchain.interrupts import InterruptPause  # It imports LangGraph, which is slow.

    require_recent()
    return InterruptPause(task, may_pause=may_pause)


def require_recent() -> None:
    """Older versions lose a bound handler in some runs, and do not mark a sub-agent's run as one."""
    require_dependencies("claw-langchain")


def handlers_bound_to(runnable: object) -> list[object]:
    config = getattr(runnable, "config", None)
    callbacks = (config.get("callbacks") if isinstance(config, dict) else None) or []
    return list(getattr(callbacks, "handlers", callbacks))
