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
    """What the present run can hand on. `request` is for the application's own words, which a model's never are."""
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
        if rule.action != Action.ALLOW
    ]
    rules = [rule for at, rule in enumerate(rules) if rule not in rules[:at]]
    if peer is None:
        return Authority(request, rules=rules, job=job, is_description_trusted=is_trusted)
    tool_limits = [list(tools) for tools in peer.tool_limits]
    return Authority(
        request,
        list(peer.tools),
        rules,
        peer.depth + 1,
        peer.hops,
        tool_limits,
        job,
        is_description_trusted=is_trusted,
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
    id: str
    delegator: str
    assignee: str
    description: str
    priority: str = "medium"
    state: str = "created"
    #: The result, the cause of a failure, or the assignee's question.
    output: str = ""
    user_id: str | None = None
    created: float = field(default_factory=time.time)
    #: Each question of the assignee's, with its answer.
    inputs: list[list[str]] = field(default_factory=list)
    authority: Authority = field(default_factory=Authority, repr=False)


def new_task_id() -> str:
    return f"task_{secrets.token_hex(6)}"


def is_standalone(task: Task) -> bool:
    """False for a plan's task, whose id is made from the names in the plan."""
    return re.fullmatch(r"task_[0-9a-f]+", task.id) is not None


class Tasks:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, task: Task) -> Task:
        """The task, or the one that has its id already."""
        self._store.add("tasks", task.id, asdict(task), KEPT_FOR, synced=True)
        return self.get(task.id)

    def get(self, task_id: str) -> Task:
        return _read(self._record(task_id))

    def all(self) -> list[Task]:
        return sorted(map(_read, self._store.items("tasks").values()), key=lambda task: task.created)

    def move(self, task_id: str, by: str, state: str, **changes: Any) -> Task:
        while True:
            task = _read(record := self._record(task_id))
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
        """The task as it now is: another party may have moved it first."""
        try:
            return self.move(task_id, by, state, **changes)
        except StoreError:
            raise
        except ClawError:
            return self.get(task_id)

    def cancel(self, task_id: str) -> Task:
        """In its delegator's name."""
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
