"""Which supervisor, session and user a LangChain run has."""

import threading
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig

from claw_core import ClawError, Supervisor
from claw_core.toolbox.run import Run
from claw_langchain.graph import Task

#: The key in a tool's metadata that tells the handler to leave the judging to the tool.
GATES_ITSELF = "claw_tool"


@dataclass
class Tree:
    """A root run and all that it started."""

    root: UUID
    supervisor: Supervisor
    members: set[UUID] = field(default_factory=set)
    #: The tool runs that a handler has taken on, with the clearance of each that is running.
    tools: dict[UUID, Any] = field(default_factory=dict)


# Shared by all handlers: a run may have the same supervisor's handler twice, bound and passed.
_trees: dict[UUID, Tree] = {}
_lock = threading.Lock()


def join(run_id: UUID, parent_run_id: UUID | None, supervisor: Supervisor) -> Tree:
    with _lock:
        tree = _trees.get(run_id) or (parent_run_id and _trees.get(parent_run_id)) or Tree(run_id, supervisor)
        if tree.supervisor is not supervisor:
            raise ClawError(
                "This run has two supervisors. Pass the same one to every SupervisionHandler in it."
            )
        tree.members.add(run_id)
        _trees[run_id] = tree
        return tree


def find(run_id: UUID | None) -> Tree | None:
    return _trees.get(run_id) if run_id else None


def leave(run_id: UUID) -> None:
    with _lock:
        if tree := _trees.pop(run_id, None):
            tree.members.discard(run_id)


def describe_run(task: Task, tree: Tree | None) -> Run:
    pause = None
    if task.can_pause:
        from claw_langchain.interrupts import Interrupter

        pause = Interrupter(task)
    # A tool that is invoked by itself is no session: each replay of it would be a new one.
    session_id = task.thread_id or (str(tree.root) if tree and tree.root not in tree.tools else "")
    return Run(task.user_id, session_id, task.step, tree.supervisor if tree else None, pause)


def tree_of_tool(config: RunnableConfig) -> Tree | None:
    """From inside a tool, whose config names the tool's run as the parent."""
    callbacks = config.get("callbacks")
    return find(callbacks.parent_run_id) if isinstance(callbacks, BaseCallbackManager) else None
