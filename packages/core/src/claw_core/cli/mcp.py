"""`claw mcp`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from claw_core.cli.context import UserOption
from claw_core.cli.output import AsJson, print_json, print_table, say
from claw_core.errors import ClawError

app = typer.Typer(help="Serve claw's tools over MCP, and use other MCP servers.", no_args_is_help=True)


@app.command()
def serve(
    http: Annotated[bool, typer.Option("--http", help="Listen on loopback, and not on stdio.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="With --http. Default: 8765.")] = None,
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
    from claw_core.mcp.token import serving_token
    from claw_core.mcp.transports import serve_http, serve_stdio
    from claw_core.toolbox.toolbox import Toolbox

    settings = Settings()
    has_tools = settings.vendors() or settings.enabled_mcp_servers()
    toolbox = Toolbox.from_config(settings=settings, user_id=user) if has_tools else None
    server = Service(toolbox, discovery=discovery, elicit=not hold).server()
    if not http:
        asyncio.run(serve_stdio(server))
        return
    token, source = serving_token()

    def announce(url: str) -> None:
        say(f"Serving at {url} with the token in {source}")

    asyncio.run(serve_http(server, 8765 if port is None else port, token, announce))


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
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=VALUE]", help="For the command. A name alone passes your variable on."),
    ] = None,
) -> None:
    """Add a server to your own claw.toml.

    \b
    Example: claw mcp add notes -- python notes_server.py
    """
    from claw_core.config import mcp_servers, places
    from claw_core.config.settings import Settings
    from claw_core.providers.mcp import Mcp

    if bool(command) == bool(url):
        raise ClawError("Give --url, or a command after --, and not both.")
    pairs = [entry.partition("=") for entry in env or ()]
    fields = {
        "url": url and _literal(url),
        "token": token_variable and _reference(token_variable),
        "command": [_literal(word) for word in command or ()],
        "cwd": command and _literal(str(Path.cwd())),  # So that relative paths mean the same from anywhere.
        "env": {key: _literal(value) if has_value else _reference(key) for key, has_value, value in pairs},
    }
    mcp_servers.add(name, fields, lambda: Mcp(name, settings=Settings(places.own_config_file())))
    say(f"Added {name} to {places.own_config_file()}. Try it with `claw health`.")


def _literal(text: str) -> str:
    return text.replace("${", "$${")


def _reference(variable: str) -> str:
    from claw_core.redaction import looks_like_a_key

    if not (variable.isascii() and variable.isidentifier()) or looks_like_a_key(variable):
        raise ClawError("Give the name of a variable, such as NOTES_TOKEN, and not its value.")
    return f"${{{variable}}}"


@app.command("list")
def list_servers(as_json: AsJson = False) -> None:
    """List the configured servers. None is started.

    \b
    Example: claw mcp list
    """
    from claw_core.config.settings import Settings
    from claw_core.redaction import redact

    settings, servers = Settings(), []
    for name, fields in settings.mcp_servers().items():
        found = fields.get("url") or fields.get("command")
        address = found and (found.value if "url" in fields else shlex.join(found.value))
        servers.append(
            {
                "name": name,
                "address": redact(address or ""),
                "enabled": name in settings.enabled_mcp_servers(),
                "source": (found or next(iter(fields.values()))).source,
            }
        )
    if as_json:
        print_json(servers)
    else:
        print_table(
            ("Name", "URL or command", "State", "Set in"),
            [(s["name"], s["address"], "on" if s["enabled"] else "off", s["source"]) for s in servers],
            if_empty="No MCP server is configured. See `claw mcp add --help`.",
        )


@app.command()
def remove(name: str) -> None:
    """Remove a server from your own claw.toml.

    \b
    Example: claw mcp remove notes
    """
    from claw_core.config import mcp_servers

    mcp_servers.remove(name)
    say(f"Removed {name}.")
