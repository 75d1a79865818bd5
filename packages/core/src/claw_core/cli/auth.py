"""`claw auth`"""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import UserOption, catalog_of, open_toolbox
from claw_core.cli.output import AsJson, print_json, print_table, say, say_aside
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core import Access, Connection, ConsentLink, Login, Toolbox

app = typer.Typer(help="Connect a user's accounts, and disconnect them.", no_args_is_help=True)

_Seconds = Annotated[
    float, typer.Option("--timeout", min=0, help="Seconds to wait. With 0, only print the link.")
]
_ReturnUrl = Annotated[str | None, typer.Option(metavar="URL", help="Where the browser goes after consent.")]
_ConnectionId = Annotated[str, typer.Argument(metavar="ID", help="From `claw auth status`.")]


@app.command()
def status(
    tool: Annotated[str | None, typer.Option(help="Say whether this tool can be called.")] = None,
    user: UserOption = None,
    as_json: AsJson = False,
) -> None:
    """List the user's connections.

    \b
    Example: claw auth status --tool Gmail.SendEmail
    """
    toolbox = open_toolbox(user, needs_user=True)
    auth = toolbox.auth
    if tool:
        access = auth.status(tool)
        _report_access(access, login_command(toolbox, access.tool, user), as_json)
    elif as_json:
        print_json([asdict(connection) for connection in auth.connections()])
    else:
        print_table(
            ("ID", "Vendor", "Account", "Status", "Toolkits"),
            map(_row, auth.connections()),
            if_empty="Nothing is connected. Run `claw auth login-toolkit NAME`.",
        )


def login_command(toolbox: "Toolbox", tool: str, user: str | None) -> str:
    """The command with which the user can give access to a tool. `user` is what --user said."""
    from claw_core.providers.kinds import is_mcp_with_oauth
    from claw_core.toolbox.binding import unlisted_server

    catalog = catalog_of(toolbox)
    owners = catalog.providers_of(tool)
    provider = owners[0] if owners else unlisted_server(toolbox.providers, catalog, tool)
    # `claw auth login` needs a redirect URL, and a tool that is listed.
    if provider and is_mcp_with_oauth(provider) and not (provider.consent_links and owners):
        return provider.accounts.login_command(toolbox.users.required(provider, None))
    return shlex.join(["claw", "auth", "login", tool, *(["--user", user] if user else [])])


def _report_access(access: "Access", command: str, as_json: bool) -> None:
    if as_json:
        print_json(asdict(access))
    _check_secrets(access.tool, access.missing_secrets)
    if not access.has_consent:
        raise ClawError(f"The user has not given access to {access.tool}. Run `{command}`.")
    if not as_json:
        say(f"{access.tool} is ready.")


def _row(connection: "Connection") -> tuple[str, ...]:
    state = f"{connection.status}, chosen" if connection.is_chosen else connection.status
    account = f"{connection.name} {connection.alias}"
    return connection.id, connection.vendor, account, state, ", ".join(connection.toolkits)


@app.command()
def login(
    tool: str,
    user: UserOption = None,
    return_url: _ReturnUrl = None,
    seconds: _Seconds = 600,
    as_json: AsJson = False,
) -> None:
    """Give access to one tool.

    \b
    Example: claw auth login Gmail.ListEmails
    """
    toolbox = open_toolbox(user, needs_user=True)
    _finish(toolbox, toolbox.auth.login(tool, return_url=return_url), seconds, as_json)
    _check_secrets(tool, toolbox.auth.status(tool).missing_secrets)


@app.command("login-toolkit")
def login_toolkit(
    toolkit: Annotated[
        str, typer.Argument(help="Such as gmail, or composio:gmail where both vendors have it.")
    ],
    another: Annotated[bool, typer.Option("--another", help="Connect a further account (Composio).")] = False,
    user: UserOption = None,
    return_url: _ReturnUrl = None,
    seconds: _Seconds = 600,
    as_json: AsJson = False,
) -> None:
    """Give access to all the allowed tools of a toolkit.

    \b
    Example: claw auth login-toolkit gmail
    """
    toolbox = open_toolbox(user, needs_user=True)
    started = toolbox.auth.login_toolkit(toolkit, another=another, return_url=return_url)
    _finish(toolbox, started, seconds, as_json)


@app.command()
def revoke(connection_id: _ConnectionId, user: UserOption = None, as_json: AsJson = False) -> None:
    """Remove one of the user's connections.

    \b
    Example: claw auth revoke ca_1f3a
    """
    from claw_core.toolbox.chat import describe_revocation

    at_service = open_toolbox(user, needs_user=True).auth.revoke(connection_id)
    if as_json:
        print_json({"revoked_at_service": at_service})
    else:
        say(describe_revocation(at_service))


@app.command()
def use(connection_id: _ConnectionId, user: UserOption = None) -> None:
    """Choose one of the user's several accounts on a toolkit.

    \b
    Example: claw auth use ca_1f3a
    """
    open_toolbox(user, needs_user=True).auth.use(connection_id)
    say("Calls now go through that account.")


def show_links(user_id: str, links: Sequence["ConsentLink"]) -> None:
    say_aside(
        f"To give access as {user_id}, open {'this link' if len(links) == 1 else 'one of these links'}:"
    )
    for link in links:
        say_aside(f"  {link}  ({link.covers})")
    say_aside("Waiting. Press Ctrl+C to stop.")


def _finish(toolbox: "Toolbox", started: "Login", seconds: float, as_json: bool) -> None:
    ended = started
    if started.link and seconds:
        show_links(started.user_id, [started.link])
        ended = toolbox.auth.wait(started, seconds)
    if as_json:
        print_json({"state": ended.state, "link": ended.link})
    if ended.state == "ended":
        raise ClawError("Access was declined, or the link expired. Run this again for a new link.")
    if ended.link and seconds:
        raise ClawError(f"No access was given within {seconds:g} s. Run this again to go on waiting.")
    if as_json:
        return
    if ended.link:
        say(ended.link)
    elif started.link:
        say(f"{ended.toolkit} is connected.")
    else:
        say(f"{ended.toolkit} is connected already.")


def _check_secrets(tool: str, missing: Sequence[str]) -> None:
    if missing:
        raise ClawError(
            f"{tool} needs the secret {', '.join(missing)}. Add it in the vendor's dashboard; no login supplies it."
        )
