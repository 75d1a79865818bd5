"""The sandbox's HTTP server: its port, and a thread for each connection."""

import json
import re
import socket
import struct
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, NoReturn
from urllib.parse import parse_qs

from claw_core.testing.sandbox.backend import Backend
from claw_core.testing.sandbox.faults import Fault
from claw_core.testing.sandbox.routing import ErrorReply, RequestContext, SandboxReply, SandboxRequest

HOST = "127.0.0.1"

_MAX_BODY_BYTES = 32 * 1024 * 1024
SERVER_NAME = "claw-sandbox"
_CHUNK_BYTES = 64 * 1024


class SandboxServer(ThreadingHTTPServer):
    """Serves from the moment it is made. `stop` returns when its last thread has ended."""

    request_queue_size = 1024
    # On Windows the option would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, backend: Backend, port: int) -> None:
        super().__init__((HOST, port), _RequestHandler)
        self.backend = backend
        self.port: int = self.server_address[1]
        self.origin = f"http://{HOST}:{self.port}"
        self.stopping = threading.Event()
        self._open: set[socket.socket] = set()
        self._open_lock = threading.Lock()
        self._workers: list[threading.Thread] = []
        self._acceptor = threading.Thread(target=self._accept, name="claw-sandbox", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        self.stopping.set()
        # A connection wakes the acceptor at once, where `shutdown` would wait for its next poll.
        with suppress(OSError), socket.socket() as waker:
            waker.connect((HOST, self.port))
        self._acceptor.join()
        self.server_close()
        with self._open_lock:
            for connection in self._open:
                _interrupt(connection)
        for worker in self._workers:
            worker.join()

    def server_bind(self) -> None:
        # HTTPServer's own also looks up the host's name, which can take seconds.
        TCPServer.server_bind(self)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._open_lock:
            self._open.add(request)
        worker = threading.Thread(
            target=self.process_request_thread,
            args=(request, client_address),
            name="claw-sandbox-connection",
            daemon=True,
        )
        worker.start()
        self._workers = [*filter(threading.Thread.is_alive, self._workers), worker]

    def shutdown_request(self, request: Any) -> None:
        with self._open_lock:
            self._open.discard(request)
            request.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client that goes away is not an error.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def _accept(self) -> None:
        while not self.stopping.is_set():
            self.handle_request()


def _interrupt(connection: socket.socket) -> None:
    """End any read or write that another thread is blocked in."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    if sys.platform == "win32":
        # There, only closing the handle is sure to wake the thread.
        with suppress(OSError):
            socket.close(connection.detach())


class _RequestHandler(BaseHTTPRequestHandler):
    """Serves one connection: reads its requests, applies faults and writes the replies."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SandboxServer

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        try:
            content = self._read_content()
        except ErrorReply as error:
            self._refuse_unread(error.reply)
            return
        backend = self.server.backend
        request = self._parse(content)
        fault = backend.record(request)
        looping = fault is not None and fault.kind == "looping_cursor"
        context = RequestContext(request, content, self.server.origin, backend.page_size, looping)
        if fault is None or looping:
            self._send(backend.answer(context))
        else:
            self._apply_fault(fault, context)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _read_content(self) -> bytes:
        length = self.headers.get("content-length", "0").strip()
        if "transfer-encoding" in self.headers or not re.fullmatch(r"[0-9]{1,18}", length):
            raise ErrorReply(
                SandboxReply.json({"message": "Send the body with a valid Content-Length."}, 411)
            )
        if int(length) > _MAX_BODY_BYTES:
            message = f"The sandbox takes bodies of at most {_MAX_BODY_BYTES} bytes; this one has {length}."
            raise ErrorReply(SandboxReply.json({"message": message}, 413))
        content = self.rfile.read(int(length))
        if len(content) < int(length):
            raise ConnectionAbortedError("the client left in the middle of its request")
        return content

    def _parse(self, content: bytes) -> SandboxRequest:
        path, _, query = self.path.partition("?")
        try:
            body = json.loads(content, parse_constant=_refuse_constant) if content else None
        except (ValueError, RecursionError):
            body = None
        return SandboxRequest(
            method=self.command,
            path=path,
            query={key: ",".join(values) for key, values in parse_qs(query, keep_blank_values=True).items()},
            headers={name.lower(): value for name, value in self.headers.items()},
            body=body,
        )

    def _apply_fault(self, fault: Fault, context: RequestContext) -> None:
        answer = self.server.backend.answer
        committed = answer(context) if fault.after_commit else None
        if fault.answer is not None:
            self._send(fault.answer)
        elif fault.kind == "endless":
            self._send_endlessly()
        elif fault.kind == "reset" or self.server.stopping.wait(min(fault.seconds, threading.TIMEOUT_MAX)):
            self._reset()
        else:
            self._send(committed or answer(context))

    def _send(self, reply: SandboxReply) -> None:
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

    def _refuse_unread(self, reply: SandboxReply) -> None:
        self._send(SandboxReply(reply.status, reply.content, {**reply.headers, "connection": "close"}))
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
