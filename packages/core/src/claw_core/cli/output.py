"""Printing for people and for scripts."""

import json
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

import typer

from claw_core.text import visible

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def say(text: object = "") -> None:
    typer.echo(visible(text))


def say_aside(text: object) -> None:
    """For the person at the terminal, where a script may be reading the output."""
    typer.echo(visible(text), err=True)


def point_to_next_page(cursors: Sequence[str], limit: int | None) -> None:
    if len(cursors) == limit:
        say_aside(f"There may be more. Add: --after {cursors[-1]}")


def complain(text: object) -> None:
    from claw_core.redaction import redact

    # Not err=True: a progress bar replaces sys.stderr, to keep such lines above itself.
    typer.echo(f"claw: {visible(redact(str(text)))}", file=sys.stderr)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, column in enumerate(columns):
        # The first column is what people copy into the next command.
        table.add_column(column, overflow="fold", no_wrap=position == 0)
    for row in rows:
        table.add_row(*(Text("" if cell is None else visible(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    if table.row_count:
        console.print(table)
    else:
        say(if_empty)


def when(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M:%S")


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not record.getMessage().startswith("Held "):  # A command says that in its own words.
            complain(record.getMessage())


def _warn(message: Warning | str, *details: Any, **more: Any) -> None:
    complain(f"warning: {message}")


@contextmanager
def logs_on_stderr() -> Iterator[None]:
    """Shows claw's log and Python's warnings as plain lines."""
    logger, handler = logging.getLogger("claw"), _LogHandler(logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            yield
    finally:
        logger.removeHandler(handler)
