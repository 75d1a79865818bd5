"""The table of commands, and what they all do on an error."""

from typing import Annotated

import typer

from claw_core.cli import approvals, trace
from claw_core.cli.output import plain
from claw_core.cli.sandbox import sandbox
from claw_core.errors import ClawError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Plain help starts faster, and a plain traceback shows no local variable, which might be a key.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(approvals.app, name="approvals")
app.add_typer(trace.app, name="trace")
app.command()(sandbox)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"claw {version('claw-core')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Arcade and Composio tools for agents."""


def main() -> None:
    try:
        app(prog_name="claw")
    except ClawError as error:
        typer.echo(f"claw: {plain(error)}", err=True)
        raise SystemExit(1) from None
