import asyncio
import re
import sys
import time
from types import SimpleNamespace

import pytest

from claw_core import ClawError, Supervisor
from claw_core.teams import Plan, RemoteAgent, Step, Team, run_plan
from claw_core.teams.runs import Runs
from support import ROOT
from support.catalogs import MAIL
from support.teams import PLAN, online

STEPS = [
    Step("a", "worker", "Do-a"),
    Step("b", "worker", "Do-b"),
    Step("c", "worker", "Do-c", depends_on=["a", "b"]),
]
DOCUMENTED = re.search(r"```toml\n(.*?)```", (ROOT / "docs/guides/teams.md").read_text(), re.DOTALL)[1]


class Worker:
    def __init__(self, hook=None):
        self.prompts, self.hook = [], hook

    async def respond(self, text, conversation):
        self.prompts.append(text)
        name = re.search(r"Do-(\w)", text)[1]
        if self.hook:
            await self.hook(name)
        return f"made {name}{' better' * ('too short' in text)}"


def approve(text):
    return "**Approved.**"


async def test_a_wave_runs_side_by_side_and_feeds_the_next():
    together = asyncio.Barrier(2)
    worker = Worker(lambda name: asyncio.sleep(0) if name == "c" else together.wait())
    team = Team({"worker": worker, "judge": approve}, task_seconds=20)

    progress = await run_plan(team, Plan("p", STEPS, ["judge", "worker"], constraints="Be brief."))

    assert progress.state == "completed"
    assert [task["wave"] for task in progress.tasks.values()] == [1, 1, 2]
    assert len(worker.prompts) == 3
    assert all(part in worker.prompts[2] for part in ("made a", "made b", "Constraint: Be brief."))


async def test_a_rejected_task_is_retried_with_the_findings():
    team = Team(
        {"worker": Worker(), "judge": lambda text: "APPROVE" if "better" in text else "REJECT: too short"}
    )

    assert (await run_plan(team, Plan("p", STEPS[:1], ["judge"]))).tasks["a"]["detail"] == "made a better"


@pytest.mark.parametrize(
    ("gate", "votes", "state"),
    [
        ("all", ["APPROVE", "APPROVE", "I do not approve"], "waiting"),
        ("majority", ["APPROVE", "APPROVE", "REJECT"], "completed"),
        ("majority", ["APPROVE", None], "waiting"),
    ],
)
async def test_the_gate(gate, votes, state):
    judges = {f"j{n}": lambda text, vote=vote: vote.strip() for n, vote in enumerate(votes)}

    progress = await run_plan(Team({"worker": Worker(), **judges}), Plan("p", STEPS, list(judges), gate))

    assert progress.state == state


@pytest.mark.parametrize(
    ("answer", "state"), [(Supervisor.approve, "completed"), (Supervisor.reject, "failed")]
)
async def test_then_it_goes_to_a_person(answer, state):
    worker = Worker()
    team = Team({"worker": worker, "judge": lambda text: "REJECT: no" if "Do-a" in text else "APPROVE"})
    plan = Plan("p", STEPS, ["judge"])

    for _ in range(2):
        waiting = await run_plan(team, plan)
    [approval] = team.supervisor.pending()
    answer(team.supervisor, approval.id)

    assert (waiting.state, waiting.tasks["c"]["state"]) == ("waiting", "pending")
    assert (await run_plan(team, plan)).state == state
    assert len(worker.prompts) == 3 + (state == "completed")


async def test_a_stopped_run_resumes_and_a_finished_one_is_not_redone():
    reached = asyncio.Event()

    async def stall(name):
        if name == "c" and not reached.is_set():
            reached.set()
            await asyncio.Event().wait()

    worker, plan = Worker(stall), Plan("p", STEPS, ["judge"])
    team = Team({"worker": worker, "judge": approve})
    first = asyncio.create_task(run_plan(team, plan))
    await reached.wait()
    first.cancel()
    await asyncio.wait([first])

    assert [(await run_plan(team, plan)).state for _ in range(2)] == ["completed"] * 2
    assert len(worker.prompts) == 4
    with pytest.raises(ClawError, match="another plan"):
        await run_plan(team, Plan("p", STEPS[:1], ["judge"]))
    await run_plan(team, plan, again=True)
    assert len(worker.prompts) == 7


async def test_an_abort_cancels_the_running_tasks():
    async def abort(name):
        Runs(Supervisor().store).abort("p")
        await asyncio.Event().wait()

    team = Team({"worker": Worker(abort), "judge": approve})

    assert (await run_plan(team, Plan("p", STEPS, ["judge"]))).state == "aborted"
    assert {task.state for task in team.tasks.all()} == {"cancelled"}
    assert Runs(Supervisor().store).progress("p").tasks["a"]["state"] == "cancelled"


def test_the_commands(claw, write):
    write("plan.toml", "\ufeff" + DOCUMENTED.replace("\n", "\r\n").replace("depends_on", "dependsOn"))
    write(
        "team.py",
        "from claw_core.teams import Team\n"
        "team = Team({'translator': lambda t: 'Salut', 'checker': lambda t: 'APPROVE'})",
    )

    printed = claw("waves", "run", "plan.toml", "--team", "team.py")

    assert printed.code == 0
    assert "[2/2] wave 2: card is accepted" in printed.err
    assert claw("waves", "status", "Greeting", "--json").json[0]["tasks"]["card"]["detail"] == "Salut"
    assert claw("waves", "abort", "greeting").out == "greeting is completed.\n"
    assert claw("waves", "status", "other").code == 1


def test_the_team_file_is_python_and_can_import_its_neighbours(claw, write, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    write("plan.toml", DOCUMENTED)
    write("crew_members.py", "members = {'translator': str, 'checker': lambda text: 'APPROVE'}")
    write("team.py", "import crew_members, claw_core.teams as t\nteam = t.Team(crew_members.members)")

    for wrong in ("plan.toml", ".", "absent.py"):
        assert "takes a Python file" in claw("waves", "run", "plan.toml", "--team", wrong).err
    assert claw("waves", "run", "plan.toml", "--team", "team.py").code == 0


@pytest.mark.parametrize(
    ("vote", "passes"),
    [
        ("APPROVE", True),
        ("**Approved.** No faults.", True),
        ("APPROVE: it rejects bad input, as asked.", True),
        ("Approve\n\nIt is brief.", True),
        ("Approved? No.", False),
        ("APPROVE: no", False),
        ("**Approved:** false", False),
        ("APPROVE or REJECT: I cannot tell.", False),
        ("~~APPROVE~~", False),
        ("Approve only once the tests pass.", False),
        ("APPROVE, if you add a date.", False),
        ("APPROVE\nOn second thought, REJECT: it is wrong.", False),
    ],
)
async def test_only_a_plain_approval_passes_the_gate(vote, passes):
    progress = await run_plan(Team({"bob": str, "judge": lambda text: vote}), PLAN)

    assert progress.state == ("completed" if passes else "waiting")


@pytest.mark.parametrize(("ending", "runs"), [("fails", 1), ("stalls", 1), ("fails at once", 2)])
async def test_a_plan_does_not_repeat_a_remote_write(network, granted, toolbox, monkeypatch, ending, runs):
    heard, clock = [], SimpleNamespace(monotonic=time.monotonic)
    monkeypatch.setattr("claw_core.teams.worker.time", clock)

    async def bob(text):
        heard.append(text)
        if ending != "fails at once":
            await toolbox.acall("Gmail.SendEmail", MAIL)
        if ending == "stalls":
            clock.monotonic = lambda: time.monotonic() + 30
            await asyncio.Event().wait()
        raise ValueError

    async with network.client("ann") as ann, online(network, bob):
        team = Team({"bob": RemoteAgent(ann, "bob"), "judge": str}, task_seconds=30)
        progress = await run_plan(team, PLAN)

    assert (progress.state, len(heard)) == ("waiting", runs)


async def test_a_workers_question_goes_to_a_person(granted, toolbox):
    async def bob(text):
        await toolbox.acall("Gmail.SendEmail", MAIL)
        return "INPUT REQUIRED: Anyone else?"

    team = Team({"bob": bob, "judge": str})
    for _ in range(2):
        assert "Anyone else?" in (await run_plan(team, PLAN)).tasks["a"]["detail"]

    assert ([task.state for task in team.tasks.all()], len(granted.executions)) == (["cancelled"], 1)


async def test_a_retry_may_make_the_first_write(granted, toolbox):
    def bob(text):
        return str(toolbox.call("Gmail.SendEmail", MAIL)) if "earlier attempt" in text else "Later."

    await run_plan(Team({"bob": bob, "judge": lambda text: "REJECT: unsent"}), PLAN)

    assert len(granted.executions) == 1


async def test_a_plan_whose_tasks_have_expired_is_not_done_again_unasked(monkeypatch):
    heard, now = [], [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    team = Team({"bob": heard.append, "judge": lambda text: "REJECT: no"})
    await run_plan(team, PLAN)
    team.supervisor.reject(team.supervisor.pending()[0].id)
    assert (await run_plan(team, PLAN)).state == "failed"

    now[0] += 31 * 86_400
    with pytest.raises(ClawError, match="--again"):
        await run_plan(team, PLAN)
    assert len(heard) == 2
    assert (await run_plan(team, PLAN, again=True)).state == "waiting"
