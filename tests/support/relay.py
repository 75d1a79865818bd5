"""Real relay and Redis processes on loopback."""

import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest


class RelayProcess:
    """`claw-relay serve` as a child, with the rate limits off unless `options` set them."""

    def __init__(self, store, *options):
        self.store, self.options = str(store), [str(option) for option in options]
        self.port = 0
        self.process = None
        self.log = ""  # What the runs that have ended wrote to standard error.

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def url(self):
        return f"ws://127.0.0.1:{self.port}/arc"

    @property
    def http(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def arguments(self):
        return ["serve", "--port", str(self.port), "--rate-limit", "0", "--store", self.store, *self.options]

    def start(self):
        """Start, on the same port as before, and return once it listens."""
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "claw_relay", *self.arguments],
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        return self._listening(self.process.stdout.readline())

    def _listening(self, first_line):
        """Take the port from the first line that the relay printed."""
        address = re.search(rb"wss?://\S+:(\d+)/arc", first_line)
        if not address:
            self.kill()
            raise RuntimeError(f"The relay did not start: {self.log}")
        self.port = int(address[1])
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None
            with self._errors:
                self._errors.seek(0)
                self.log += self._errors.read().decode()

    def register(self, agent_id):
        answer = httpx.post(
            f"{self.http}/register", json={"agent_id": agent_id}, trust_env=False, verify=False, timeout=30
        )
        return answer.raise_for_status().json()["token"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def require_redis():
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server: install it, and put it on the path")


@contextmanager
def redis_server(folder):
    """The URL of a Redis that keeps its files in `folder`."""
    import redis

    require_redis()
    Path(folder).mkdir(parents=True, exist_ok=True)
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--save", ""]
    process = subprocess.Popen(["redis-server", *options, "--appendonly", "yes"], stdout=subprocess.DEVNULL)
    url = f"redis://127.0.0.1:{port}"
    try:
        with redis.Redis.from_url(url) as client:
            while True:
                try:
                    client.ping()
                    break
                except redis.ConnectionError:
                    if process.poll() is not None:
                        raise
                    time.sleep(0.02)
        yield url
    finally:
        process.kill()
        process.wait()
