"""What commands work on."""

import getpass
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claw_core.config.durations import seconds_in
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.catalog.catalog import Catalog
    from claw_core.supervision.supervisor import Supervisor
    from claw_core.toolbox.toolbox import Toolbox

TeamFile = Annotated[
    Path | None,
    typer.Option(
        "--team", metavar="FILE", help="A Python file that sets `team`. Default: the relay's agents."
    ),
]
LimitOption = Annotated[int | None, typer.Option("--limit", min=1, help="Show at most this many.")]
AfterOption = Annotated[
    str | None, typer.Option("--after", metavar="CURSOR", help="Go on from where the previous page ended.")
]
SinceOption = Annotated[
    datetime | None, typer.Option("--since", help="Only what happened since this local time.")
]
StoreOption = Annotated[str | None, typer.Option("--store", help="The store. Default: the configured one.")]
UserFilter = Annotated[str | None, typer.Option("--user", help="Only this user's.")]
UserOption = Annotated[str | None, typer.Option("--user", help="The user. Default: the configured one.")]


def supervisor_at(store: str | None) -> "Supervisor":
    from claw_core.supervision.supervisor import Supervisor

    if store and "://" not in store and not Path(store).expanduser().is_file():
        raise ClawError(f"There is no store at {store}.")
    return Supervisor.from_config(store=store) if store else Supervisor.from_config()


def open_toolbox(user: str | None = None, *, needs_user: bool = False, **options: Any) -> "Toolbox":
    """The configured toolbox, with its tools loaded."""
    from claw_core.toolbox.toolbox import Toolbox

    toolbox = Toolbox.from_config(user_id=user, **options)
    if needs_user and not any(toolbox.users.named(provider, None) for provider in toolbox.providers):
        raise ClawError("No user_id is set. Pass --user, or save one with `claw credentials setup`.")
    catalog_of(toolbox)
    return toolbox


def catalog_of(toolbox: "Toolbox") -> "Catalog":
    from claw_core import sans_io

    with fetching(toolbox):
        return sans_io.run(toolbox.catalog())


@contextmanager
def fetching(toolbox: "Toolbox") -> Iterator[None]:
    """A progress bar on the terminal, from the first page that a vendor sends."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("Fetching tools"), BarColumn(), TextColumn("{task.completed}"), TimeElapsedColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = progress.add_task("", total=None)

    def advance(count: int) -> None:
        progress.start()
        progress.advance(task, count)

    for provider in toolbox.providers:
        provider.api.on_page = advance
    try:
        yield
    finally:
        for provider in toolbox.providers:
            provider.api.on_page = None
        if progress.live.is_started:
            progress.stop()


def json_object(text: str, option: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ClawError(
            f"""{option} is not JSON ({error}). Put it in single quotes: '{{"key": "value"}}'."""
        ) from None
    if not isinstance(value, dict):
        raise ClawError(f"{option} must be a JSON object, with a key for each argument.")
    return value


def seconds_since_1970(since: datetime | None) -> float:
    return max(since.timestamp(), 0) if since else 0


def seconds_of(text: str, option: str, *, also: str = "") -> float:
    """`also` lists what else the option takes, for the error."""
    try:
        return seconds_in(text)
    except ValueError as error:
        raise ClawError(f"{option} must be {also}{error}.") from None


def login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A container may run under a number that has no name.
        return None
