"""What the relay's extensions cost, as ratios of the server's CPU time within one run.

python benchmarks/relay_extensions.py unused REVISION   throughput without them, against that commit's relay
python benchmarks/relay_extensions.py topics            a broadcast to 1,000 followers, against one to all of them

The sides take turns, and each one's best round counts. It needs psutil.
"""

import argparse
import asyncio
import json
import random
import subprocess
import tempfile
from pathlib import Path

import relay_traffic as traffic

from claw_relay.cli import allow_open_files, run
from relay import claw_relay

ROOT = Path(__file__).parent.parent
FOLLOWERS, DIMENSIONS, WINDOW = 1000, 384, 8


async def unused(revision: str, rounds: int) -> None:
    loads = {
        "direct": lambda server: traffic.direct(server, 6000),
        "fan-out to 100": lambda server: traffic.fan_out(server, 2500),
        "acknowledged and stored": lambda server: traffic.direct(server, 1000, stored=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(export, revision, folder)
        sources = [ROOT / "packages/relay/src", Path(folder)]
        for name, load in loads.items():
            rates = {source: [] for source in sources}
            for _ in range(rounds):
                for source in sources[:: random.choice([1, -1])]:
                    with claw_relay(source=source) as server:
                        rates[source].append(await load(server))
            now, before = map(max, rates.values())
            print(
                f"{name:24}{now:10,.0f} against {before:10,.0f} a CPU-second: {now / before:.2f}", flush=True
            )


def export(revision: str, folder: str) -> None:
    archive = subprocess.check_output(["git", "archive", f"{revision}:packages/relay/src"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


async def command(socket, kind: str, payload: dict) -> None:
    await socket.send_json({"to": ["relay"], "type": kind, "payload": payload, "client_id": kind})
    assert (await socket.receive_json())["type"] != "error"


async def broadcast_seconds(server, sockets, topics: int, *, embedded: bool, count: int) -> float:
    """The followers are spread evenly over the topics, and each broadcast is on one. With none, nobody follows."""
    sender, *followers = sockets
    chance, groups = random.Random(0), max(topics, 1)
    vectors = [[chance.randint(-127, 127) for _ in range(DIMENSIONS)] for _ in range(groups)]
    extras = [{"embedding": vector, "embedding_model": "m"} if embedded else {} for vector in vectors]
    filler = " ".join("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(27))
    frames = [json.dumps({"to": ["*"], "payload": f"topic{n} {filler}", **extras[n]}) for n in range(groups)]

    async def follow(socket, topic):
        await command(socket, "semantic_unsubscribe", {})
        if topics:
            await command(
                socket, "semantic_subscribe", {"query": f"topic{topic}", "threshold": 0.5, **extras[topic]}
            )

    await asyncio.gather(*(follow(socket, number % groups) for number, socket in enumerate(followers)))
    room, missing = asyncio.Semaphore(WINDOW), [FOLLOWERS // groups] * count

    async def send():
        for number in range(count):
            await room.acquire()
            await sender.send_str(frames[number % groups])

    async def receive(socket, topic):
        for number in range(topic, count, groups):
            assert f"topic{topic} " in await socket.receive_str()
            missing[number] -= 1
            if not missing[number]:
                room.release()

    receivers = [receive(socket, number % groups) for number, socket in enumerate(followers)]
    return 1 / await server.rate(count, [send(), *receivers])


async def topics(rounds: int) -> None:
    allow_open_files(FOLLOWERS + 1024)
    cases = {"nobody follows, so all get it": (0, False)}
    for kind, embedded in (("keywords", False), ("embeddings", True)):
        cases |= {f"{kind}, {FOLLOWERS // count:,} match": (count, embedded) for count in (100, 10, 1)}
    seconds = {name: [] for name in cases}
    with claw_relay(rate_limit=0) as server:
        async with server.agents(FOLLOWERS + 1) as sockets:
            for _ in range(rounds):
                for name, (count, embedded) in cases.items():
                    broadcasts = 1000 if count > 1 else 400
                    seconds[name].append(
                        await broadcast_seconds(
                            server, sockets.values(), count, embedded=embedded, count=broadcasts
                        )
                    )
    to_all = min(next(iter(seconds.values())))
    for name, own in seconds.items():
        print(f"{name:32}{min(own) * 1000:7.2f} ms   {min(own) / to_all:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    measures = parser.add_subparsers(dest="measure", required=True)
    measures.add_parser("unused").add_argument("revision")
    measures.add_parser("topics")
    given = parser.parse_args()
    run(unused(given.revision, given.rounds) if given.measure == "unused" else topics(given.rounds))


if __name__ == "__main__":
    main()
