import asyncio
from contextlib import aclosing

from claw_relay.settings import Settings
from claw_relay.store import open_store


async def test_a_task_ends_whenever_it_is_cancelled_during_a_call(redis_url):
    """Otherwise it goes on to wait for more work, and the relay cannot stop."""

    async def work(store):
        await store.registered()
        await asyncio.Event().wait()

    for turns_of_the_loop in range(40):
        async with aclosing(await open_store(redis_url, Settings())) as store:
            task = asyncio.create_task(work(store))
            for _ in range(turns_of_the_loop):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task], timeout=10)
            assert task.cancelled()
