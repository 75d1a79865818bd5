"""`claw sandbox`"""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

_DEFAULT_PORT = 8765


def sandbox(
    port: Annotated[int, typer.Option(help="The loopback port; 0 takes a free one.")] = _DEFAULT_PORT,
    catalog: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Serve this .json, .jsonl or .jsonl.gz file in place of the built-in tools. Repeatable.",
        ),
    ] = None,
    verifier_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Have this route of yours confirm who gave each consent."),
    ] = None,
) -> None:
    """Run a local stand-in for Arcade and Composio.

    \b
    Examples:
      claw sandbox
      claw sandbox --port 9000 --catalog arcade.jsonl.gz --catalog composio.json
    """
    from claw_core.config.credentials import SANDBOX_KEY
    from claw_core.testing import Sandbox

    # A process manager's request to stop ends it as cleanly as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Sandbox(*catalog or [], port=port, api_key=SANDBOX_KEY) as running:
        running.verifier_url = verifier_url
        typer.echo(f"The sandbox is listening on {running.url}. To use it, set:\n")
        for vendor in ("ARCADE", "COMPOSIO"):
            typer.echo(f"{vendor}_BASE_URL={running.url}\n{vendor}_API_KEY={running.api_key}")
        typer.echo(f"COMPOSIO_WEBHOOK_SECRET={running.webhook_secret}")
        typer.echo("\nPress Ctrl+C to stop.")
        while True:
            time.sleep(1)
            # Nobody can read these records here, and they would grow for as long as it runs.
            running.requests.clear()
            running.executions.clear()
            running.deliveries.clear()
