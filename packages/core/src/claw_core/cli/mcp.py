"""`claw mcp`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from claw_core.cli import mcp_login
from claw_core.cli.context import UserOption
from claw_core.cli.output import AsJson, print_json, print_table, say, say_aside
from claw_core.errors import ClawError
from claw_core.redaction import redact

_DEFAULT_PORT = 8766  # Not the sandbox's, which often runs beside it.

app = typer.Typer(help="Serve claw's tools over MCP, and use other MCP servers.", no_args_is_help=True)


@app.command()
def serve(
    http: Annotated[bool, typer.Option("--http", help="Listen on loopback, and not on stdio.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"With --http. Default: {_DEFAULT_PORT}.")
    ] = None,
    user: UserOption = None,
    discovery: Annotated[
        bool, typer.Option("--discovery", help="Offer the three discovery tools in place of the whole list.")
    ] = False,
    hold: Annotated[
        bool, typer.Option("--hold", help="Never ask the host: hold calls for `claw approvals`.")
    ] = False,
) -> None:
    """Offer the supervision tools and the configured toolbox to an MCP host.

    Over HTTP the host must send the token in CLAW_MCP_TOKEN, or else the one that claw keeps in a file.

    \b
    Example: claw mcp serve --http
    """
    from claw_core.providers.mcp.sdk import require_sdk

    if port is not None and not http:
        raise ClawError("--port goes with --http.")
    require_sdk()
    import asyncio

    from claw_core.config.settings import Settings
    from claw_core.mcp.server import Service
    from claw_core.mcp.transports import serve_http, serve_stdio, serving_token

    server = Service(Settings(), user, discovery=discovery, elicit=not hold).server()
    if not http:
        asyncio.run(serve_stdio(server))
        return
    token, source = serving_token()

    def announce(url: str) -> None:
        say(f"Serving at {url} with the token in {source}")

    asyncio.run(serve_http(server, _DEFAULT_PORT if port is None else port, token, announce))


@app.command()
def add(
    name: str,
    command: Annotated[
        list[str] | None, typer.Argument(help="After --: a program and its arguments.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="https://, or http:// on loopback.")] = None,
    token_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the URL's bearer token.")
    ] = None,
    oauth: Annotated[bool, typer.Option("--oauth", help="Each user connects to the URL with OAuth.")] = False,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE]", help="For the command. A name alone passes your variable on."),
    ] = None,
) -> None:
    """Add a server to your own claw.toml.

    \b
    Example: claw mcp add notes -- python notes_server.py
    """
    from claw_core.config import editing, places

    if bool(command) == bool(url):
        raise ClawError("Give --url, or a command after --, and not both.")
    editing.add_server(
        name,
        url=url,
        token_variable=token_variable,
        oauth=oauth,
        command=command or (),
        env=env or (),
        check=lambda: _check(name),
    )
    next_step = f"Connect with `claw mcp login {name}`." if oauth else "Try it with `claw health`."
    say(f"Added {name} to {places.own_config_file()}. {next_step}")


def _check(name: str) -> None:
    """Raises `ClawError` unless a server that was just added could be used."""
    from claw_core.config import places
    from claw_core.config.schema import server_name
    from claw_core.config.settings import Settings, unset_variables
    from claw_core.providers.mcp import Mcp

    settings = Settings(places.own_config_file())
    if unset := unset_variables(settings.mcp_servers()[server_name(name)]):
        raise ClawError(f"The variable {unset[0]} is not set. Set it, and run this again.")
    Mcp(name, settings=settings)


app.command()(mcp_login.login)
app.command()(mcp_login.logout)


@app.command("import")
def import_servers(
    file: Annotated[Path, typer.Argument(help='A JSON file with "mcpServers" or "servers".')],
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Import only this server.")] = None,
) -> None:
    """Add the servers of another MCP host to your own claw.toml. None is started.

    Their variables, headers and other secrets go into the private .env file in claw's folder.

    \b
    Example: claw mcp import .cursor/mcp.json
    """
    from claw_core.config import host_servers

    servers = host_servers.read_servers(file)
    wanted = set(map(host_servers.claw_name, only or servers))
    if missing := wanted.difference(map(host_servers.claw_name, servers)):
        raise ClawError(f"{file} has no server {min(missing)}. It has {', '.join(servers)}.")
    skipped = 0
    added: dict[str, str] = {}
    for name, entry in servers.items():
        if (own := host_servers.claw_name(name)) in wanted:
            try:
                if own in added:
                    raise ClawError(
                        f"claw would call it {own}, as it does {added[own]}. Rename it in the file."
                    )
                say(_import_server(name, entry, file))
                added[own] = name
            except ClawError as error:
                skipped += 1
                say(f"Skipped {name}. {redact(str(error))}")
    if skipped:
        raise ClawError(f"{skipped} of the servers in {file} could not be imported.")
    say("Try them with `claw health`.")


def _import_server(name: str, entry: object, file: Path) -> str:
    from claw_core.config import editing, places
    from claw_core.config.host_servers import HostServer
    from claw_core.config.settings import Settings

    server = HostServer(name, entry, file, Settings(finds_file=False).variable)
    editing.import_server(
        server.name,
        server.table,
        server.private,
        check=lambda: _check(server.name),
    )
    said = [f"Added {server.name} to {places.own_config_file()}."]
    if server.private:
        said.append(f"Its private values are in {places.dotenv_file()}.")
    if server.table.get("oauth"):
        said.append(f"Connect with `claw mcp login {server.name}`.")
    return " ".join([*said, *server.notes])


@app.command("list")
def list_servers(as_json: AsJson = False) -> None:
    """List the configured servers. None is started.

    \b
    Example: claw mcp list
    """
    from claw_core.config.settings import Settings, printable_servers, unset_variable_fault

    settings = Settings()
    servers = printable_servers(settings)
    if as_json:
        print_json(servers)
    else:
        print_table(
            ("Name", "URL or command", "State", "Set in"),
            [(s["name"], s["address"], _state(s), s["source"]) for s in servers],
            if_empty="No MCP server is configured. See `claw mcp add --help`.",
        )
    for name in settings.enabled_mcp_servers():
        if fault := unset_variable_fault(name, settings.mcp_servers()[name]):
            say_aside(fault)


def _state(server: dict[str, Any]) -> str:
    if not server["enabled"]:
        return "off"
    return f"needs {', '.join(server['unset_variables'])}" if server["unset_variables"] else "on"


@app.command()
def remove(
    name: str,
    logout: Annotated[
        bool | None,
        typer.Option(help="Erase and revoke all users' OAuth tokens. Default: if the store is a local file."),
    ] = None,
) -> None:
    """Remove a server from your own claw.toml, and log its users out.

    \b
    Example: claw mcp remove notes
    """
    from claw_core.config import editing
    from claw_core.config.schema import server_name
    from claw_core.config.settings import Settings

    name = server_name(name)
    try:
        before = Settings()
    except ClawError:  # The table that is to go may be the fault.
        editing.remove_server(name)
        say(f"Removed {name}. The settings could not be read, so any users' tokens stay in the store.")
        return
    editing.remove_server(name)
    say(f"Removed {name}.")
    oauth = before.mcp_servers().get(name, {}).get("oauth")
    if oauth and oauth.value and logout is not False:
        try:
            say(mcp_login.logout_everyone(name, before, even_if_shared=bool(logout)))
        except ClawError as error:
            raise ClawError(f"Its users' tokens may still be in the store. {error}") from None
