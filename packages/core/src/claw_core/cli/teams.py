"""`claw roundtable`, `claw tasks` and `claw waves`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import StoreOption, TeamFile, supervisor_at
from claw_core.cli.output import AsJson, complain, print_json, print_table, say, when
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.teams import Discussion, Progress, Task
    from claw_core.teams.runs import Runs
    from claw_core.teams.tasks import Tasks

tasks_app = typer.Typer(help="See and cancel delegated tasks.", no_args_is_help=True)
waves_app = typer.Typer(help="Run a plan of tasks, wave by wave.", no_args_is_help=True)


def roundtable(
    topic: str,
    agents: Annotated[str, typer.Option(help="Names, with commas between them. Default: all.")] = "",
    rounds: int = 2,
    team_file: TeamFile = None,
    seconds: Annotated[float, typer.Option("--timeout", min=1, help="Seconds for each turn.")] = 120,
    as_json: AsJson = False,
) -> None:
    """Have agents discuss a topic, and sum it up.

    \b
    Example: claw roundtable "WebSockets or SSE?" --agents ann,bob --rounds 2
    """
    import asyncio

    from claw_core.teams import Roundtable
    from claw_core.teams.team import find_team

    async def discuss() -> "Discussion":
        names = agents.replace(",", " ").split()
        async with find_team(team_file, names) as team:
            async for event in Roundtable(team, topic, names or None, rounds, turn_seconds=seconds):
                speech = event.speech
                if speech and not as_json:
                    said = f"failed. {speech.error}" if speech.text is None else speech.text
                    say(f"{speech.speaker} ({speech.role}, round {speech.round}): {' '.join(said.split())}")
        assert event.discussion
        return event.discussion

    discussion = asyncio.run(discuss())
    if as_json:
        print_json(asdict(discussion))
    if discussion.problem:
        raise ClawError(discussion.problem)
    if not as_json:
        say()
        say(discussion.summary)
        for point in discussion.key_points:
            say(f"- {point}")
        say(f"Consensus: {discussion.consensus}")


def _tasks(store: str | None) -> "Tasks":
    from claw_core.teams.tasks import Tasks

    return Tasks(supervisor_at(store).store)


def _as_data(task: "Task") -> dict[str, object]:
    from claw_core.redaction import redact_whole

    fields = {name: value for name, value in asdict(task).items() if name != "authority"}
    # The output is what the task was for, and a script may go on with it.
    return {name: value if name == "output" else redact_whole(value) for name, value in fields.items()}


def _summary(task: "Task") -> str:
    from claw_core.redaction import redact

    return " ".join(redact(task.description)[:60].split())


@tasks_app.command("list")
def list_tasks(store: StoreOption = None, as_json: AsJson = False) -> None:
    """List the tasks, oldest first.

    \b
    Example: claw tasks list
    """
    tasks = _tasks(store).all()
    if as_json:
        print_json(list(map(_as_data, tasks)))
    else:
        rows = [(t.id, t.state, t.delegator, t.assignee, when(t.created), _summary(t)) for t in tasks]
        print_table(("ID", "State", "From", "To", "Created", "Task"), rows, if_empty="There are no tasks.")


@tasks_app.command()
def show(
    task_id: Annotated[str, typer.Argument(metavar="ID")], store: StoreOption = None, as_json: AsJson = False
) -> None:
    """Show a task, with its result.

    \b
    Example: claw tasks show task_1f3a
    """
    task = _tasks(store).get(task_id)
    if as_json:
        print_json(_as_data(task))
    else:
        print_table(("Field", "Value"), (_as_data(task) | {"created": when(task.created)}).items())


@tasks_app.command()
def cancel(task_id: Annotated[str, typer.Argument(metavar="ID")], store: StoreOption = None) -> None:
    """Cancel a task, in its delegator's name.

    \b
    Example: claw tasks cancel task_1f3a
    """
    _tasks(store).cancel(task_id)
    say("Cancelled. What it has done stays done.")


def _runs(store: str | None) -> "Runs":
    from claw_core.teams.runs import Runs

    return Runs(supervisor_at(store).store)


def _print_progress(progress: "Progress") -> None:
    say(f"{progress.name}: {progress.state}")
    rows = [
        (name, task["wave"], task["state"], " ".join(task["detail"].split()))
        for name, task in progress.tasks.items()
    ]
    print_table(("Task", "Wave", "State", "Detail"), rows)


@waves_app.command()
def run(
    plan_file: Annotated[Path, typer.Argument(metavar="PLAN")],
    team_file: TeamFile = None,
    again: Annotated[bool, typer.Option("--again", help="Start anew, and redo finished tasks.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a plan, or go on with it.

    \b
    Example: claw waves run plan.toml --team team.py
    """
    import asyncio

    from claw_core.teams import Plan, run_plan
    from claw_core.teams.team import find_team

    plan = Plan.load(plan_file)
    shown: dict[str, str] = {}

    def show_changes(progress: "Progress") -> None:
        accepted = sum(task["state"] == "accepted" for task in progress.tasks.values())
        for name, task in progress.tasks.items():
            if task["state"] != shown.get(name, "pending"):
                shown[name] = task["state"]
                complain(f"[{accepted}/{len(progress.tasks)}] wave {task['wave']}: {name} is {task['state']}")

    async def carry_out() -> "Progress":
        async with find_team(team_file, [*plan.verifiers, *(step.assignee for step in plan.tasks)]) as team:
            return await run_plan(team, plan, again=again, on_progress=show_changes)

    progress = asyncio.run(carry_out())
    if as_json:
        print_json(asdict(progress))
    else:
        _print_progress(progress)
    if progress.state == "waiting":
        raise ClawError("The run is waiting. Answer with `claw approvals`, and run this again.")
    if progress.state != "completed":
        raise ClawError(f"The run is {progress.state}. --again starts it anew.")


@waves_app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="Default: every plan.")] = None,
    store: StoreOption = None,
    as_json: AsJson = False,
) -> None:
    """Show how far a plan has come.

    \b
    Example: claw waves status release
    """
    runs = _runs(store)
    names = [name.strip().lower()] if name else runs.names()
    found = [runs.progress(each) for each in names]
    if as_json:
        print_json(list(map(asdict, found)))
    elif not found:
        say("No plan has run.")
    else:
        for progress in found:
            _print_progress(progress)


@waves_app.command()
def abort(name: str, store: StoreOption = None) -> None:
    """Stop a plan for good, and cancel its tasks.

    \b
    Example: claw waves abort release
    """
    runs, name = _runs(store), name.strip().lower()
    runs.abort(name)
    say(f"{name} is {runs.progress(name).state}.")
