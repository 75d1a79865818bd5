import json
import shutil
import subprocess
from contextlib import ExitStack, aclosing, asynccontextmanager

import pytest
import redis
from aiohttp.test_utils import TestClient, TestServer
from websockets.sync.client import connect

from claw_relay.app import create_app
from claw_relay.settings import Settings
from claw_relay.store import open_store
from support.forked_relay import ForkedRelay
from support.relay import redis_server

PATIENCE = 30  # Only a failing test waits this long.


class Peer:
    """A bare ARC client, so that these tests do not lean on claw's own."""

    def __init__(self, socket):
        self.socket = socket

    def send(self, to, payload, **fields):
        self.socket.send(
            json.dumps({"to": [to] if isinstance(to, str) else to, "payload": payload, **fields})
        )

    def receive(self):
        return json.loads(self.socket.recv(PATIENCE))

    def payloads(self, count):
        return [self.receive()["payload"] for _ in range(count)]

    def post(self, to, payload, client_id, **fields):
        self.send(to, payload, client_id=client_id, **fields)
        answer = self.receive()
        assert answer["client_id"] == client_id
        return answer["payload"]

    def ask(self, command, **payload):
        return self.post("relay", payload, command, type=command)

    def acknowledge(self, *messages):
        self.send("relay", {"ids": [message["id"] for message in messages]}, type="ack")

    def drain(self):
        """What arrives before the answer to a ping."""
        self.send("relay", {}, type="ping", client_id="drain")
        found = []
        while (message := self.receive()).get("client_id") != "drain":
            found.append(message)
        return found


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def redis_url(shared_redis):
    with redis.Redis.from_url(shared_redis) as client:
        client.flushall()
    return shared_redis


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    return request.getfixturevalue("redis_url") if request.param == "redis" else str(tmp_path / "relay.db")


@pytest.fixture
def relay(store):
    with ForkedRelay(store) as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("certificates")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    for options in (
        "-keyout ca.key -out ca.pem -subj /CN=ca -addext keyUsage=keyCertSign",
        "-keyout key.pem -out cert.pem -subj /CN=relay -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tokens():
    return {}


@pytest.fixture
def join(tokens):
    """Connect an agent, registering it the first time."""
    with ExitStack() as stack:

        def join(relay, agent, extensions="ack, mailbox"):
            if agent not in tokens:
                tokens[agent] = relay.register(agent)
            headers = {"Authorization": f"Bearer {tokens[agent]}", "ARC-Extensions": extensions}
            socket = connect(
                relay.url,
                additional_headers=headers,
                proxy=None,
                max_queue=None,
                open_timeout=PATIENCE,
                close_timeout=1,
            )
            peer = Peer(stack.enter_context(socket))
            peer.welcome = peer.receive()
            return peer

        yield join


@pytest.fixture
def configured_app():
    """The app in this process, on loopback whatever its settings say."""

    @asynccontextmanager
    async def configured_app(location="memory", **choices):
        settings = Settings(**choices)
        async with (
            aclosing(await open_store(location, settings)) as store,
            TestClient(TestServer(create_app(store, settings), host="127.0.0.1")) as client,
        ):
            yield client

    return configured_app
