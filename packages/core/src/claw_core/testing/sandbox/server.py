"""The listening socket and its threads."""

import socket
import sys
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from .connection import Connection
from .service import Service

HOST = "127.0.0.1"


class Server(ThreadingHTTPServer):
    """Serves from the moment it is made. `stop` returns when its last thread has ended."""

    request_queue_size = 1024
    # On Windows the option would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, service: Service, port: int) -> None:
        super().__init__((HOST, port), Connection)
        self.service = service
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
        with suppress(OSError), socket.socket() as knock:
            knock.connect((HOST, self.port))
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
        # A client that goes away is no news.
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
