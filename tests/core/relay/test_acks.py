import asyncio

import pytest

from support.network import payloads, running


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

    async with network.client("ann") as ann, asyncio.timeout(30):
        async with bob, running(work()), running(work()):
            for number in range(2):
                await ann.send(number, "bob")
            await both.wait()
            await bob.ping()
        await ann.send(2, "bob")
        async with bob:
            assert await payloads(bob, 1) == [2]
