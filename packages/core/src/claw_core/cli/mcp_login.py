"""`claw mcp login` and `claw mcp logout`"""

import queue
import time
from typing import TYPE_CHECKING, Annotated

import typer

from claw_core.cli.context import UserOption
from claw_core.cli.output import say, say_aside
from claw_core.errors import ClawError

if TYPE_CHECKING:
    from claw_core.config.settings import Settings
    from claw_core.providers.mcp.oauth.loopback import LoopbackCallback
    from claw_core.providers.mcp.user_provider import McpWithOAuth
    from claw_core.toolbox.toolbox import Toolbox


def login(
    name: str,
    user: UserOption = None,
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, help="The port to which the browser returns. Default: a free one."),
    ] = 0,
    seconds: Annotated[float, typer.Option("--timeout", min=0, max=1200, help="Seconds to wait.")] = 600,
) -> None:
    """Connect a user to a server that has OAuth, with a browser on this machine.

    \b
    Example: claw mcp login wiki
    """
    from claw_core import sans_io
    from claw_core.providers.mcp.oauth.loopback import listening

    server, user_id = _server_and_user(name, user)
    with server, listening(server.name, port) as callback:
        consent = sans_io.run(server.accounts.start_login(user_id, callback.redirect_url))
        say_aside(f"To connect {server.name} as {user_id}, open this link on this machine:")
        say_aside(f"  {consent.url}")
        say_aside("Waiting. Press Ctrl+C to stop.")
        _take_return(server, user_id, consent.id, callback, seconds)
        say(f"{server.name} is connected.")


def _take_return(
    server: "McpWithOAuth", user_id: str, login_id: str, callback: "LoopbackCallback", seconds: float
) -> None:
    from claw_core import sans_io
    from claw_core.providers.mcp.oauth.login import login_id_of

    deadline = time.monotonic() + seconds
    query: dict[str, str] = {}
    while login_id_of(query.get("state")) != login_id:
        try:
            query = callback.queries.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise ClawError(
                f"No access was given within {seconds:g} s. Run this again for a new link."
            ) from None
    if sans_io.run(server.accounts.finish_login(user_id, query)).state != "granted":
        raise ClawError("Access was declined, or the link expired. Run this again for a new link.")


def logout(name: str, user: UserOption = None) -> None:
    """Erase a user's tokens for a server, and ask the server to revoke them.

    \b
    Example: claw mcp logout wiki
    """
    from claw_core import sans_io
    from claw_core.toolbox.chat import describe_revocation

    server, user_id = _server_and_user(name, user)
    grants = sans_io.run(server.list_grants(user_id, patient=True))
    if grants:
        say(describe_revocation(sans_io.run(server.revoke(grants[0].id))))
    else:
        say(f"{user_id} is not connected to {server.name}.")


def logout_everyone(name: str, before: "Settings", *, even_if_shared: bool) -> str:
    """For a server that has just been removed, with the settings from before. Says what became of the tokens."""
    from claw_core.config.settings import Settings, unset_variables
    from claw_core.store import store_file

    if unset := unset_variables(before.mcp_servers()[name]):
        return f"Its users' tokens stay in the store, as the variable {unset[0]} is not set."
    if any(f".{key}".endswith(f".mcp.{name}.url") for file in Settings().files for key in file.names):
        return "Its users' tokens stay in the store, as another file or profile still sets it."
    if not (even_if_shared or store_file(before.get("store"))):
        return (
            "Its users' tokens stay in the store, which other machines may use. "
            "To erase them, add it again and remove it with --logout."
        )
    revoked = _open_server(name, before)[1].accounts.revoke_all()
    if not revoked:
        return "No user was connected."
    users = "1 user" if len(revoked) == 1 else f"{len(revoked)} users"
    return f"Erased the tokens of {users}, and the issuer revoked those of {sum(revoked)}."


def _open_server(name: str, settings: "Settings") -> tuple["Toolbox", "McpWithOAuth"]:
    """No other server is started, and no tools are listed."""
    from claw_core.config.settings import unset_variable_fault
    from claw_core.providers.mcp import Mcp
    from claw_core.providers.mcp.user_provider import McpWithOAuth
    from claw_core.toolbox.toolbox import Toolbox

    if name not in settings.mcp_servers():
        raise ClawError(f"There is no MCP server {name}. See `claw mcp list`.")
    if fault := unset_variable_fault(name, settings.mcp_servers()[name]):
        raise ClawError(fault)
    toolbox = Toolbox(Mcp(name, settings=settings), settings=settings)
    server = toolbox.providers[0]
    if not isinstance(server, McpWithOAuth):
        raise ClawError(f"{server.label} has no OAuth. Set oauth = true under [mcp.{name}] in claw.toml.")
    return toolbox, server


def _server_and_user(name: str, user: str | None) -> tuple["McpWithOAuth", str]:
    from claw_core.config.schema import server_name
    from claw_core.config.settings import Settings

    settings = Settings()
    toolbox, server = _open_server(server_name(name), settings)
    user_id = toolbox.users.named(server, user or settings.user_of("mcp").value or server.listing_user)
    if user_id is None:
        raise ClawError("No user_id is set. Pass --user, or set user_id in claw.toml.")
    if toolbox.supervisor.store.location is None:
        raise ClawError(
            "The store is in memory, so no other program would find the tokens. Set store to a file."
        )
    return server, user_id
