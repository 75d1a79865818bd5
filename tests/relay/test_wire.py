"""Seeded nonsense, which must stop neither the server nor the connection that sent it."""

import json
import random

import httpx
import pytest

COMMANDS = [
    *("ping", "subscribe", "unsubscribe", "list_subscriptions", "open_mailbox", "ack", "find_replies"),
    *("announce", "who", "watch_presence", "history"),
]
KEYS = ["agents", "ids", "refs", "skills", "skill", "limit", "since", "agent_id", "from", "id", ""]
ATOMS = [
    None,
    True,
    0,
    -1,
    1.5,
    2**63,
    10**400,
    float("nan"),
    "",
    "\0",
    "\ud800",
    "é世🙂",
    "x" * 300,
    "alice",
    "*",
]
ODD = [
    b"",
    b"null",
    b"[" * 100_000,
    b'{"to":' * 5000,
    b"\xff\xfe",
    b"9" * 5000,
    b'{"to":["*"],"payload":"\xc3"}',
]


def value(rng, depth=0):
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind == 2:
        return [value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {rng.choice(KEYS): value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return rng.choice(ATOMS)


def message(rng):
    fields = {
        "to": rng.choice([["relay"], ["relay"], ["alice"], ["*"], ["alice", rng.choice(ATOMS)]]),
        "type": rng.choice(COMMANDS),
        "payload": {key: rng.choice([value(rng), [rng.choice(ATOMS)]]) for key in rng.sample(KEYS, 3)},
        "client_id": rng.choice([str(rng.random()), rng.choice(ATOMS)]),
        "ref": rng.choice(ATOMS),
    }
    for key in rng.sample(list(fields), rng.randrange(3)):
        fields[key] = value(rng)
        if rng.random() < 0.5:
            del fields[key]
    return fields


def damaged(rng, document):
    if rng.random() < 0.02:
        return rng.choice(ODD)
    data = bytearray(json.dumps(document).encode())
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        start = rng.randrange(len(data) + 1)
        data[start : start + rng.randrange(4)] = rng.randbytes(rng.randrange(3))
    return bytes(data)


@pytest.mark.parametrize("seed", [1, 2])
def test_frames_and_registrations(relay, join, seed):
    rng = random.Random(seed)
    peers = [join(relay, "alice"), join(relay, "bob", "")]
    for _ in range(40):
        for _ in range(100):
            data = damaged(rng, message(rng))
            rng.choice(peers).socket.send(data.decode() if data.isascii() else data)
        for peer in peers:
            peer.drain()  # Parses all that comes back.

    with httpx.Client(base_url=relay.http, trust_env=False, timeout=30) as client:
        for _ in range(300):
            body = damaged(rng, rng.choice([value(rng), {"agent_id": value(rng)}]))
            assert client.post("/register", content=body).status_code in (200, 400, 413)

    carol = join(relay, "carol")
    assert carol.post("carol", "still here", "1")["stored"]
    relay.kill()
    assert relay.log == ""
