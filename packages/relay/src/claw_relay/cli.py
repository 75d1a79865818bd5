"""The `claw-relay` command, which runs the app until the process is told to stop."""

import asyncio
import logging
import os
import secrets
import signal
import ssl
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from aiohttp import web
from aiohttp.http import HttpProcessingError

from claw_relay.access import is_loopback
from claw_relay.app import create_app
from claw_relay.federation import pairing
from claw_relay.settings import RelayError, Settings
from claw_relay.store import Store, open_store
from claw_relay.voting.cli import set_known_voters
from claw_relay.wire import is_name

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

T = TypeVar("T")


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
    tls_cert: Annotated[
        Path | None, typer.Option(help="A certificate chain in PEM, to serve wss://.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(help="Its private key, unless that is in the same file.")
    ] = None,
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
    tls = _server_tls(tls_cert, tls_key) if tls_cert or tls_key else None
    run(_serve(store, port, settings, tls, lambda url: print(f"Listening on {url}", flush=True)))


@app.command()
def revoke(agent: Annotated[str, typer.Argument(help="The agent's id.")], store: StoreOption = None) -> None:
    """Revoke an agent's token and close its connections. The id stays taken."""
    if not (is_name(agent) and _in_store(store, lambda opened: opened.revoke(agent))):
        raise RelayError(f"No agent has the id {agent!r} in this store. Pass the relay's own --store.")
    typer.echo(f"Revoked the token of {agent}.")


@app.command()
def known_voters(
    agents: Annotated[
        list[str] | None, typer.Argument(help="The voters' ids. They replace any others.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Let each edit name its own voters again.")] = False,
    store: StoreOption = None,
) -> None:
    """Fix who votes on KNOWN.md, or show who does. Open edits with other voters then fail."""
    typer.echo(_in_store(store, lambda opened: set_known_voters(opened.votes(), agents or [], clear)))


@app.command()
def pair(
    name: Annotated[str, typer.Argument(help="The other relay's name. Its agents are then id@NAME.")],
    url: Annotated[str, typer.Argument(help="Its address, such as wss://relay.example.org/arc.")],
    own_name: Annotated[str, typer.Option("--as", help="This relay's name, the same in all its pairings.")],
    ca_file: Annotated[
        Path | None, typer.Option(help="Trust only these certificates for it, as for a private CA.")
    ] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Change a pairing's address or secret, and keep its waiting mail."),
    ] = False,
    store: StoreOption = None,
) -> None:
    """Pair with another relay, by the secret in CLAW_RELAY_PAIRING_SECRET. Without one, a new one is printed."""
    if store == "memory":
        raise RelayError("A store in memory cannot be paired. Give the relay a SQLite file or Redis.")
    given = os.environ.get("CLAW_RELAY_PAIRING_SECRET")
    secret = secrets.token_hex(24) if given is None else given.strip().lstrip("\ufeff")
    new = pairing.new_pairing(name, own_name, url, secret, ca_file)
    _in_store(store, lambda opened: pairing.add(opened.pairings(), new, secret, replace=replace), create=True)
    typer.echo(f"Paired with {new.name}. Check the link with `claw-relay pairings`.")
    if given is None:
        typer.echo(
            f"Its operator runs `claw-relay pair {new.own_name} THIS_RELAYS_URL --as {new.name}` with this secret, "
            f"which is shown only now:\nCLAW_RELAY_PAIRING_SECRET={secret}"
        )


@app.command()
def unpair(
    name: Annotated[str, typer.Argument(help="The other relay's name.")], store: StoreOption = None
) -> None:
    """End a pairing. Messages that wait for that relay are dropped, and their senders are told."""
    typer.echo(_in_store(store, lambda opened: pairing.end(opened.pairings(), name)))


@app.command()
def pairings(store: StoreOption = None) -> None:
    """List the paired relays, with the mail that waits for each and whether it accepts this one."""
    lines = _in_store(store, lambda opened: pairing.report(opened.pairings()))
    typer.echo("\n".join(lines) or "This relay is paired with no other.")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        app(prog_name="claw-relay")
    except RelayError as error:
        sys.exit(f"Error: {error}")


def run(main: Coroutine[Any, Any, T]) -> T:
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    if sys.platform != "win32":
        with suppress(ImportError):
            import uvloop

            factory = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=factory) as runner:
        return runner.run(main)


def _in_store(location: str | None, job: Callable[[Store], Awaitable[T]], *, create: bool = False) -> T:
    async def open_and_run() -> T:
        async with aclosing(await open_store(location, Settings(), create=create)) as store:
            return await job(store)

    return run(open_and_run())


async def _serve(
    location: str | None,
    port: int,
    settings: Settings,
    tls: ssl.SSLContext | None,
    on_ready: Callable[[str], None],
) -> None:
    allow_open_files(settings.connections + 1024)
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows has only Ctrl-C.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    logging.getLogger("aiohttp.server").addFilter(_is_server_error)
    async with aclosing(await open_store(location, settings)) as store:
        # No access log, since a URL may hold a token.
        runner = web.AppRunner(
            create_app(store, settings), access_log=None, shutdown_timeout=3, keepalive_timeout=30
        )
        await runner.setup()
        try:
            on_ready(await _listen(runner, settings.host, port, tls))
            await stop.wait()
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int, tls: ssl.SSLContext | None) -> str:
    """The WebSocket's URL."""
    try:
        await web.TCPSite(runner, host, port, backlog=1024, ssl_context=tls).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else error
        raise RelayError(
            f"Cannot listen on {host}:{port} ({reason}). Choose another --host or --port."
        ) from None
    host, port = runner.addresses[0][:2]
    scheme = "wss" if tls else "ws"
    return f"{scheme}://[{host}]:{port}/arc" if ":" in host else f"{scheme}://{host}:{port}/arc"


def _server_tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    if certificate is None:
        raise RelayError("--tls-key needs --tls-cert.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate.expanduser(), key and key.expanduser())
    except OSError as error:
        raise RelayError(
            f"--tls-cert and --tls-key must be a certificate and its key, in PEM ({error.strerror})."
        ) from None
    return context


def _is_server_error(record: logging.LogRecord) -> bool:
    """aiohttp's report of a malformed request quotes the request, with any token in it."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError | ConnectionError)


def allow_open_files(wanted: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            allowed = wanted if hard < 0 else min(wanted, hard)
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
