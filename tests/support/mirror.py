"""Starting the mirror server, and making the results that it is asked for."""

import base64
import json
import os
import random
import struct
import subprocess
import zlib
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from claw_core import Mcp

SERVER = Path(__file__).with_name("mirror_server.py")
TRANSPORTS = ["stdio", "http", "older-http", "sse"]


class Mirror(ExitStack):
    def __init__(self, folder, preloaded_python):
        super().__init__()
        self.log = folder / "mirror.log"
        self.command = [*preloaded_python("mcp.server", "uvicorn"), str(SERVER), str(self.log)]

    @property
    def calls(self):
        return (
            list(map(json.loads, self.log.read_text(encoding="utf-8").splitlines()))
            if self.log.exists()
            else []
        )

    def over(self, transport, env=None, name="mirror", **options):
        if transport == "stdio":
            return self.enter_context(Mcp(name, command=[*self.command, transport], env=env, **options))
        self.transport, self.port = transport, 0
        url = self.start(env)
        self.port = urlsplit(url).port
        return self.enter_context(Mcp(name, url, **options))

    def start(self, env=None):
        command = [*self.command, self.transport, str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, **(env or {})})
        self.enter_context(self.process)
        self.callback(self.process.kill)
        return self.process.stdout.readline().decode().strip()

    def stop(self):
        self.process.kill()
        self.process.stdout.read()  # It ends when the server itself has gone.


def png(width=8, height=8, seed=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(width) for _ in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


WAV = b"RIFF\x24\0\0\0WAVEfmt " + bytes(range(60))


def encoded(data):
    return base64.b64encode(data).decode()


def text(words):
    return {"type": "text", "text": words}


def media(data, kind="image", mime_type="image/png"):
    return {"type": kind, "data": encoded(data), "mimeType": mime_type}


def result(*content, **fields):
    """The arguments that make the server answer so."""
    return {"result": {"content": list(content), **fields}}
