import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from httpcore._backends.sync import SyncStream
from httpcore._sync.http11 import HTTP11Connection

from claw_core.providers.http import Connections, Exchange, HttpReply, NoReply, _Body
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


def test_a_long_answer_comes_whole_and_in_order_however_it_is_cut():
    chance = random.Random(1)
    chunks = [chance.randbytes(chance.choice([0, 1, 4_000, 65_536, 1_500_000])) for _ in range(40)]
    body = _Body()

    for chunk in chunks:
        body.add(chunk)

    assert body.content() == b"".join(chunks)
    assert body.size == sum(map(len, chunks))


def test_no_thread_closes_a_connection_that_another_is_using(sandbox, monkeypatch):
    chance = random.Random(1)

    def stalling(method, seconds):
        def stalled(*arguments, **options):
            time.sleep(chance.random() * seconds)
            return method(*arguments, **options)

        return stalled

    # A busy machine may stop a thread at these points. With one pool for all, about one request in twenty then broke.
    monkeypatch.setattr(HTTP11Connection, "handle_request", stalling(HTTP11Connection.handle_request, 0.001))
    monkeypatch.setattr(SyncStream, "get_extra_info", stalling(SyncStream.get_extra_info, 0.002))
    monkeypatch.setattr(SyncStream, "read", stalling(SyncStream.read, 0.003))
    connections = Connections(httpx.URL(sandbox.url))

    def request(_):
        return Exchange(connections, httpx.Request("GET", f"{sandbox.url}/v1/health"), 30).run()

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(request, range(300)))

    assert [reply.cause for reply in replies if isinstance(reply, NoReply)] == []
