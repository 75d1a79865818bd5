"""claw-relay's deliveries per server CPU-second, beside a relay with no validation, limits or storage.

python benchmarks/relay.py [--baseline baseline_relay.py] [--rounds 3] [--scale 1]

Without --baseline, the file is taken from CLAW_CORPUS/../tools. Needs psutil and websockets.
"""

import argparse
import asyncio
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import relay_traffic as traffic

from claw_relay.cli import allow_open_files, run

IDLE_CONNECTIONS = 5000


def free_pair_of_ports() -> int:
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first:
            port = first.getsockname()[1]
            try:
                socket.create_server(("127.0.0.1", port + 1)).close()
            except (OSError, OverflowError):
                continue
            return port


@contextmanager
def started(command: list[object], port: int, registration_port: int, source: Path | None = None, under=()):
    environment = os.environ | {"PYTHONPATH": str(source)} if source else None
    child = subprocess.Popen(
        [*under, sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, env=environment
    )
    try:
        process = psutil.Process(child.pid)
        while not any(each.laddr.port == port for each in process.net_connections()):
            if child.poll() is not None:
                sys.exit(f"{command} did not start.")
            time.sleep(0.05)
        yield traffic.Server(process, port, registration_port)
    finally:
        child.kill()
        child.wait()


def baseline(path: Path):
    port = free_pair_of_ports()
    return started([path, port], port, port + 1)


@contextmanager
def claw_relay(rate_limit: int = 10**9, source: Path | None = None, under=()):
    """By default the rate limit is out of reach, not off, so that its cost is counted."""
    port = free_pair_of_ports()
    with tempfile.TemporaryDirectory() as folder:
        options = ["--port", port, "--store", Path(folder, "relay.db"), "--rate-limit", rate_limit]
        with started(["-m", "claw_relay", "serve", *options], port, port, source, under) as server:
            yield server


async def compare(path: Path, rounds: int, scale: float) -> None:
    loads = {
        "direct": lambda server: traffic.direct(server, int(6000 * scale)),
        "fan-out to 100": lambda server: traffic.fan_out(server, int(1500 * scale)),
    }
    rates: dict[str, list[tuple[float, float]]] = {}
    for _ in range(rounds):
        for name, load in loads.items():
            with baseline(path) as theirs, claw_relay() as ours:
                rates.setdefault(name, []).append((await load(ours), await load(theirs)))
        with claw_relay() as ours:  # The baseline stores nothing, so its direct rate is the yardstick.
            stored = await traffic.direct(ours, int(2000 * scale), stored=True)
        rates.setdefault("acknowledged and stored", []).append((stored, rates["direct"][-1][1]))

    print(f"{'':24}{'claw-relay':>12}{'baseline':>12}   ratio: median (least to most)")
    for name, pairs in rates.items():
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratios = sorted(mine / other for mine, other in pairs)
        spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{name:24}{ours:12,.0f}{theirs:12,.0f}   {spread}")


async def idle() -> None:
    allow_open_files(IDLE_CONNECTIONS + 1024)
    with claw_relay(rate_limit=0) as server:
        async with server.agents(IDLE_CONNECTIONS, extensions="ack,mailbox"):
            await asyncio.sleep(2)
            resident = server.process.memory_info().rss
    print(f"{IDLE_CONNECTIONS:,} idle connections with open mailboxes: {resident / 1e6:.0f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    default = Path(os.environ.get("CLAW_CORPUS", "."), "..", "tools", "baseline_relay.py")
    parser.add_argument("--baseline", type=Path, default=default)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    if not arguments.baseline.is_file():
        parser.error("name the baseline relay with --baseline")
    run(compare(arguments.baseline, arguments.rounds, arguments.scale))
    run(idle())


if __name__ == "__main__":
    main()
