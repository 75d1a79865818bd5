import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from httpcore._backends.sync import SyncStream
from httpcore._sync.http11 import HTTP11Connection

from claw_core.providers.http import Connections, Exchange, NoReply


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
