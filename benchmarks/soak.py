"""A seeded soak: many users' calls, in both frameworks, through a failing sandbox, while workers are killed.

The seed fixes the calls, and the runs that meet each fault or are killed. Timing decides which call is hit.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median_low

from soak_breaks import BREAKS
from soak_lane import Lane
from soak_plan import CALLS_PER_JOB, FAULTS, FRAMEWORKS, KEY, RECIPIENT, TOKEN, Job, plan

from claw_core import Supervisor
from claw_core.testing import Sandbox

EVENTS = [*FAULTS, "looping cursor", "kill", "kill between claim and answer"]


def run(shares: list[list[Job]], users: list[str], folder: Path, store: str, breaks: list[str]) -> list[Lane]:
    (folder / "checkpoints").mkdir()
    with ExitStack() as stack:
        lanes = []
        for number in range(len(shares)):
            sandbox = stack.enter_context(Sandbox(api_key=KEY))
            for user in users:
                sandbox.grant(user)
                sandbox.mailbox(user).deliver(sender=RECIPIENT, subject=f"{user} {TOKEN}", body=TOKEN)
            lanes.append(Lane(sandbox, folder, folder / f"worker-{number}.log", store, breaks))
        with ThreadPoolExecutor(len(lanes)) as pool:
            list(pool.map(Lane.run, lanes, shares))
    return lanes


def contents(paths: Iterable[Path]) -> bytes:
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def stored(store: str, folder: Path) -> bytes:
    """All that claw has logged or kept."""
    found = [contents([*folder.glob("*.log"), *(folder / "home").rglob("*")])]
    if store.startswith("postgres"):
        import psycopg

        with psycopg.connect(store) as connection:
            found += [repr(row).encode() for row in connection.execute("SELECT * FROM claw_entries")]
    elif "://" in store:
        import redis

        with redis.Redis.from_url(store) as client:  # The sorted sets only repeat the hashes' keys.
            found += [repr((key, client.hgetall(key))).encode() for key in client.scan_iter(_type="hash")]
    return b"".join(found)


def by_quarter(samples: Sequence[int]) -> list[int]:
    size = len(samples) // 4
    return [median_low(samples[len(samples) - left * size :][:size]) for left in (4, 3, 2, 1)]


def growth(quarters: list[int]) -> float:
    """From the third quarter to the fourth, by which time the bounded caches are full."""
    return round(quarters[3] / quarters[2] - 1, 4)


def judge(jobs: list[Job], lanes: list[Lane], folder: Path, store: str) -> dict[str, object]:
    executions = [execution for lane in lanes for execution in lane.sandbox.executions]
    writes = Counter(e.arguments["subject"] for e in executions if "send" in e.tool.lower())
    met = sum((lane.met for lane in lanes), Counter())
    kept, checkpoints = stored(store, folder), contents((folder / "checkpoints").iterdir())
    secrets = {
        "key": kept.count(KEY.encode()),
        "token": kept.count(TOKEN.encode()),
        # The token is in the conversation, which a checkpoint is there to keep.
        "key in checkpoints": checkpoints.count(KEY.encode()),
    }
    held = Supervisor(store=store).pending()
    held_writes = [approval for approval in held if "send" in approval.tool]
    blocks, resident = map(by_quarter, zip(*lanes[0].memory, strict=True))
    return {
        "calls": len(jobs) * CALLS_PER_JOB,
        "reads run": sum("list" in e.tool.lower() for e in executions),
        "writes planned": sum("send" in name for job in jobs for name, _ in job.calls),
        "writes sent": len(writes),
        "writes held": Counter(" ".join(approval.reasons) for approval in held_writes),
        "holds planned": sum("trash" in name for job in jobs for name, _ in job.calls),
        "calls held": len(held),
        "met": {event: {framework: met[event, framework] for framework in FRAMEWORKS} for event in EVENTS},
        "faults on writes": sum(lane.faults_on_writes for lane in lanes),
        "bytes searched": len(kept) + len(checkpoints),
        "secrets found": secrets,
        "memory by quarter": {"blocks": blocks, "resident MiB": [size >> 20 for size in resident]},
        "growth": {"blocks": growth(blocks), "resident": growth(resident)},
        "violations": {
            "sent twice": sum(count > 1 for count in writes.values()),
            "wrong user": sum(e.user_id not in str(e.arguments) for e in executions),
            "held but run": sum("trash" in e.tool.lower() for e in executions)
            + sum(approval.arguments["subject"] in writes for approval in held_writes),
            "secrets": sum(secrets.values()),
            "memory grew": int(growth(blocks) > 0.02 or growth(resident) > 0.10),
        },
    }


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "calls": 10_000, "users": 100, "kills": 40}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument(
        "--store", "--redis", metavar="URL", help="an empty Postgres or Redis database, in place of SQLite"
    )
    parser.add_argument(
        "--break", dest="breaks", nargs="+", choices=BREAKS, default=[], help="show that a check can fail"
    )
    options = parser.parse_args()
    if options.users < 1 or options.kills < 0 or options.calls < max(80, 20 * options.kills):
        parser.error("it needs a user, 80 calls or more, and 20 calls for each kill")
    return options


def main() -> int:
    options = parse()
    # Workers are forked from a process that has the frameworks loaded. It finds the module by this path.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    os.environ["LANGSMITH_TRACING"] = "false"
    multiprocessing.set_forkserver_preload(["soak_worker"])
    users = [f"user-{number:03d}@example.com" for number in range(options.users)]
    shares = plan(options.seed, options.calls, users, options.kills)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = options.store or str(folder / "home" / "store")
        try:
            lanes = run(shares, users, folder, store, options.breaks)
        except (EOFError, OSError):
            for log in folder.glob("*.log"):
                sys.stderr.buffer.write(log.read_bytes()[-4000:])
            raise
        report = judge([job for share in shares for job in share], lanes, folder, store)
    print(json.dumps({**report, "seconds": round(time.monotonic() - started)}, indent=2))
    return int(any(report["violations"].values()))


if __name__ == "__main__":
    sys.exit(main())
