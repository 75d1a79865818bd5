"""What two relays say to each other, and the addresses of their agents.

A request is a list: the sender's `federation:peer`, and then a `federation:forward` for each message. The answer is
the receiver's `federation:peer`, with a result for each message that it has dealt with.
"""

from typing import Literal

from msgspec import Raw, Struct

from claw_relay.settings import MIB
from claw_relay.wire import is_name

PATH = "/federation"
# The message that uses up these bytes is still in the batch, and the whole must pass nginx's default limit of 1 MiB.
BATCH_BYTES = MIB // 2
REQUEST_BYTES = 2 * MIB

Result = Literal["accepted", "unknown_recipient", "mailbox_full", "invalid_message"]


class Greeting(Struct, tag="federation:peer"):
    relay_id: str
    capabilities: tuple[str, ...] = ("direct",)
    results: list[Result] = []


class Forward(Struct, tag="federation:forward"):
    message_id: str
    source_relay: str
    original_message: Raw


def relay_in(address: str) -> str | None:
    """The relay of a well-formed `agent@relay`."""
    agent, _, relay = address.partition("@")
    return relay if is_name(agent) and is_name(relay) else None
