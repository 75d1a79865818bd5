"""Nothing acknowledged is lost, doubled or reordered, however often the relay is killed."""

import asyncio
from contextlib import ExitStack

import pytest

from claw_core.relay import RelayClient
from support.forked_relay import ForkedRelay
from support.relay import redis_server

MESSAGES, IN_FLIGHT, KILL_EVERY = 10_000, 64, 1_500


@pytest.fixture(params=["sqlite", "redis"])
def relays(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "sqlite":
            yield [stack.enter_context(ForkedRelay(tmp_path / "relay.db"))]
        else:
            url = stack.enter_context(redis_server(tmp_path / "redis"))
            yield [stack.enter_context(ForkedRelay(url)) for _ in range(2)]


async def test_ten_thousand_messages_through_kills(relays):
    sender = RelayClient(relays[0].url, relays[0].register("sender"))
    receiver = RelayClient(relays[-1].url, relays[-1].register("receiver"))
    room, restarts, received = asyncio.Semaphore(IN_FLIGHT), [], []

    async def send(number):
        try:
            return await sender.send(number, "receiver")
        finally:
            room.release()

    async def receive():
        async for message in receiver:
            if message.payload == "end":
                return
            received.append(message)

    async with asyncio.timeout(150), sender, receiver, asyncio.TaskGroup() as tasks:
        tasks.create_task(receive())
        sends = []
        for number in range(MESSAGES):
            await room.acquire()
            sends.append(tasks.create_task(send(number)))
            if number % KILL_EVERY == KILL_EVERY - 1:
                await asyncio.gather(*restarts)
                await asyncio.sleep(0.002 * len(restarts))  # At different points of a commit.
                victim = relays[len(restarts) % len(relays)]
                victim.kill()
                restarts.append(tasks.create_task(asyncio.to_thread(victim.start)))
        ids = await asyncio.gather(*sends)
        await sender.send("end", "receiver")

    assert len(restarts) == 6
    assert [(message.id, message.payload) for message in received] == list(
        zip(ids, range(MESSAGES), strict=True)
    )
