"""Delegated tasks: their authority, their states, and how they are stored."""

import re
import secrets
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from claw_core.errors import ClawError, StoreError
from claw_core.redaction import redact_whole
from claw_core.relay.team_peer import TeamPeer
from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, Store
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.policy.rules import Rule
from claw_core.supervision.verdict import Action

PRIORITIES = ("low", "medium", "high", "critical")
#: The states in which a worker has something to do.
OPEN = ("assigned", "working")
FINISHED = ("completed", "failed", "cancelled")

_TRANSITIONS = {
    ("created", "assigned"): "delegator",
    ("assigned", "working"): "assignee",
    ("working", "input-required"): "assignee",
    ("input-required", "working"): "delegator",
    ("working", "completed"): "assignee",
    ("working", "failed"): "assignee",
    **{(state, "cancelled"): "delegator" for state in ("created", "assigned", "working", "input-required")},
}


@dataclass(frozen=True, slots=True)
class Authority:
    """What a delegate may do, which is no more than the user let the delegator do."""

    #: The user's own words. Only what they ask for can run without a question.
    request: str = ""
    tools: list[str] = field(default_factory=lambda: ["*"])
    #: The `ask` and `deny` rules of those above, as plain data.
    rules: list[dict[str, Any]] = field(default_factory=list)
    depth: int = 1
    hops: int = 0
    tool_limits: list[list[str]] = field(default_factory=list)
    #: Tasks with one `job` do not repeat each other's writes unasked. If it is empty, the task is its own job.
    job: str = ""
    is_retry: bool = False
    #: The model that wrote the description had read nothing but the user's own words.
    is_description_trusted: bool = False


def authority_of(gate: Gate, request: str | None = None) -> Authority:
    """Give what the present run can hand on. `request` is for the application's own words, never a model's."""
    peer = gate.peer
    with gate.log.state() as state:
        users_request = state.request if state.source in ("user", "cron") else ""
        job = digest(gate.log.key, state.turn) if state.turn else ""
        is_trusted = bool(state.turn) and state.provenance.tainted_by is None
    if peer:
        request = peer.request
    elif request is None:
        request = users_request
    if isinstance(peer, TeamPeer):
        job = peer.job or job
    rules = [
        _as_data(rule)
        for rule in (*(peer.rules if peer else ()), *gate.guardrails.policy.rules)
        if rule.action != Action.ALLOW and rule.applies_to(gate.log.user_id)
    ]
    rules = [rule for at, rule in enumerate(rules) if rule not in rules[:at]]
    authority = Authority(request, rules=rules, job=job, is_description_trusted=is_trusted)
    if peer is None:
        return authority
    limits = [list(tools) for tools in peer.tool_limits]
    return replace(
        authority, tools=list(peer.tools), depth=peer.depth + 1, hops=peer.hops, tool_limits=limits
    )


def _as_data(rule: Rule) -> dict[str, Any]:
    return {
        "action": str(rule.action),
        "tool": rule.tool,
        "arguments": dict(rule.arguments),
        "reason": rule.reason,
    }


@dataclass(frozen=True, slots=True)
class Task:
    """A delegated task, as it was when it was read from the store.

    Attributes:
        id: The id by which `claw tasks` knows it.
        delegator: The name of the one who asked for it.
        assignee: The name of the member who does it.
        description: What the assignee is asked to do.
        priority: Its place among waiting tasks: "low", "medium", "high" or "critical".
        state: One of "created", "assigned", "working", "input-required", "completed", "failed" and
            "cancelled".
        output: The result, the cause of a failure, or the assignee's question.
        user_id: The user as whom the assignee calls tools, if one was named.
        created: When it was created, in Unix seconds.
        inputs: Each question that the assignee has asked, paired with its answer.
        authority: The limits that the delegator handed on. This is for claw's own use.
    """

    id: str
    delegator: str
    assignee: str
    description: str
    priority: str = "medium"
    state: str = "created"
    output: str = ""
    user_id: str | None = None
    created: float = field(default_factory=time.time)
    inputs: list[list[str]] = field(default_factory=list)
    authority: Authority = field(default_factory=Authority, repr=False)


def new_task_id() -> str:
    return f"task_{secrets.token_hex(6)}"


def is_standalone(task: Task) -> bool:
    """Say whether a task belongs to no plan. A plan makes its tasks' ids from the names in it."""
    return re.fullmatch(r"task_[0-9a-f]+", task.id) is not None


class Tasks:
    """The tasks in a store. You get them as `team.tasks`.

    Args:
        store: The store that keeps them.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, task: Task) -> Task:
        """Store a task and return it. If its id is taken, return the stored task instead.

        Args:
            task: The new task.
        """
        self._store.add("tasks", task.id, asdict(task), KEPT_FOR, synced=True)
        return self.get(task.id)

    def get(self, task_id: str) -> Task:
        """Read a task, and raise `ClawError` if there is none with this id.

        Args:
            task_id: The task's id.
        """
        return _read(self._record(task_id))

    def all(self) -> list[Task]:
        """List all the stored tasks, oldest first."""
        return sorted(map(_read, self._store.items("tasks").values()), key=lambda task: task.created)

    def move(self, task_id: str, by: str, state: str, **changes: Any) -> Task:
        """Change a task's state, and raise `ClawError` if this party may not do so now.

        Args:
            task_id: The task's id.
            by: The name of the delegator or assignee who makes the change.
            state: The new state.
            **changes: New values for other attributes of the task.
        """
        while True:
            record = self._record(task_id)
            task = _read(record)
            party = _TRANSITIONS.get((task.state, state))
            if party is None:
                raise ClawError(f"The task {task.id} is {task.state}, and cannot become {state}.")
            if by != getattr(task, party):
                raise ClawError(
                    f"Only its {party}, {getattr(task, party)}, can make the task {task.id} {state}."
                )
            moved = replace(task, state=state, **changes)
            if state in FINISHED:
                moved = _without_secrets(moved)
            if self._store.swap("tasks", task.id, record, asdict(moved), KEPT_FOR):
                return moved

    def try_move(self, task_id: str, by: str, state: str, **changes: Any) -> Task:
        """Change a task's state unless another party got there first, and return the task as it now is.

        Args:
            task_id: The task's id.
            by: The name of the delegator or assignee who makes the change.
            state: The new state.
            **changes: New values for other attributes of the task.
        """
        try:
            return self.move(task_id, by, state, **changes)
        except StoreError:
            raise
        except ClawError:
            return self.get(task_id)

    def cancel(self, task_id: str) -> Task:
        """Cancel a task in its delegator's name, and raise `ClawError` if it has finished.

        Args:
            task_id: The task's id.
        """
        return self.move(task_id, self.get(task_id).delegator, "cancelled")

    def _record(self, task_id: str) -> dict[str, Any]:
        record: dict[str, Any] | None = self._store.get("tasks", task_id.strip())
        if record is None:
            raise ClawError(f"There is no task {task_id[:80]!r}. See `claw tasks list`.")
        return record


def _without_secrets(task: Task) -> Task:
    """Of a finished task, only the output is used again."""
    return replace(
        task,
        description=redact_whole(task.description),
        inputs=[[redact_whole(text) for text in exchange] for exchange in task.inputs],
        authority=replace(task.authority, request=redact_whole(task.authority.request)),
    )


def _read(record: dict[str, Any]) -> Task:
    return Task(**{**record, "authority": Authority(**record["authority"])})
