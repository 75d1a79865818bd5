"""How each `claw relay` command finds its relay."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from claw_core.relay import BlockingRelayClient

RelayOption = Annotated[
    str | None,
    typer.Option(
        "--relay", "-r", metavar="URL", help="Default: ARC_RELAY, the saved one, or this machine's."
    ),
]


def client_at(relay: str | None) -> "BlockingRelayClient":
    from claw_core.relay import BlockingRelayClient

    return BlockingRelayClient(relay)
