"""Named participants, and delegation among them."""

import asyncio
import contextvars
import heapq
import itertools
import re
import runpy
import sys
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Mapping
from contextlib import asynccontextmanager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from claw_core.auth.identity import agreed_user
from claw_core.errors import ClawError
from claw_core.redaction import redact_keys
from claw_core.relay import Notice, Participant, RelayClient
from claw_core.relay.participant import print_notice
from claw_core.supervision.policy.peers import current_peer
from claw_core.supervision.supervisor import Supervisor, open_gate, supervisor_or_default
from claw_core.teams.members import Member, RemoteAgent, as_participant
from claw_core.teams.tasks import (
    FINISHED,
    OPEN,
    PRIORITIES,
    Authority,
    Task,
    Tasks,
    authority_of,
    is_standalone,
    new_task_id,
)
from claw_core.teams.worker import LONGEST_INPUT, Worker

_LONGEST_DESCRIPTION = 50_000

_POLL_SECONDS = 1.0


def checked_name(given: object) -> str:
    name = given.strip().lower() if isinstance(given, str) else ""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise ClawError(
            f"{str(given)[:80]!r} is no name: that is up to 64 letters, digits, hyphens and underscores."
        )
    return name


class Team:
    def __init__(
        self,
        members: Mapping[str, Member],
        supervisor: Supervisor | None = None,
        *,
        notify: Callable[[Notice], object] = print_notice,
        max_depth: int = 3,
        max_parallel: int = 8,
        task_seconds: float = 3_600,
    ) -> None:
        """The supervisor keeps the tasks and the trace. Each agent's own judges its calls."""
        if min(max_depth, max_parallel, task_seconds) <= 0:
            raise ClawError("max_depth, max_parallel and task_seconds must be above 0.")
        self.members: dict[str, Participant] = {}
        self.supervisor = supervisor_or_default(supervisor)
        self.tasks = Tasks(self.supervisor.store)
        self.notify = notify
        self._max_depth, self._max_parallel, self._task_seconds = max_depth, max_parallel, task_seconds
        self._slots: WeakKeyDictionary[asyncio.AbstractEventLoop, PrioritySemaphore] = WeakKeyDictionary()
        self._workers: set[asyncio.Task[Task]] = set()
        for name, member in members.items():
            self.add(name, member)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should delegate within one team.

    def add(self, name: str, member: Member) -> None:
        """For an agent whose own tools need the team."""
        if (name := checked_name(name)) in self.members:
            raise ClawError(f"The team has a participant named {name} already.")
        self.members[name] = as_participant(name, member)

    def known(self, names: Iterable[str]) -> list[str]:
        checked = list(map(checked_name, names))
        for name in checked:
            if name not in self.members:
                near = get_close_matches(name, self.members, 1)
                hint = (
                    f"Did you mean {near[0]}?" if near else f"There are: {', '.join(self.members) or 'none'}."
                )
                raise ClawError(f"There is no participant named {name}. {hint}")
        return checked

    def delegate(self, delegator: str, to: str, description: str, priority: str = "medium") -> "Handle":
        """Start the task now. The description counts as the user's request, so pass none that a model wrote."""
        gate = open_gate(self.supervisor, "", None, current_peer(), is_stateless=True)
        authority = authority_of(gate, redact_keys(str(description)))
        return self.start(new_task_id(), delegator, to, description, priority, authority, agreed_user())

    def resume(self) -> list["Handle"]:
        """Go on with this team's unfinished tasks, as after a restart. `run_plan` resumes a plan's."""
        unfinished = (task for task in self.tasks.all() if task.state not in FINISHED and is_standalone(task))
        return [Handle(self, task) for task in unfinished if task.assignee in self.members]

    # The rest serves claw's own parts.

    def start(
        self,
        task_id: str,
        delegator: str,
        to: str,
        description: str,
        priority: str,
        authority: Authority,
        user_id: str | None,
    ) -> "Handle":
        """With the id of an earlier task, it goes on with that one."""
        asyncio.get_running_loop()  # Fail before a task is stored that nothing would run.
        [to], delegator, priority = self.known([to]), checked_name(delegator), str(priority).strip().lower()
        if to == delegator:
            raise ClawError(f"{to} cannot delegate to itself.")
        if priority not in PRIORITIES:
            raise ClawError(f"priority must be one of {', '.join(PRIORITIES)}, not {priority!r}.")
        if not isinstance(description, str) or not 0 < len(description.strip()) <= _LONGEST_DESCRIPTION:
            raise ClawError(f"A task's description is text of 1 to {_LONGEST_DESCRIPTION} characters.")
        if authority.depth > self._max_depth:
            raise ClawError(
                f"Delegation is limited to a depth of {self._max_depth}. Do this yourself, or say that you cannot."
            )
        task = Task(
            task_id, delegator, to, redact_keys(description), priority, user_id=user_id, authority=authority
        )
        return Handle(self, self.tasks.add(task))

    def work_on(self, task: Task) -> "asyncio.Task[Task]":
        async def work() -> Task:
            slots = self._slots.setdefault(asyncio.get_running_loop(), PrioritySemaphore(self._max_parallel))
            # A delegate's own delegate takes no slot: it would wait for the one who waits for it.
            slot = slots.acquire(
                PRIORITIES.index(task.priority), lambda: self.tasks.get(task.id).state in OPEN
            )
            async with slot if task.authority.depth == 1 else nullcontext():
                assignee = self.members[task.assignee]
                return await Worker(task, assignee, self.supervisor, self.notify, self._task_seconds).run()

        worker = asyncio.create_task(work(), context=contextvars.Context())
        self._workers.add(worker)
        worker.add_done_callback(self._workers.discard)
        return worker


class Handle:
    """Awaiting it gives the `Task`, once that is finished or needs input."""

    def __init__(self, team: Team, task: Task) -> None:
        self._team, self._delegator = team, task.delegator
        self.id = task.id
        if task.state == "created":
            task = team.tasks.try_move(task.id, task.delegator, "assigned")
        self._worker = team.work_on(task)

    @property
    def task(self) -> Task:
        return self._team.tasks.get(self.id)

    def __await__(self) -> Generator[Any, None, Task]:
        return asyncio.shield(self._worker).__await__()

    def provide_input(self, answer: str) -> Self:
        """Answer the assignee's question, and let it go on."""
        if len(answer) > LONGEST_INPUT:
            raise ClawError(f"An answer to a task's question has up to {LONGEST_INPUT} characters.")
        task = self.task
        inputs = [*task.inputs, [task.output, redact_keys(answer)]]
        task = self._team.tasks.move(self.id, self._delegator, "working", inputs=inputs, output="")
        self._worker = self._team.work_on(task)
        return self

    def cancel(self) -> Task:
        """What the assignee has done stays done. A task that has finished stays as it is."""
        task = self._team.tasks.try_move(self.id, self._delegator, "cancelled")
        if self._worker.done():
            self._worker = self._team.work_on(task)
        return task

    async def pause(self) -> None:
        """Stop work here, and leave the task to be resumed."""
        self._worker.cancel()
        await asyncio.wait([self._worker])


class PrioritySemaphore:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def acquire(self, rank: int, is_needed: Callable[[], bool]) -> AsyncIterator[None]:
        """It stops waiting, and takes none, once that is no longer needed."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-rank, next(self._arrivals), turn))
        self._wake_waiters()
        try:
            while not turn.done() and is_needed():
                await asyncio.wait([turn], timeout=_POLL_SECONDS)
            yield
        finally:
            if not turn.cancel():
                self._free += 1
                self._wake_waiters()

    def _wake_waiters(self) -> None:
        while self._free and self._waiting:
            if not (turn := heapq.heappop(self._waiting)[2]).cancelled():
                self._free -= 1
                turn.set_result(None)


@asynccontextmanager
async def find_team(file: Path | None, names: Iterable[str]) -> AsyncIterator[Team]:
    """`names` stand in for those who are online, where the relay cannot say."""
    if file:
        yield _team_in(file)
        return
    async with RelayClient() as client:
        online = await client.who() if "presence" in client.extensions else list(names)
        yield Team({name: RemoteAgent(client, name) for name in online if name != client.id})


def _team_in(file: Path) -> Team:
    if file.suffix.lower() != ".py" or not file.is_file():
        raise ClawError(f"--team takes a Python file, and {file} is none.")
    sys.path.insert(0, str(file.resolve().parent))  # As `python FILE` does, for the modules beside it.
    team = runpy.run_path(str(file)).get("team")
    if not isinstance(team, Team):
        raise ClawError(f"{file} must set a variable `team` to a Team.")
    return team
