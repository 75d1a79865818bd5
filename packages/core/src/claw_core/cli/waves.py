"""`claw waves`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import StoreOption, TeamFile, supervisor_at
from claw_core.cli.output import AsJson, complain, print_json, print_table, say
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.teams import Progress
    from claw_core.teams.runs import Runs

app = typer.Typer(help="Run a plan of tasks, wave by wave.", no_args_is_help=True)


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


@app.command()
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
    from claw_core.teams.finding import find_team

    plan, shown = Plan.load(plan_file), dict[str, str]()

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
    if progress.state != "completed":
        fix = (
            "Answer with `claw approvals`, and run this again."
            if progress.state == "waiting"
            else "--again starts it anew."
        )
        raise ClawError(f"The run is {progress.state}. {fix}")


@app.command()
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
    found = [runs.progress(each) for each in ([name.strip().lower()] if name else runs.names())]
    if as_json:
        print_json(list(map(asdict, found)))
    elif not found:
        say("No plan has run.")
    else:
        for progress in found:
            _print_progress(progress)


@app.command()
def abort(name: str, store: StoreOption = None) -> None:
    """Stop a plan for good, and cancel its tasks.

    \b
    Example: claw waves abort release
    """
    runs, name = _runs(store), name.strip().lower()
    runs.abort(name)
    say(f"{name} is {runs.progress(name).state}.")
