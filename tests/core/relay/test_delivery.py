"""What could lose a message, or leave a client waiting."""

import asyncio
import json

import pytest
from websockets.asyncio.client import connect

from claw_core import ClawError
from claw_core.relay import BlockingRelayClient, RelayClient, RelayError, inbox
from claw_relay.settings import WINDOW_MESSAGES
from support.network import running, take


def bare(network, name, extensions=""):
    headers = {"Authorization": f"Bearer {network.token(name)}", "ARC-Extensions": extensions}
    return connect(network.url, additional_headers=headers, proxy=None)


async def payloads(client, count):
    async with asyncio.timeout(5):
        return [message.payload for message in await take(client, count)]


@pytest.mark.parametrize("fate", ["cancelled", "failed", "still working"])
@pytest.mark.parametrize("reconnect", [False, True])
async def test_a_message_that_another_task_did_not_finish_comes_again(network, fate, reconnect):
    bob, started = network.client("bob"), asyncio.Event()

    async def work():
        async for _ in bob:
            started.set()
            if fate == "failed":
                raise OSError
            await asyncio.Event().wait()

    async with network.client("ann") as ann, bob:
        for number in range(2):
            await ann.send(number, "bob")
        worker = asyncio.create_task(work())
        await started.wait()
        if fate == "cancelled":
            worker.cancel()
            await asyncio.wait([worker])
        if reconnect:
            await bob.close()
            await bob.connect()
        expected = [1] if fate == "still working" and not reconnect else [0, 1]

        assert await payloads(bob, len(expected)) == expected
    worker.cancel()
    await asyncio.gather(worker, return_exceptions=True)


async def test_two_loops_on_one_client_leave_nothing_in_the_mailbox(network):
    bob, both = network.client("bob"), asyncio.Barrier(3)

    async def work():
        async for _ in bob:
            await both.wait()

    async with network.client("ann") as ann, asyncio.timeout(10):
        async with bob, running(work()), running(work()):
            for number in range(2):
                await ann.send(number, "bob")
            await both.wait()
            await bob.ping()
        await ann.send(2, "bob")
        async with bob:
            assert await payloads(bob, 1) == [2]


@pytest.mark.parametrize("auto_connect", [False, True])
async def test_closing_ends_a_loop_that_is_busy(network, auto_connect):
    async with network.client("bob", auto_connect=auto_connect) as bob, asyncio.timeout(5):
        await bob.send("Stop.", "bob")
        async for _ in bob:
            await bob.close()

        assert bob.loop is None


async def test_an_integer_too_long_for_python_does_not_block_the_mailbox(network):
    digits = "9" * 5_000
    async with network.client("bob") as bob, bare(network, "ann", "ack") as ann:
        await ann.send(f'{{"to": ["bob"], "client_id": "1", "payload": [1, {digits}]}}')

        assert await payloads(bob, 1) == [[1, digits]]


async def test_unread_broadcasts_are_bounded_by_size(network, monkeypatch):
    monkeypatch.setattr(inbox, "_MOST_UNREAD_BYTES", 250_000)
    async with network.client("ann") as ann, network.client("bob") as bob:
        for _ in range(10):
            await ann.send("x" * 120_000)
        await bob.who()
        await take(bob, 3)
        await ann.send("Last.")

        assert await payloads(bob, 1) == ["Last."]


async def test_a_flood_costs_no_stored_message_its_place(network, monkeypatch):
    monkeypatch.setattr(inbox, "_MOST_UNREAD", 10)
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


async def test_what_the_relay_could_not_answer_fails_at_once(network):
    async with network.client("ann", timeout=5) as ann:
        for work in (ann.send("Hi.", key="k" * 65), ann.send("Hi.", key=5), ann.announce(["x" * 2**21])):
            with pytest.raises(RelayError) as error:
                await work
            assert error.value.code == "invalid_message"


def test_a_port_out_of_range_is_explained():
    with pytest.raises(ClawError, match="port"):
        RelayClient("ws://127.0.0.1:99999/arc", "tok_1234567890")


def test_a_script_can_acknowledge_by_itself(network):
    client = BlockingRelayClient(network.url, network.token("bob"))
    with client:
        for number in range(2):
            client.send(number, "bob")
        _, second = client.receive(), client.receive()
        client.acknowledge(second)
        client.send(2, "bob")
    with client:
        assert [client.receive().payload for _ in range(2)] == [0, 2]


async def test_an_answer_does_not_wait_behind_a_full_window(network):
    async def answer():
        async for question in eve:
            await eve.who()  # By now, the asker has looked for an answer that was there already.
            await eve.send("Yes.", "bob", "answer", question.id)

    async with network.client("ann") as ann, network.client("bob") as bob, network.client("eve") as eve:
        await asyncio.gather(*(ann.send(number, "bob") for number in range(WINDOW_MESSAGES + 1)))
        await take(bob)
        async with running(answer()):
            assert (await bob.ask("May I?", "eve", timeout=10)).payload == "Yes."
        await ann.send("Last.", "bob")

        assert await payloads(bob, WINDOW_MESSAGES + 1) == [*range(1, WINDOW_MESSAGES + 1), "Last."]
