"""Takes messages from a paired relay. It may speak only for its own agents, and only to ours."""

import asyncio
import hmac
import re
from itertools import islice, takewhile
from typing import cast

import msgspec
from aiohttp import web

from claw_relay import access, wire
from claw_relay.federation.protocol import REQUEST_BYTES, Forward, Greeting, Result, relay_in
from claw_relay.hub import Hub
from claw_relay.settings import BATCH_MESSAGES, KIB, MESSAGE_BYTES
from claw_relay.store import DirectMessage, Receipt
from claw_relay.store.base import REFUSED
from claw_relay.store.pairings import Pairing, outbox_of
from claw_relay.wire import InvalidMessage, is_name

_READ_SECONDS = 60
# The first relay has added its own fields to a message of the largest size.
_FORWARDED_BYTES = MESSAGE_BYTES + KIB
_RANDOM_PART = re.compile(r"[\w-]{1,24}", re.ASCII)

_read_request = msgspec.json.Decoder(list[Greeting | Forward]).decode


async def receive(hub: Hub, request: web.Request) -> web.Response:
    if not _is_private(request):
        return web.Response(status=403, text="Federation needs TLS, except on loopback.")
    pairing = await _pairing_of(hub, request)
    if pairing is None:
        return web.Response(status=401, text="No pairing has this key.")
    try:
        async with asyncio.timeout(_READ_SECONDS):
            body = await request.clone(client_max_size=REQUEST_BYTES).read()
        forwards = [frame for frame in _read_request(body) if isinstance(frame, Forward)]
    except (ValueError, RecursionError, OSError, web.RequestPayloadError):
        return web.Response(status=400, text="The body must be a list of federation messages.")
    allowed = takewhile(lambda _: not hub.pairing_rate.take(pairing.name), forwards[:BATCH_MESSAGES])
    copies = [_local_copies(forward, pairing) for forward in allowed]
    receipts = iter(await _post(hub, pairing, [message for own in copies for message in own]))
    results = [_result_of(list(islice(receipts, len(own)))) for own in copies]
    answer = Greeting(pairing.own_name, results=results)
    return web.Response(body=wire.encode(answer), content_type="application/json")


def _is_private(request: web.Request) -> bool:
    """The sending relay insists on TLS itself. This check shows up a set-up in which TLS is missing anyway."""
    if scheme := request.headers.get("X-Forwarded-Proto"):
        return scheme.partition(",")[0].strip().lower() in ("https", "wss")
    return request.secure or access.is_loopback(request.remote or "")


async def _pairing_of(hub: Hub, request: web.Request) -> Pairing | None:
    digest = access.digest(access.bearer(request))
    pairings = (await hub.store.pairings().all()).values()
    return next((each for each in pairings if hmac.compare_digest(each.receiving_digest, digest)), None)


async def _post(hub: Hub, pairing: Pairing, messages: list[DirectMessage]) -> list[Receipt]:
    receipts = []
    for start in range(0, len(messages), BATCH_MESSAGES):
        batch = messages[start : start + BATCH_MESSAGES]
        receipts += await hub.post_to_mailboxes(outbox_of(pairing.name), batch)
    return receipts


def _local_copies(forward: Forward, pairing: Pairing) -> list[DirectMessage]:
    """The message as this relay's agents see it. There is none if the other relay may not send it."""
    random_part, _, origin = forward.message_id.partition("@")
    if not (origin == forward.source_relay == pairing.name and _RANDOM_PART.fullmatch(random_part)):
        return []
    try:
        text = bytes(forward.original_message).decode()
        wire.check_bounds(text, _FORWARDED_BYTES)
        fields = wire.parse(text)
        sender, to = wire.text_field(fields, "from") or "", wire.recipients(fields)
        client_id = wire.client_id_of(fields)
    except (InvalidMessage, UnicodeDecodeError):
        return []
    ours = [name.partition("@")[0] for name in to if relay_in(name) == pairing.own_name]
    theirs = [f"{name}@{pairing.name}" for name in to if is_name(name)]
    if not (is_name(sender) and ours and len(ours) + len(theirs) == len(to) and "payload" in fields):
        return []
    now = wire.now()  # Our own time, since agents count a sender's rate by it.
    fields |= {
        "id": forward.message_id,
        "from": f"{sender}@{pairing.name}",
        "to": ours + theirs,
        "ts": now,
        "client_id": client_id or random_part,  # By it, a client knows that the message is stored.
    }
    message = DirectMessage(
        forward.message_id, forward.message_id, now, ours, wire.ref_of(fields), wire.encode(fields)
    )
    if client_id:
        return [message]
    # A plain ARC sender hears of no refusal, so a recipient who cannot be reached must not keep it from the others.
    return [message._replace(client_id=f"{message.id} {name}", to=[name]) for name in ours]


def _result_of(receipts: list[Receipt]) -> Result:
    if not receipts:
        return "invalid_message"
    outcomes = list(map(_outcome_of, receipts))
    return "accepted" if "accepted" in outcomes else outcomes[0]


def _outcome_of(receipt: Receipt) -> Result:
    if receipt.outcome != "repeated":
        return receipt.outcome
    return cast(Result, receipt.id.removeprefix(REFUSED)) if receipt.id.startswith(REFUSED) else "accepted"
