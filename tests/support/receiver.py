"""A server on loopback that takes notices."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "whsec_" + "dGVzdC1vbmx5LXNpZ25pbmcta2V5LTAxMjM0NTY3ODk="


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """It answers with each of `replies` in turn and then with 200. A reply is a status and headers, or "hang"."""

    def __init__(self):
        self.requests, self.replies = [], []
        self._closed = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                receiver.requests.append(Received(self.path, dict(self.headers), body))
                reply = receiver.replies.pop(0) if receiver.replies else (200, {})
                if reply == "hang":
                    receiver._closed.wait()
                    return
                self.send_response(reply[0])
                for name, value in {**reply[1], "content-length": "0"}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
