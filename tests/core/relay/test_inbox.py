"""What could lose a message, or leave a client waiting."""

import asyncio
import json

from websockets.asyncio.client import connect

from claw_core.relay import inbox
from claw_relay.settings import WINDOW_MESSAGES
from support.network import payloads, running, take


def bare(network, name, extensions=""):
    headers = {"Authorization": f"Bearer {network.token(name)}", "ARC-Extensions": extensions}
    return connect(network.url, additional_headers=headers, proxy=None)


async def test_an_integer_too_long_for_python_does_not_block_the_mailbox(network):
    digits = "9" * 5_000
    async with network.client("bob") as bob, bare(network, "ann", "ack") as ann:
        await ann.send(f'{{"to": ["bob"], "client_id": "1", "payload": [1, {digits}]}}')

        assert await payloads(bob, 1) == [[1, digits]]


async def test_unread_broadcasts_are_bounded_by_size(network, monkeypatch):
    monkeypatch.setattr(inbox, "_MAX_UNREAD_BYTES", 250_000)
    async with network.client("ann") as ann, network.client("bob") as bob:
        for _ in range(10):
            await ann.send("x" * 120_000)
        await bob.who()
        await take(bob, 3)
        await ann.send("Last.")

        assert await payloads(bob, 1) == ["Last."]


async def test_a_flood_costs_no_stored_message_its_place(network, monkeypatch):
    monkeypatch.setattr(inbox, "_MAX_UNREAD", 10)
    async with network.client("ann") as ann, network.client("bob") as bob, bare(network, "eve") as eve:
        await ann.send(0, "bob")
        await take(bob)
        for number in range(20):  # Without the extension these are not stored, but look as if they were.
            await eve.send(json.dumps({"to": ["bob", "eve"], "client_id": str(number), "payload": "noise"}))
        for _ in range(21):
            await eve.recv()
        await ann.send(1, "bob")
        await bob.who()
        await take(bob, 5)
        await ann.send(2, "bob")

        assert [payload for payload in await payloads(bob, 8) if payload != "noise"] == [1, 2]


async def test_an_answer_does_not_wait_behind_a_full_window(network):
    async def answer():
        async for question in eve:
            await eve.who()  # By now, the asker has looked for an answer that was there already.
            await eve.send("Yes.", "bob", "answer", question.id)

    async with network.client("ann") as ann, network.client("bob") as bob, network.client("eve") as eve:
        await asyncio.gather(*(ann.send(number, "bob") for number in range(WINDOW_MESSAGES + 1)))
        await take(bob)
        async with running(answer()):
            assert (await bob.ask("May I?", "eve", timeout=30)).payload == "Yes."
        await ann.send("Last.", "bob")

        assert await payloads(bob, WINDOW_MESSAGES + 1) == [*range(1, WINDOW_MESSAGES + 1), "Last."]
