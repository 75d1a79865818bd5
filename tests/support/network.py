"""A relay with agents on it."""

import asyncio
import json
from contextlib import asynccontextmanager
from uuid import uuid4

import pytest
from websockets.asyncio.server import broadcast, serve

from claw_core.relay import RelayClient
from support.forked_relay import ForkedRelay


class Network:
    def __init__(self, process):
        self.process, self.url = process, process.url
        self._tokens = {}

    def token(self, name):
        if name not in self._tokens:
            self._tokens[name] = self.process.register(name)
        return self._tokens[name]

    def client(self, name, **options):
        return RelayClient(self.url, self.token(name), **options)

    def restart(self):
        self.process.kill()
        self.process.start()


@pytest.fixture
def network(tmp_path):
    with ForkedRelay(tmp_path / "relay.db") as process:
        yield Network(process)


async def take(client, count=1):
    async with asyncio.timeout(30):
        return [await anext(client) for _ in range(count)]


@asynccontextmanager
async def running(work):
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()


class PlainRelay:
    """ARC with no extension: it drops unknown fields, acknowledges nothing, and takes any token as an id."""

    def __init__(self):
        self.sockets, self.frames = {}, []

    async def __aenter__(self):
        self._server = await serve(self._serve, "127.0.0.1", 0)
        self.url = f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/arc"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self._server.wait_closed()

    def client(self, name):
        return RelayClient(self.url, name)

    def deliver(self, sender, names, message):
        kept = {key: message[key] for key in ("to", "payload", "type", "ref") if key in message}
        frame = json.dumps({**kept, "id": uuid4().hex[:12], "from": sender})
        broadcast([self.sockets[name] for name in names if name in self.sockets], frame)

    async def _serve(self, socket):
        name = socket.request.headers["authorization"].removeprefix("Bearer ")
        self.sockets[name] = socket
        self.deliver("relay", [name], {"to": [name], "type": "welcome", "payload": {"extensions": []}})
        async for frame in socket:
            self.frames.append(message := json.loads(frame))
            if message.get("type") == "subscribe":
                self.deliver("relay", [name], {**message, "to": [name], "type": "subscribed"})
            self.deliver(name, set(self.sockets) - {name} if "*" in message["to"] else message["to"], message)


async def payloads(client, count):
    return [message.payload for message in await take(client, count)]
