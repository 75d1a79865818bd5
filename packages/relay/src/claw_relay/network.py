"""What a relay process tells the others."""

from collections.abc import Callable

from msgspec import Struct

from claw_relay.roster import Roster, Seat


class Live(Struct, tag=True, array_like=True, gc=False):
    """A message for those who are online."""

    sender: str
    to: list[str]
    body: bytes


class Stored(Struct, tag=True, array_like=True, gc=False):
    """A message that now waits in these mailboxes."""

    to: list[str]
    body: bytes
    is_reply: bool


class Acknowledged(Struct, tag=True, array_like=True, gc=False):
    agent: str
    ids: list[str]


Event = Live | Stored | Acknowledged


class Network:
    """A network of one process, which has nobody to tell."""

    async def start(self, roster: Roster, on_event: Callable[[Event], None]) -> None:
        """Keep `roster` up to date with the other processes, and pass on their events."""

    def publish(self, event: Event) -> None:
        """Best effort, in order."""

    def share(self, agent: str, seat: Seat | None) -> None:
        """Note a change of this process's part of the roster."""

    async def push(self) -> None:
        """Return once the others can see what was shared."""

    async def pull(self) -> None:
        """Return once the roster holds what the others have pushed."""

    async def close(self) -> None:
        """Leave the network."""
