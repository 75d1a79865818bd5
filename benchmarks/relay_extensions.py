"""What the relay's extensions cost, as ratios of the server's CPU time within one run.

python benchmarks/relay_extensions.py unused REVISION   throughput without them, against that commit's relay
python benchmarks/relay_extensions.py topics            a broadcast to 1,000 followers, against one to all of them

The sides take turns, and each one's best round counts. It needs psutil.
On a busy machine, pass --instructions after the revision, which needs valgrind.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import relay_traffic as traffic

from claw_relay.cli import allow_open_files, run
from relay import claw_relay

ROOT = Path(__file__).parent.parent
FOLLOWERS, DIMENSIONS, WINDOW = 1000, 384, 8


LOADS = {
    "direct": lambda server, scale: traffic.direct(server, int(6000 * scale)),
    "fan-out to 100": lambda server, scale: traffic.fan_out(server, int(2500 * scale)),
    "acknowledged and stored": lambda server, scale: traffic.direct(server, int(1000 * scale), stored=True),
}


class CountedServer(traffic.Server):
    """A relay under callgrind. Its rate is the deliveries for a billion instructions."""

    async def rate(self, deliveries: int, jobs: list) -> float:
        await asyncio.to_thread(self._tell_callgrind, "instrumentation", "on")
        await asyncio.wait_for(asyncio.gather(*jobs), 900)
        status = await asyncio.to_thread(self._tell_callgrind, "status", "internal")
        return deliveries * 1e9 / sum(map(int, re.findall(r"^events-\d+: (\d+)", status, re.MULTILINE)))

    def _tell_callgrind(self, *words: str) -> str:
        command = ["vgdb", f"--pid={self.process.pid}", "--max-invoke-ms=0", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


async def rate_of(source: Path, load, *, by_instructions: bool) -> float:
    if not by_instructions:
        with claw_relay(source=source) as server:
            return await load(server, 1)
    callgrind = [
        "valgrind",
        "-q",
        "--tool=callgrind",
        "--instr-atstart=no",
        f"--callgrind-out-file={os.devnull}",
    ]
    with claw_relay(source=source, under=callgrind) as server:
        return await load(CountedServer(**vars(server)), 0.2)


async def unused(revision: str, rounds: int, *, by_instructions: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(export, revision, folder)
        sources = [ROOT / "packages/relay/src", Path(folder)]
        for name, load in LOADS.items():
            rates = {source: [] for source in sources}
            for _ in range(rounds):
                for source in sources[:: random.choice([1, -1])]:
                    rates[source].append(await rate_of(source, load, by_instructions=by_instructions))
            now, before = map(max, rates.values())
            print(f"{name:24}{now:10,.0f} deliveries against {before:10,.0f}: {now / before:.3f}", flush=True)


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
    against = measures.add_parser("unused")
    against.add_argument("revision")
    against.add_argument("--instructions", action="store_true", help="count them, in place of CPU time")
    measures.add_parser("topics")
    given = parser.parse_args()
    if given.measure == "unused":
        run(unused(given.revision, given.rounds, by_instructions=given.instructions))
    else:
        run(topics(given.rounds))


if __name__ == "__main__":
    main()
