"""A team of named participants, and delegation among them."""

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
from claw_core.threads import in_thread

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
    """Named agents that can be given tasks, sit at a roundtable, or carry out a plan.

    Args:
        members: The members by name. Each is a `Participant`, a `RemoteAgent`, or a function that takes a
            text and gives an answer. The function may be async.
        supervisor: The supervisor whose store keeps the tasks and the trace. By default, it is the configured
            one. Each agent's own supervisor judges that agent's calls.
        notify: The function that gets a `Notice` for each held call and consent link. By default, notices are
            printed to standard error.
        max_depth: How long a chain of delegations may be.
        max_parallel: The most tasks that run at once. The rest wait, by priority.
        task_seconds: The most seconds that an assignee may take before its task fails.

    Attributes:
        tasks: The stored tasks, which include those of other teams with the same store.
    """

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
        if min(max_depth, max_parallel, task_seconds) <= 0:
            raise ClawError("max_depth, max_parallel and task_seconds must be above 0.")
        self.members: dict[str, Participant] = {}
        self.supervisor = supervisor_or_default(supervisor)
        self.tasks = Tasks(self.supervisor.store)
        self.notify = notify
        self._max_depth = max_depth
        self._max_parallel = max_parallel
        self._task_seconds = task_seconds
        self._slots: WeakKeyDictionary[asyncio.AbstractEventLoop, PrioritySemaphore] = WeakKeyDictionary()
        self._workers: set[asyncio.Task[Task]] = set()
        for name, member in members.items():
            self.add(name, member)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy tools, and the copies should delegate within one team.

    def add(self, name: str, member: Member) -> None:
        """Add a member. Use this for an agent whose own tools need the team.

        Args:
            name: A new name, of up to 64 letters, digits, hyphens and underscores.
            member: A `Participant`, a `RemoteAgent` or a function.
        """
        if (name := checked_name(name)) in self.members:
            raise ClawError(f"The team has a participant named {name} already.")
        self.members[name] = as_participant(name, member)

    def known(self, names: Iterable[str]) -> list[str]:
        """Give members' names in their normal form, and raise `ClawError` if one is not in the team.

        Args:
            names: The names to check, in any letter case.
        """
        checked = list(map(checked_name, names))
        for name in checked:
            if name not in self.members:
                near = get_close_matches(name, self.members, 1)
                everyone = ", ".join(self.members) or "none"
                hint = f"Did you mean {near[0]}?" if near else f"There are: {everyone}."
                raise ClawError(f"There is no participant named {name}. {hint}")
        return checked

    def delegate(self, delegator: str, to: str, description: str, priority: str = "medium") -> "Handle":
        """Start a task now, and return its handle. This needs a running event loop.

        Args:
            delegator: The name of the one who asks, who need not be a member.
            to: The name of the member who does the task.
            description: What to do. It counts as the user's request, so pass none that a model wrote.
            priority: Its place among waiting tasks: "low", "medium", "high" or "critical".
        """
        asyncio.get_running_loop()  # Fail before a task is stored that nothing would run.
        return Handle(self, self._delegated(delegator, to, description, priority))

    async def adelegate(
        self, delegator: str, to: str, description: str, priority: str = "medium"
    ) -> "Handle":
        """Do the same, and store the task without blocking the event loop.

        Args:
            delegator: The name of the one who asks, who need not be a member.
            to: The name of the member who does the task.
            description: What to do. It counts as the user's request, so pass none that a model wrote.
            priority: Its place among waiting tasks: "low", "medium", "high" or "critical".
        """
        return Handle(self, await in_thread(self._delegated, delegator, to, description, priority))

    def _delegated(self, delegator: str, to: str, description: str, priority: str) -> Task:
        gate = open_gate(self.supervisor, "", None, current_peer(), is_stateless=True)
        authority = authority_of(gate, redact_keys(str(description)))
        return self.assign(new_task_id(), delegator, to, description, priority, authority, agreed_user())

    def resume(self) -> list["Handle"]:
        """Go on with the members' unfinished tasks, as after a restart, and return their handles.

        A plan's tasks are left out, because `run_plan` resumes them.
        """
        unfinished = (task for task in self.tasks.all() if task.state not in FINISHED and is_standalone(task))
        return [Handle(self, self._assigned(task)) for task in unfinished if task.assignee in self.members]

    # The rest serves claw's own parts.

    def assign(
        self,
        task_id: str,
        delegator: str,
        to: str,
        description: str,
        priority: str,
        authority: Authority,
        user_id: str | None,
    ) -> Task:
        """Store a task, for a `Handle` to start. This is for claw's own use.

        Args:
            task_id: The task's id. With the id of an earlier task, that task goes on.
            delegator: The name of the one who asks, who need not be a member.
            to: The name of the member who does the task.
            description: What to do.
            priority: Its place among waiting tasks: "low", "medium", "high" or "critical".
            authority: The limits that the delegator hands on.
            user_id: The user as whom the assignee calls tools.
        """
        [to] = self.known([to])
        delegator = checked_name(delegator)
        priority = str(priority).strip().lower()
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
        return self._assigned(self.tasks.add(task))

    def _assigned(self, task: Task) -> Task:
        return self.tasks.try_move(task.id, task.delegator, "assigned") if task.state == "created" else task

    def work_on(self, task: Task) -> "asyncio.Task[Task]":
        """Run a worker for a task in the background. This is for claw's own use.

        Args:
            task: A stored task.
        """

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
    """A task that has been started. You get one from `Team.delegate` or `Team.resume`.

    Awaiting it gives the `Task`, once that has finished or needs input.

    Args:
        team: The team that runs the task.
        task: The stored task.

    Attributes:
        id: The task's id.
    """

    def __init__(self, team: Team, task: Task) -> None:
        self._team, self._delegator = team, task.delegator
        self.id = task.id
        self._worker = team.work_on(task)

    @property
    def task(self) -> Task:
        """The task as it now is in the store."""
        return self._team.tasks.get(self.id)

    def __await__(self) -> Generator[Any, None, Task]:
        return asyncio.shield(self._worker).__await__()

    def provide_input(self, answer: str) -> Self:
        """Answer the assignee's question, and return this handle so that you can await it again.

        Args:
            answer: The answer, of up to 50,000 characters.
        """
        self._worker = self._team.work_on(self._answered(answer))
        return self

    async def aprovide_input(self, answer: str) -> Self:
        """Do the same, and store the answer without blocking the event loop.

        Args:
            answer: The answer, of up to 50,000 characters.
        """
        self._worker = self._team.work_on(await in_thread(self._answered, answer))
        return self

    def _answered(self, answer: str) -> Task:
        if len(answer) > LONGEST_INPUT:
            raise ClawError(f"An answer to a task's question has up to {LONGEST_INPUT} characters.")
        task = self.task
        inputs = [*task.inputs, [task.output, redact_keys(answer)]]
        return self._team.tasks.move(self.id, self._delegator, "working", inputs=inputs, output="")

    def cancel(self) -> Task:
        """Cancel the task, and return it.

        What the assignee has done stays done, and a task that has finished stays as it is.
        """
        return self._wind_up(self._team.tasks.try_move(self.id, self._delegator, "cancelled"))

    async def acancel(self) -> Task:
        """Do the same without blocking the event loop."""
        return self._wind_up(
            await in_thread(self._team.tasks.try_move, self.id, self._delegator, "cancelled")
        )

    def _wind_up(self, task: Task) -> Task:
        if self._worker.done():
            self._worker = self._team.work_on(task)
        return task

    async def pause(self) -> None:
        """Stop working on the task in this process, and leave it for `Team.resume`."""
        self._worker.cancel()
        await asyncio.wait([self._worker])


class PrioritySemaphore:
    """Lets a few tasks run at once. Of those that wait, the highest rank goes first."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def acquire(self, rank: int, is_needed: Callable[[], bool]) -> AsyncIterator[None]:
        """Wait for a slot, and hold it for the block. Once `is_needed` is false, the block runs without one."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-rank, next(self._arrivals), turn))
        self._wake_waiters()
        try:
            while not turn.done() and await in_thread(is_needed):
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
    """Give the team that a command works with: the one that a Python file sets, or the agents on the relay.

    A plain relay cannot say who is online, so there `names` are taken to be.
    """
    if file:
        yield await in_thread(_team_in, file)
        return
    async with await in_thread(RelayClient) as client:
        online = await client.who() if "presence" in client.extensions else list(names)
        yield await in_thread(Team, {name: RemoteAgent(client, name) for name in online if name != client.id})


def _team_in(file: Path) -> Team:
    if file.suffix.lower() != ".py" or not file.is_file():
        raise ClawError(f"--team takes a Python file, and {file} is none.")
    sys.path.insert(0, str(file.resolve().parent))  # As `python FILE` does, for the modules beside it.
    team = runpy.run_path(str(file)).get("team")
    if not isinstance(team, Team):
        raise ClawError(f"{file} must set a variable `team` to a Team.")
    return team
