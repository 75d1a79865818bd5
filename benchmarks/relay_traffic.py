"""The loads of benchmarks/relay.py, from ordinary clients that write each message by itself."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import psutil

PAYLOAD = "m" * 200


@dataclass
class Server:
    process: psutil.Process
    port: int
    registration_port: int

    @asynccontextmanager
    async def agents(self, count: int, extensions: str = ""):
        """Connected agents, by id."""
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            sockets = {}
            for name in (f"agent-{number}" for number in range(count)):
                url = f"http://127.0.0.1:{self.registration_port}/register"
                async with http.post(url, json={"agent_id": name}) as answer:
                    token = json.loads(await answer.read())["token"]
                headers = {"Authorization": f"Bearer {token}", "ARC-Extensions": extensions}
                socket = sockets[name] = await http.ws_connect(
                    f"ws://127.0.0.1:{self.port}/arc", headers=headers
                )
                await socket.receive_str()
                if extensions:
                    await socket.send_json({"to": ["relay"], "type": "open_mailbox", "payload": {}})
                    await socket.receive_str()
            yield sockets
            await asyncio.gather(*(socket.close() for socket in sockets.values()))

    async def rate(self, deliveries: int, jobs: list) -> float:
        """Deliveries per second of user and system time, on all threads. A lost message times it out."""
        before = sum(self.process.cpu_times()[:2])
        await asyncio.wait_for(asyncio.gather(*jobs), 300)
        return deliveries / (sum(self.process.cpu_times()[:2]) - before)


async def direct(
    server: Server, each: int, *, stored: bool = False, pairs: int = 10, window: int = 32
) -> float:
    """If `stored`, each message is acknowledged by the relay, and by its receiver in a command of its own."""

    async def send(socket, to, room):
        message = {"to": [to], "payload": PAYLOAD}
        for _ in range(each):
            await room.acquire()
            await socket.send_json(message | {"client_id": uuid.uuid4().hex} if stored else message)

    async def receive(socket, room):
        for _ in range(each):
            message = await socket.receive_json()
            assert message["payload"] == PAYLOAD
            if stored:
                await socket.send_json({"to": ["relay"], "type": "ack", "payload": {"ids": [message["id"]]}})
            room.release()
        if stored:  # The answer comes once the last acknowledgement is committed.
            await socket.send_json({"to": ["relay"], "type": "ping"})
            assert (await socket.receive_json())["type"] == "pong"

    async def collect_acks(socket):
        for _ in range(each if stored else 0):
            assert (await socket.receive_json())["payload"]["stored"]

    async with server.agents(2 * pairs, "ack,mailbox" if stored else "") as sockets:
        names, jobs = list(sockets), []
        for sender, receiver in zip(names[:pairs], names[pairs:], strict=True):
            room = asyncio.Semaphore(window)
            jobs += [
                send(sockets[sender], receiver, room),
                receive(sockets[receiver], room),
                collect_acks(sockets[sender]),
            ]
        return await server.rate(pairs * each, jobs)


async def fan_out(server: Server, count: int, *, listeners: int = 100, window: int = 8) -> float:
    room = asyncio.Semaphore(window)
    missing = [listeners] * count

    async def send(socket):
        for _ in range(count):
            await room.acquire()
            await socket.send_json({"to": ["*"], "payload": PAYLOAD})

    async def receive(socket):
        for number in range(count):
            assert PAYLOAD in await socket.receive_str()
            missing[number] -= 1
            if not missing[number]:
                room.release()

    async with server.agents(listeners + 1) as sockets:
        sender, *others = sockets.values()
        return await server.rate(count * listeners, [send(sender), *map(receive, others)])
