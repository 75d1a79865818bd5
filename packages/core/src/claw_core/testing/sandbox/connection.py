"""One client's connection: reads requests, acts out faults and writes replies."""

import json
import re
import socket
import struct
import sys
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import parse_qs

from .exchange import Exchange, Refusal, Reply, Request
from .faults import Fault

if TYPE_CHECKING:
    from .server import Server

_MAX_BODY_BYTES = 32 * 1024 * 1024
SERVER_NAME = "claw-sandbox"
_CHUNK_BYTES = 64 * 1024


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        try:
            content = self._read_content()
        except Refusal as refusal:
            self._refuse_unread(refusal.reply)
            return
        service = self.server.service
        request = self._parse(content)
        fault = service.admit(request)
        looping = fault is not None and fault.kind == "looping_cursor"
        exchange = Exchange(request, content, self.server.origin, service.page_size, looping)
        if fault is None or looping:
            self._send(service.answer(exchange))
        else:
            self._act_out(fault, exchange)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _read_content(self) -> bytes:
        length = self.headers.get("content-length", "0").strip()
        if "transfer-encoding" in self.headers or not re.fullmatch(r"[0-9]{1,18}", length):
            raise Refusal(Reply.json({"message": "Send the body with a valid Content-Length."}, 411))
        if int(length) > _MAX_BODY_BYTES:
            message = f"The sandbox takes bodies of at most {_MAX_BODY_BYTES} bytes; this one has {length}."
            raise Refusal(Reply.json({"message": message}, 413))
        content = self.rfile.read(int(length))
        if len(content) < int(length):
            raise ConnectionAbortedError("the client left in the middle of its request")
        return content

    def _parse(self, content: bytes) -> Request:
        path, _, query = self.path.partition("?")
        try:
            body = json.loads(content, parse_constant=_refuse_constant) if content else None
        except (ValueError, RecursionError):
            body = None
        return Request(
            method=self.command,
            path=path,
            query={key: ",".join(values) for key, values in parse_qs(query, keep_blank_values=True).items()},
            headers={name.lower(): value for name, value in self.headers.items()},
            body=body,
        )

    def _act_out(self, fault: Fault, exchange: Exchange) -> None:
        answer = self.server.service.answer
        committed = answer(exchange) if fault.after_commit else None
        if fault.answer is not None:
            self._send(fault.answer)
        elif fault.kind == "endless":
            self._send_endlessly()
        elif fault.kind == "reset" or self.server.stopping.wait(min(fault.seconds, threading.TIMEOUT_MAX)):
            self._reset()
        else:
            self._send(committed or answer(exchange))

    def _send(self, reply: Reply) -> None:
        headers = {"content-length": str(len(reply.content)), **reply.headers}
        # A fault may promise more bytes than it has; the client learns that from the close.
        if headers["content-length"] != str(len(reply.content)) or headers.get("connection") == "close":
            self.close_connection = True
        self.wfile.write(self._head(reply.status, headers) + reply.content)

    def _head(self, status: int, headers: Mapping[str, str]) -> bytes:
        phrase = self.responses.get(status, ("Unknown",))[0]
        headers = {"server": SERVER_NAME, **headers}
        lines = [f"HTTP/1.1 {status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode()

    def _refuse_unread(self, reply: Reply) -> None:
        self._send(Reply(reply.status, reply.content, {**reply.headers, "connection": "close"}))
        # Closing on unread bytes would reset the connection before the client had read the reply.
        self.connection.shutdown(socket.SHUT_WR)
        while self.rfile.read(_CHUNK_BYTES):
            pass

    def _send_endlessly(self) -> None:
        self.close_connection = True
        head = self._head(200, {"content-type": "application/json", "transfer-encoding": "chunked"})
        self.wfile.write(head + _chunk(b'{"padding": "'))
        padding = _chunk(b"x" * _CHUNK_BYTES)
        while not self.server.stopping.is_set():
            self.wfile.write(padding)

    def _reset(self) -> None:
        self.close_connection = True
        # Lingering for no time turns the close into a TCP reset.
        no_linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
