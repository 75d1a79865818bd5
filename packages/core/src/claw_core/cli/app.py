"""The table of commands, and what they all do on an error."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from claw_core.cli import (
    approvals,
    auth,
    config,
    grants,
    limits,
    mcp,
    policy,
    relay,
    teams,
    tools,
    trace,
    triggers,
)
from claw_core.cli.console import console
from claw_core.cli.forget import forget
from claw_core.cli.output import complain, logs_on_stderr
from claw_core.cli.sandbox import sandbox
from claw_core.errors import ClawError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Plain help starts faster, and a plain traceback shows no local variable, which might be a key.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    tools.init,
    tools.cache,
    config.config,
    config.trust,
    config.health,
    config.doctor,
    teams.roundtable,
    console,
    sandbox,
    forget,
):
    app.command()(command)
for name, group in {
    "credentials": config.credentials_app,
    "profile": config.profile_app,
    "tools": tools.app,
    "auth": auth.app,
    "triggers": triggers.app,
    "relay": relay.app,
    "mcp": mcp.app,
    "tasks": teams.tasks_app,
    "waves": teams.waves_app,
    "approvals": approvals.app,
    "grants": grants.app,
    "limits": limits.app,
    "policy": policy.app,
    "trace": trace.app,
}.items():
    app.add_typer(group, name=name)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"claw {version('claw-core')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    profile: Annotated[
        str | None, typer.Option(help="The profile. Default: CLAW_PROFILE, else the one in use.")
    ] = None,
    config_file: Annotated[Path | None, typer.Option("--config", help="A claw.toml that you trust.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Arcade and Composio tools for agents.

    \b
    To start:
      claw credentials setup
      claw tools search "read my mail"
      claw auth login-toolkit gmail
      claw tools execute Gmail.ListEmails
    """
    context.with_resource(logs_on_stderr())
    # Every part of claw reads these, so the options need no other way down.
    for variable, value in (("CLAW_PROFILE", profile), ("CLAW_CONFIG", config_file)):
        if value:
            os.environ[variable] = str(value)


def run() -> None:
    """An error is one line, and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As stderr does. A pipe on Windows has a code page that lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = app(prog_name="claw", standalone_mode=False)
    except (typer.Abort, KeyboardInterrupt):
        complain("Stopped.")
        code = 130
    except typer.TyperException as error:
        code = _usage_error(error)
    except (ClawError, OSError) as error:
        complain(error)
        code = 1
    raise SystemExit(code if isinstance(code, int) else 0)


def _usage_error(error: Any) -> int:
    message = error.format_message()
    if type(error).__name__ == "NoArgsIsHelpError":
        typer.echo(message)
    else:
        # What was typed by mistake may be a key.
        if "unexpected extra argument" in message:
            message = "Got an unexpected argument."
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "claw"
        complain(f"{message} See `{command} --help`.")
    return 2
