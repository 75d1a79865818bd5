"""Puts the messages for `agent@relay` into that relay's outbox, and keeps a link running for each pairing."""

import asyncio
from functools import cached_property

import aiohttp

from claw_relay import wire
from claw_relay.cluster import Live
from claw_relay.federation.link import Link, Post
from claw_relay.federation.protocol import relay_in
from claw_relay.federation.transport import new_session
from claw_relay.store import DirectMessage, Receipt, Store
from claw_relay.store.pairings import Pairing, outbox_of

# The store refuses it as it does any unknown id.
_NO_MAILBOX = "@"


class Outbound:
    def __init__(self, store: Store, post: Post) -> None:
        """`post` puts messages into mailboxes, and does not read addresses."""
        self._store, self._post = store, post
        self._pairings: dict[str, Pairing] = {}
        self._links: dict[str, Link] = {}

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        return new_session()

    async def refresh(self) -> None:
        """Catch up with the operator's commands, and with mail that another process has left."""
        pairings = self._pairings = await self._store.pairings().all()
        for name in self._links.keys() - pairings.keys():
            self._links.pop(name).task.cancel()
        for name in pairings:
            if name not in self._links:
                self._links[name] = Link(name, self._store, self._http, self._post)
            self._links[name].wake()
        for name in [name for name, pairing in pairings.items() if pairing.is_ended]:
            await self._store.pairings().remove_if_finished(name)

    async def close(self) -> None:
        for link in self._links.values():
            link.task.cancel()
        await asyncio.gather(*(link.task for link in self._links.values()), return_exceptions=True)
        await self._http.close()

    async def post(self, sender: str, messages: list[DirectMessage]) -> list[Receipt]:
        """A message goes into its local recipients' mailboxes and its relays' outboxes in one commit."""
        relays = {relay for message in messages for relay in map(relay_in, message.to) if relay}
        if not relays <= self._pairings.keys():
            await self.refresh()
        pairings = self._pairings
        mailboxes = [{_mailbox_of(name, pairings): name for name in reversed(each.to)} for each in messages]
        readdressed = [
            _with_global_id(message, pairings)._replace(to=list(own)[::-1])
            for message, own in zip(messages, mailboxes, strict=True)
        ]
        receipts = await self._post(sender, readdressed)
        for relay in relays & self._links.keys():
            self._links[relay].wake()
        return [
            receipt._replace(agents=[own[mailbox] for mailbox in receipt.agents])
            for receipt, own in zip(receipts, mailboxes, strict=True)
        ]

    async def post_unacknowledged(self, message: Live) -> None:
        """As in plain ARC, a recipient who cannot be reached is skipped, and does not keep it from the others."""
        fields = wire.parse(message.body.decode())
        fields.pop("client_id", None)  # On this connection it is only an unknown field.
        message_id, body = wire.text_field(fields, "id") or "", wire.encode(fields)
        addresses = {relay: name for name in message.to if (relay := relay_in(name))}
        copies = [
            DirectMessage(f"{message_id} {relay}", message_id, wire.now(), [address], None, body)
            for relay, address in addresses.items()
        ]
        if copies:
            await self.post(message.sender, copies)


def _mailbox_of(name: str, pairings: dict[str, Pairing]) -> str:
    if "@" not in name:
        return name
    relay = relay_in(name)
    return outbox_of(relay) if relay in pairings else _NO_MAILBOX


def _with_global_id(message: DirectMessage, pairings: dict[str, Pairing]) -> DirectMessage:
    """A message has one id on both relays, so that a `ref` finds it on either.

    The id ends in its own relay's name, and so no relay can give a message the id of another relay's.
    """
    for relay in map(relay_in, message.to):
        if relay in pairings:
            message_id = f"{message.id}@{pairings[relay].own_name}"
            body = wire.encode(wire.parse(message.body.decode()) | {"id": message_id})
            return message._replace(id=message_id, body=body)
    return message
