"""`claw tasks`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import StoreOption, supervisor_at
from claw_core.cli.output import AsJson, print_json, print_table, say, when

if TYPE_CHECKING:
    from claw_core.teams import Task
    from claw_core.teams.tasks import Tasks

app = typer.Typer(help="See and cancel delegated tasks.", no_args_is_help=True)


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


@app.command("list")
def list_(store: StoreOption = None, as_json: AsJson = False) -> None:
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


@app.command()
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


@app.command()
def cancel(task_id: Annotated[str, typer.Argument(metavar="ID")], store: StoreOption = None) -> None:
    """Cancel a task, in its delegator's name.

    \b
    Example: claw tasks cancel task_1f3a
    """
    _tasks(store).cancel(task_id)
    say("Cancelled. What it has done stays done.")
