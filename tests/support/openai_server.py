"""A loopback server that speaks OpenAI's chat API from a script, and refuses what OpenAI would."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from claw_core.testing.script import PromptMessage, Script
from support.schemas import assert_fits_profile


def _check(body):
    for tool in body.get("tools", ()):
        assert_fits_profile(*(tool["function"][key] for key in ("name", "description", "parameters")))
    waiting = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "each tool call must be followed by its result"
            waiting = {call["id"] for call in message.get("tool_calls", ())}


def _completion(script, body):
    text, calls = script.play(
        [PromptMessage(m["role"], str(m.get("content") or "")) for m in body["messages"]]
    )
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {
                "id": c.id,
                "type": "function",
                "function": {"name": c.name, "arguments": json.dumps(c.arguments)},
            }
            for c in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {
        "id": uuid4().hex,
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice],
    }


def _as_stream(completion):
    (choice,) = completion["choices"]
    choice["delta"] = choice.pop("message")
    for index, call in enumerate(choice["delta"].get("tool_calls", ())):
        call["index"] = index
    return f"data: {json.dumps({**completion, 'object': 'chat.completion.chunk'})}\n\ndata: [DONE]\n\n"


@contextmanager
def openai_server(turns):
    script, bodies = Script(turns), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(body := json.loads(self.rfile.read(int(self.headers["content-length"]))))
            try:
                _check(body)
                status, reply = 200, _completion(script, body)
            except (AssertionError, KeyError) as error:
                status, reply = 400, {"error": {"message": repr(error)}}
            streams = status == 200 and body.get("stream")
            self.send_response(status)
            self.send_header("content-type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            self.wfile.write((_as_stream(reply) if streams else json.dumps(reply)).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", bodies
        finally:
            server.shutdown()
