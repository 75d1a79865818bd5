"""Empties one outbox into its relay.

Each batch starts at the oldest message, and leaves the outbox only after the other relay has committed it. That relay
remembers what became of each message, so a batch may be sent again after any failure, or by several processes at
once, and its messages still arrive once and in order.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable

import aiohttp
from msgspec import Raw

from claw_relay import wire
from claw_relay.federation.protocol import BATCH_BYTES, Forward, relay_in
from claw_relay.federation.transport import LinkError, exchange
from claw_relay.settings import BATCH_MESSAGES
from claw_relay.store import DirectMessage, Receipt, Store
from claw_relay.store.base import StoreError
from claw_relay.store.pairings import outbox_of

logger = logging.getLogger("claw_relay")

Post = Callable[[str, list[DirectMessage]], Awaitable[list[Receipt]]]

_FIRST_BACKOFF = 0.1
_LONGEST_BACKOFF = 5.0
_ENDED = "pairing_ended"
_REASONS = {
    "unknown_recipient": "The message was not delivered: a recipient at the relay {} does not exist.",
    "mailbox_full": "The message was not delivered: a recipient's mailbox at the relay {} is full.",
    "invalid_message": "The message was not delivered: the relay {} refused it.",
    _ENDED: "The pairing with the relay {} was ended before it confirmed the message, which may not have arrived.",
}


class Link:
    def __init__(self, relay: str, store: Store, http: aiohttp.ClientSession, post: Post) -> None:
        self._relay, self._outbox = relay, outbox_of(relay)
        self._store, self._http, self._post = store, http, post
        self._due = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    def wake(self) -> None:
        self._due.set()

    async def _run(self) -> None:
        backoff, reported = _FIRST_BACKOFF, ""
        while True:
            self._due.clear()
            try:
                has_sent = await self._send_batch()
            except Exception as error:  # Nothing would start the link again.
                # A single failure may be only an idle connection that the other side has closed.
                if backoff > _FIRST_BACKOFF and repr(error) != reported:
                    is_unexpected = not isinstance(error, LinkError | StoreError)
                    logger.warning(
                        "Mail for the relay %s waits. %s", self._relay, error, exc_info=is_unexpected
                    )
                    reported = repr(error)
                await asyncio.sleep(backoff)
                backoff = min(backoff * 2, _LONGEST_BACKOFF)
                continue
            backoff, reported = _FIRST_BACKOFF, ""
            if not has_sent:
                await self._due.wait()

    async def _send_batch(self) -> bool:
        """False if there was nothing to send."""
        mail = await self._store.waiting(self._outbox, 0, BATCH_MESSAGES, BATCH_BYTES)
        # Read each time, so that no mail goes out under a pairing that has been ended or replaced.
        pairing = (await self._store.pairings().all()).get(self._relay) if mail else None
        if pairing is None:
            return False
        messages = {message_id: wire.parse(body.decode()) for _, message_id, body in mail}
        results: dict[str, str] = dict.fromkeys(messages, _ENDED)
        if not pairing.is_ended:
            forwards = [
                Forward(message_id, pairing.own_name, self._as_forwarded(fields))
                for message_id, fields in messages.items()
            ]
            results = dict(zip(messages, await exchange(self._http, pairing, forwards), strict=False))
        await self._tell_senders(
            [
                error
                for message_id, result in results.items()
                if result != "accepted"
                for error in self._errors_for(message_id, messages[message_id], result)
            ]
        )
        if results:
            await self._store.acknowledge(self._outbox, list(results))
        if len(results) < len(messages):
            raise LinkError("Its rate limit has been reached.")
        return True

    def _as_forwarded(self, fields: wire.Fields) -> Raw:
        """A relay is not told of recipients at a third one."""
        to = [name for name in wire.recipients(fields) if wire.is_name(name) or relay_in(name) == self._relay]
        return Raw(wire.encode(fields | {"to": to}))

    def _errors_for(self, message_id: str, fields: wire.Fields, result: str) -> list[DirectMessage]:
        """Each comes in a recipient's name, as an answer would, so that whoever waits for one stops waiting."""
        if "client_id" not in fields:  # Plain ARC says nothing of a message that reaches nobody.
            return []
        to = [wire.text_field(fields, "from") or ""]
        errors = []
        for number, address in enumerate(wire.recipients(fields)):
            if relay_in(address) == self._relay:
                key = f"undelivered {number} {message_id.partition('@')[0]}"
                error: wire.Fields = {
                    "to": to,
                    "type": "error",
                    "ref": message_id,
                    "payload": _REASONS[result].format(self._relay),
                    "undelivered": result,
                    "untouched": result != _ENDED,
                    "client_id": key,
                }
                body = wire.stamp(error, address)
                errors.append(DirectMessage(key, error["id"], error["ts"], to, message_id, body))
        return errors

    async def _tell_senders(self, errors: list[DirectMessage]) -> None:
        for start in range(0, len(errors), BATCH_MESSAGES):
            receipts = await self._post(wire.RELAY, errors[start : start + BATCH_MESSAGES])
            for agent in {receipt.agents[0] for receipt in receipts if receipt.outcome == "mailbox_full"}:
                logger.warning("%s is not told of undelivered messages: its mailbox is full.", agent)
