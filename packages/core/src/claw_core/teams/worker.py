"""Carrying out one task, in one process at a time."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial
from uuid import uuid4

from claw_core.errors import StoreError
from claw_core.relay import Notice, Participant, RelayError
from claw_core.relay.participant import notify_of_call
from claw_core.relay.team_peer import TeamPeer
from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, note_holding
from claw_core.supervision import markers
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.policy.rules import Rule
from claw_core.supervision.supervisor import Supervisor, open_gate
from claw_core.teams.members import RemoteAgent, describe_failure, quoted, start_turn, stop_turn, trace_speech
from claw_core.teams.tasks import OPEN, Task, Tasks
from claw_core.threads import in_thread

_LEASES = "task-leases"
_LEASE_SECONDS = 10.0
_POLL_SECONDS = 0.2
LONGEST_INPUT = 50_000
_ASKS_FOR_INPUT = re.compile(r"(?is)\W*input[ _-]required\W*?:[*_\s]*(.*)")
_HOW_TO_ASK = "If you cannot go on without an answer, reply with INPUT REQUIRED: and your question."
_WROTE_ALREADY = "Before you asked, you had sent or changed something for this task. Do not repeat that."
PARTLY_DONE = "part of it may be done. Check before you run it again."
_CUT_OFF = f"It was cut off after a write, so {PARTLY_DONE}"


def _turn_key(task: Task, answers: int) -> str:
    return digest(task.id, task.created, answers)


class Worker:
    """Runs a task's turns under a lease, so that only one process has the task at a time."""

    def __init__(
        self,
        task: Task,
        assignee: Participant,
        supervisor: Supervisor,
        notify: Callable[[Notice], object],
        seconds: float,
    ) -> None:
        self._task_id = task.id
        self._assignee = assignee
        self._notify = notify
        self._seconds = seconds
        self._store = supervisor.store
        self._tasks = Tasks(supervisor.store)
        self._is_remote = isinstance(assignee, RemoteAgent)
        self._supervisor = supervisor
        self._gate = open_gate(supervisor, f"task:{task.id}", task.user_id)
        self._worker_id = uuid4().hex

    async def run(self) -> Task:
        """Work until the task has finished or needs input. While another process has the lease, only wait."""
        while (task := await self._task()).state in OPEN:
            if not await in_thread(self._take_lease):
                await asyncio.sleep(_POLL_SECONDS)
                continue
            try:
                if turn := await in_thread(self._begin_turn):
                    await self._take_turn(*turn)
            finally:
                await in_thread(self._store.swap, _LEASES, self._task_id, self._worker_id, self._worker_id, 0)
        return task

    async def _task(self) -> Task:
        return await in_thread(self._tasks.get, self._task_id)

    def _begin_turn(self) -> tuple[Task, Peer] | None:
        task = self._tasks.get(self._task_id)
        if task.state == "assigned":
            task = self._tasks.try_move(task.id, task.assignee, "working")
        if task.state != "working":
            return None
        note_holding(self._store, task.user_id, "tasks", task.id, 2 * KEPT_FOR, session_id=self._gate.log.id)
        key = _turn_key(task, len(task.inputs))
        is_resumed = not self._store.add("task-turns", key, True, KEPT_FOR, synced=True)
        if is_resumed and self._has_written(task):
            self._end(task, "failed", _CUT_OFF)
            return None
        trace_speech(self._gate, task.delegator, task.inputs[-1][1] if task.inputs else task.description)
        return task, self._peer(task, key, is_resumed)

    async def _take_turn(self, task: Task, peer: Peer) -> None:
        turn = start_turn(self._assignee, peer, f"task:{task.id}", task.user_id)
        is_withdrawn = is_over = False
        try:
            is_over = await self._watch(turn)
        finally:
            is_done = turn.done() and not turn.cancelled()
            try:
                is_withdrawn = is_over or (await self._task()).state == "cancelled"
            finally:
                await stop_turn(turn, withdraw=is_withdrawn)
        if is_done and turn.exception() is None:
            await in_thread(self._answered, task, turn.result())
        elif is_over:
            await in_thread(self._failed, task, turn.exception() if is_done else None)

    def _answered(self, task: Task, answer: str) -> None:
        if asks := _ASKS_FOR_INPUT.fullmatch(answer):
            self._end(task, "input-required", asks[1])
        else:
            self._end(task, "completed", answer)

    def _failed(self, task: Task, error: BaseException | None) -> None:
        if self._is_remote and isinstance(error, RelayError) and error.code == "closed":
            raise error  # Only this end has stopped. The answer will wait in the mailbox.
        self._end(task, "failed", describe_failure(error, self._seconds) + self._warning(task, error))

    def _has_written(self, task: Task) -> bool:
        return any(self._store.get("task-writes", _turn_key(task, n)) for n in range(len(task.inputs) + 1))

    def _warning(self, task: Task, error: BaseException | None) -> str:
        if not self._is_remote:
            return f" {_CUT_OFF}" if self._has_written(task) else ""
        is_untouched = isinstance(error, RelayError) and error.code == "untouched" and not task.inputs
        return "" if is_untouched else f" It ran elsewhere, so {PARTLY_DONE}"

    async def _watch(self, turn: asyncio.Task[str]) -> bool:
        """Wait until the turn ends or runs out of time. Give False if the task was cancelled or taken over."""
        deadline = time.monotonic() + self._seconds
        renewed = time.monotonic()
        while True:
            await asyncio.wait([turn], timeout=_POLL_SECONDS)
            if turn.done() or time.monotonic() >= deadline:
                return True
            if (await self._task()).state != "working":
                return False
            if time.monotonic() - renewed > _LEASE_SECONDS / 4:
                renewed = time.monotonic()
                if not await in_thread(self._keep_lease):
                    return False

    def _keep_lease(self) -> bool:
        worker = self._worker_id
        return self._store.swap(_LEASES, self._task_id, worker, worker, _LEASE_SECONDS) or self._take_lease()

    def _take_lease(self) -> bool:
        return self._store.add(_LEASES, self._task_id, self._worker_id, _LEASE_SECONDS)

    def _before_write(self, key: str) -> None:
        """The first worker to write keeps that right: one that stalled may wake while another has the task."""
        self._store.add("task-writes", key, self._worker_id, KEPT_FOR, synced=True)
        is_first = self._store.get("task-writes", key) == self._worker_id
        if not is_first or self._tasks.get(self._task_id).state != "working":
            raise StoreError("The task was cancelled, or has passed to another process.")

    def _peer(self, task: Task, key: str, is_resumed: bool) -> Peer:
        exchange = [
            f"You asked {quoted(question, 2_000)}, and the answer is {quoted(answer, LONGEST_INPUT)}."
            for question, answer in task.inputs
        ]
        if self._has_written(task):  # It may have no memory of that.
            exchange.append(_WROTE_ALREADY)
        text = "\n\n".join([task.description, *exchange, _HOW_TO_ASK])
        authority = task.authority
        request = authority.request
        if self._is_remote and authority.is_description_trusted:
            request = task.description  # The user's own message does not leave this process.
        return TeamPeer(
            task.delegator,
            authority.tools,
            request=request,
            context="" if request == task.description and not exchange else text,
            prompt=markers.from_peer(task.delegator, text),
            tell_owner=partial(notify_of_call, self._notify, task.assignee),
            before_write=partial(self._before_write, key),
            hops=authority.hops,
            depth=authority.depth,
            rules=[Rule(**rule) for rule in authority.rules],
            tool_limits=authority.tool_limits,
            key=key,
            is_resumed=is_resumed,
            supervisor=self._supervisor,
            job=authority.job or task.id,
            is_retry=authority.is_retry,
        )

    def _end(self, task: Task, state: str, output: str) -> None:
        trace_speech(self._gate, f"{task.assignee} ({state})", output)
        self._tasks.try_move(task.id, task.assignee, state, output=output)
