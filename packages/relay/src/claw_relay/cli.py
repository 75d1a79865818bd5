"""The `claw-relay` command."""

import logging
import os
import sys
from contextlib import aclosing
from typing import Annotated

import typer

from claw_relay import server
from claw_relay.access import is_loopback
from claw_relay.errors import RelayError
from claw_relay.settings import Settings
from claw_relay.store import open_store

app = typer.Typer(
    help="An ARC relay for agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

StoreOption = Annotated[
    str | None,
    typer.Option(
        envvar="CLAW_RELAY_STORE",
        help="A SQLite file, 'memory' or a redis:// URL. By default, a file in claw's data folder.",
    ),
]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = Settings.host,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    store: StoreOption = None,
    rate_limit: Annotated[
        int, typer.Option(min=0, help="Messages a minute per agent. 0 turns the rate limits off.")
    ] = Settings.rate_limit,
    open_registration: Annotated[
        bool, typer.Option("--open-registration", help="Let anyone who reaches the port register.")
    ] = False,
) -> None:
    """Run the relay. Off loopback, registration needs the secret in CLAW_RELAY_INVITATION."""
    invitation = os.environ.get("CLAW_RELAY_INVITATION", "").strip() or None
    if not host:
        raise RelayError("--host is empty. Name the address to listen on.")
    if not (is_loopback(host) or invitation or open_registration):
        typer.echo("Nobody can register: set CLAW_RELAY_INVITATION, or pass --open-registration.", err=True)
    settings = Settings(
        host=host, rate_limit=rate_limit, invitation=invitation, open_registration=open_registration
    )
    server.run(server.serve(store, port, settings, lambda url: print(f"Listening on {url}", flush=True)))


@app.command()
def revoke(agent: Annotated[str, typer.Argument(help="The agent's id.")], store: StoreOption = None) -> None:
    """Revoke an agent's token and close its connections. The id stays taken."""

    async def in_store() -> bool:
        async with aclosing(await open_store(store, Settings(), create=False)) as opened:
            return await opened.revoke(agent)

    if not (agent.isascii() and server.run(in_store())):
        raise RelayError(f"No agent has the id {agent!r} in this store. Pass the relay's own --store.")
    typer.echo(f"Revoked the token of {agent}.")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        app(prog_name="claw-relay")
    except RelayError as error:
        sys.exit(f"Error: {error}")
