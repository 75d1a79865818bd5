"""A port on this machine to which the browser returns, for a login from the terminal."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from claw_core.errors import ClawError

_HOST = "127.0.0.1"
_PAGE = b"claw has the answer. You can close this page, and go back to the terminal.\n"


class LoopbackCallback(ThreadingHTTPServer):
    """Keeps the query of each request to the redirect URL. Any program may send one, so none is believed."""

    def __init__(self, name: str, port: int) -> None:
        super().__init__((_HOST, port), _CallbackHandler)
        self.callback_path = f"/callback/{name}"
        self.redirect_url = f"http://{_HOST}:{self.server_port}{self.callback_path}"
        self.queries: queue.Queue[dict[str, str]] = queue.Queue()


class _CallbackHandler(BaseHTTPRequestHandler):
    server: LoopbackCallback
    timeout = 10

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path != self.server.callback_path:
            self.send_error(404)
            return
        try:
            self.send_response(200)
            self.send_header("content-type", "text/plain; charset=utf-8")
            self.send_header("cache-control", "no-store")
            self.end_headers()
            self.wfile.write(_PAGE)
        finally:  # Only now, since the command may end as soon as it has the query.
            self.server.queries.put(dict(parse_qsl(url.query)))

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, as the address holds the code."""


@contextmanager
def listening(name: str, port: int) -> Iterator[LoopbackCallback]:
    try:
        callback = LoopbackCallback(name, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ClawError(f"Port {port} cannot be used: {cause}. Choose another with --port.") from None
    with callback:
        threading.Thread(target=callback.serve_forever, args=(0.05,), name="claw-login", daemon=True).start()
        try:
            yield callback
        finally:
            callback.shutdown()
