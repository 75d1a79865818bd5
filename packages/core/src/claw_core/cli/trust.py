"""`claw trust`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from claw_core.cli.output import AsJson, print_json, print_table, say
from claw_core.errors import ClawError


def trust(
    file: Annotated[
        Path | None, typer.Argument(help="A claw.toml, or its folder. Default: the working folder's.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting the file.")] = False,
    list_all: Annotated[bool, typer.Option("--list", help="List the files that you have trusted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read a project's claw.toml, and let it set anything until it changes.

    \b
    Example: claw trust
    """
    from claw_core.config import places, trusted_files

    if list_all and (file or revoke):
        raise ClawError("--list takes no file, and does not go with --revoke.")
    if as_json and not list_all:
        raise ClawError("--json goes with --list.")
    if list_all:
        _list(as_json)
        return
    path = places.full_path(file or places.PROJECT_FILE)
    if path.is_dir():
        path /= places.PROJECT_FILE
    if revoke:
        trusted_files.revoke(path)
        say(f"{path} is no longer trusted.")
    elif path.name == places.PROJECT_FILE:
        _show_and_ask(path)
    else:
        raise ClawError(f"claw finds only files named {places.PROJECT_FILE}. Name this one in CLAW_CONFIG.")


def _list(as_json: bool) -> None:
    from claw_core.config import trusted_files

    states = trusted_files.states()
    if as_json:
        print_json([{"path": path, "state": state} for path, state in states.items()])
    else:
        print_table(
            ("State", "File"),
            [(state, path) for path, state in states.items()],
            if_empty="No file is trusted.",
        )


def _show_and_ask(path: Path) -> None:
    from claw_core.config import trusted_files
    from claw_core.config.config_file import ConfigFile

    # It is read once, so the text that is trusted is the text that was shown.
    file = ConfigFile(path, is_found=True)
    say(f"{path}:")
    say()
    for number, line in enumerate(file.text.rstrip("\n").split("\n"), 1):
        say(f"{number:>4}  {line.expandtabs(4)}")
    say()
    # The top of a long file has scrolled away by now.
    say(f"It sets {', '.join(file.names) or 'nothing'}.")
    if file.is_trusted:
        say("It is trusted already.")
        return
    # An agent's shell tool, and a script that came with the clone, can pipe in a yes.
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ClawError(
            "Only a person at a terminal can trust a file. Where there is none, name the file in CLAW_CONFIG."
        )
    say(
        "A trusted file can switch supervision off, name the user, start commands and send your keys elsewhere."
    )
    if not typer.confirm("Trust it?", default=False):
        raise ClawError("The file was not trusted.")
    trusted_files.trust(path, file.text)
    say("Trusted until it changes. `claw trust --revoke` takes that back.")
