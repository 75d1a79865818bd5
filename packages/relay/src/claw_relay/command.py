"""One message to `relay`, as its handler gets it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from claw_relay import wire
from claw_relay.connection import Connection
from claw_relay.hub import Hub
from claw_relay.wire import InvalidMessage

T = TypeVar("T")


def read(fields: wire.Fields, shape: type[T]) -> T:
    payload = bytes(fields.get("payload", b"null"))
    try:
        return msgspec.json.decode(b"{}" if payload == b"null" else payload, type=shape)
    except ValueError as error:
        raise InvalidMessage(f"The command's payload is wrong: {error}") from None


@dataclass(slots=True)
class Command:
    hub: Hub
    connection: Connection
    kind: str | None
    fields: wire.Fields
    client_id: str | None

    def answer(self, kind: str, payload: object) -> None:
        self.connection.notify(kind, payload, self.client_id)


Handlers = dict[str | None, Callable[[Command], Awaitable[None]]]
