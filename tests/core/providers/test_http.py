import asyncio

import httpx

from claw_core.providers.http import Connections, Exchange, HttpReply
from claw_core.testing import Fault


def exchange(connections, sandbox):
    request = httpx.Request("GET", f"{sandbox.url}/v1/tools", headers={"authorization": sandbox.api_key})
    return Exchange(connections, request, 30).arun()


async def test_a_burst_beyond_the_limit_on_connections_waits_its_turn(sandbox):
    connections = Connections(httpx.URL(sandbox.url))

    replies = await asyncio.gather(*(exchange(connections, sandbox) for _ in range(220)))

    assert all(isinstance(reply, HttpReply) and reply.status == 200 for reply in replies)


async def test_finished_and_cancelled_requests_give_their_client_back(sandbox):
    connections = Connections(httpx.URL(sandbox.url))
    connections.give_back(first := await connections.async_client())
    await asyncio.gather(*(exchange(connections, sandbox) for _ in range(5)))
    sandbox.inject(Fault.delay(0.5), path="/tools", times=None)
    tasks = [asyncio.ensure_future(exchange(connections, sandbox)) for _ in range(5)]
    await asyncio.sleep(0.05)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)

    assert await connections.async_client() is first
