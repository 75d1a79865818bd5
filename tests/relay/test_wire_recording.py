"""Replays the recording of the reference relay."""

import json
import re
import time
from contextlib import ExitStack

import httpx
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

PLACEHOLDERS = {
    "<token>": r"tok_[\w-]{16,}",
    "<generated-id>": r"agent-[a-z0-9]{8}",
    "<html>": r"<!doctype html>.*",
    "<id>": r".+",
}
PING = json.dumps({"to": ["relay"], "type": "ping", "client_id": "barrier"})


def matches(expected, found, ids):
    if isinstance(expected, dict):
        if not isinstance(found, dict) or expected.keys() != found.keys():
            return False
        free = {"message"} if expected.keys() & {"error", "code"} else set()
        if (expected.get("from"), expected.get("type")) == ("relay", "welcome"):
            free = {"payload"}
        return all(matches(expected[key], found[key], ids) for key in expected.keys() - free)
    if isinstance(expected, list):
        same_length = isinstance(found, list) and len(found) == len(expected)
        return same_length and all(matches(*pair, ids) for pair in zip(expected, found, strict=True))
    if expected == "<ts>":
        return isinstance(found, int) and abs(found / 1000 - time.time()) < 3600
    if expected in PLACEHOLDERS:
        return bool(re.fullmatch(PLACEHOLDERS[expected], found))
    if isinstance(expected, str) and expected.startswith("<id:"):
        return ids.setdefault(expected, found) == found
    return type(expected) is type(found) and expected == found


class Replay:
    def __init__(self, relay, stack):
        self.relay, self.stack = relay, stack
        self.client = stack.enter_context(httpx.Client(base_url=relay.http, trust_env=False, timeout=30))
        self.sockets = {}
        self.bound = {"x*100000": "x" * 100_000, "r.token": "never-issued"}

    def passes(self, step):
        step = json.loads(re.sub(r"\$\{([^}]*)\}", lambda name: self.bound[name[1]], json.dumps(step)))
        action, expected = step["action"], step["observed"]
        found = getattr(self, action["op"])(action, expected) or {}
        found |= self.observe(action.get("conn"))
        if action["op"] == "send" and "save" in action:
            self.bound[f"{action['save']}.id"] = next(iter(found["receives"].values()))[0]["id"]
        for name in expected.get("closed", {}).keys() & self.sockets.keys():
            self.sockets.pop(name).close()  # It survived here, but later steps count on its being gone.
        return matches(expected, found, {})

    def observe(self, actor):
        """A ping round trip on each socket, the actor's first, stands in for the recording's wait."""
        receives, closed = {}, {}
        for name in sorted(self.sockets, key=lambda name: name != actor):
            socket = self.sockets[name]
            try:
                socket.send(PING)
                while (message := json.loads(socket.recv(30))).get("client_id") != "barrier":
                    receives.setdefault(name, []).append(message)
            except ConnectionClosed as end:
                closed[name] = {"code": end.rcvd.code if end.rcvd else 1006}
                closed[name]["reason"] = end.rcvd.reason if end.rcvd else ""
                del self.sockets[name]
        silent = sorted(self.sockets.keys() - receives.keys())
        return {"receives": receives, "silent": silent} | ({"closed": closed} if closed else {})

    def http(self, action, expected):
        body = json.dumps(action["json"]) if "json" in action else action.get("text")
        answer = self.client.request(action["method"], action["path"], content=body)
        kind = answer.headers.get("content-type", "").partition(";")[0]
        # The reference's 404s have no Content-Type. Ours do, and that is not held against them.
        found = {"status": answer.status_code, "content_type": expected["http"].get("content_type") and kind}
        found |= {"json": answer.json()} if kind == "application/json" else {"text": answer.text}
        if names := expected["http"].get("headers"):
            found["headers"] = {name: answer.headers.get(name) for name in names}
        if "save" in action and answer.is_success:
            self.bound[f"{action['save']}.token"] = answer.json()["token"]
        return {"http": found}

    def connect(self, action, _):
        url = self.relay.url.removesuffix("/arc") + action["path"]
        try:
            socket = connect(url, additional_headers=action.get("headers"), proxy=None, max_queue=None)
            self.sockets[action["conn"]] = self.stack.enter_context(socket)
        except InvalidStatus as refusal:
            return {"handshake_status": refusal.response.status_code}
        return {"handshake_status": 101}

    def send(self, action, _):
        text = json.dumps(action["json"]) if "json" in action else action["text"]
        for _ in range(action.get("repeat", 1) if action["conn"] in self.sockets else 0):
            self.sockets[action["conn"]].send(text.encode() if action.get("binary") else text)

    def close(self, action, _):
        if action["conn"] in self.sockets:
            self.sockets[action["conn"]].close(action["code"])

    def ws_ping(self, action, _):
        return {"ws_pong": self.sockets[action["conn"]].ping().wait(30)}

    def restart(self, *_):
        self.relay.kill()
        self.relay.start()


def test_core_and_detail_steps_match_and_no_defect_does(relay, corpus):
    steps = json.loads((corpus / "relay-transcript.json").read_bytes())["steps"]
    # Step 27 is a defect by which erin fails to register. Here she succeeds, and so is counted in step 81.
    registry = steps[80]["observed"]["http"]["json"]["registry"]
    registry["agents"].append("erin")
    registry["registered"] += 1
    with ExitStack() as stack:
        replay = Replay(relay, stack)
        passed = {step["n"] for step in steps if replay.passes(step)}

    def numbers(kind):
        return {step["n"] for step in steps if step["class"] == kind}

    assert numbers("core") - passed == set()
    assert numbers("detail") - passed == set()
    assert numbers("bug") & passed == set()
