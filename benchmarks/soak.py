"""A seeded soak: many users' calls, in both frameworks, through a failing sandbox, while workers are killed.

The seed fixes the calls, the faults and the runs that are killed. Which request meets a fault is up to timing.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil
from soak_plan import CALLS_PER_JOB, RECIPIENT, TIMEOUT, Job, plan

from claw_core import Supervisor
from claw_core.testing import Fault, Sandbox

KEY = "arc_soak_9fK2mQ7xLp4Zr8Tw1Vb6"
TOKEN = "ghp_" + "s0akT3st" * 4 + "Ab12"
FAULTS = [
    Fault.reset(after_commit=True),
    Fault.reply(429, {"message": "Slow down."}, {"Retry-After": "0"}),
    Fault.reply(500, {"message": f"The key {KEY} broke us."}, after_commit=True),
    Fault.reply(502, "<html>Bad gateway</html>", after_commit=True),
    Fault.reply(200, '{"output": {"val', after_commit=True),
    Fault.reply(200, "<html>Maintenance</html>"),
    Fault.reply(503),
    Fault.reset(),
    Fault.endless(after_commit=True),
    Fault.delay(TIMEOUT + 0.5, after_commit=True),
]


def work(*arguments: object) -> None:
    import soak_worker  # Only the workers load the frameworks.

    soak_worker.work(*arguments)


class Worker:
    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("forkserver")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(theirs, *self._arguments), daemon=True)
        self.process.start()
        theirs.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def finish(self) -> tuple[int, int]:
        """Wait for the job's end, and give the worker's memory in Python's blocks and in bytes."""
        if not self.pipe.poll(120):
            raise TimeoutError("A worker hangs.")
        return self.pipe.recv(), psutil.Process(self.process.pid).memory_info().rss


class Soak:
    def __init__(self, sandbox: Sandbox, folder: Path, store: str, break_claims: bool) -> None:
        self.sandbox, self.folder = sandbox, folder
        self.arguments = folder, sandbox.url, KEY, store, break_claims
        self.memory: list[tuple[int, int]] = []
        self.kills: Counter[str] = Counter()
        self.faults = 0

    def steady(self, jobs: list[Job], faults: list[Fault]) -> None:
        """One worker lives throughout, so that a leak would show."""
        worker = Worker(*self.arguments)
        for number, job in enumerate(jobs):
            for fault in faults[number :: len(jobs)]:
                self.sandbox.inject(fault)
                self.faults += 1
            worker.pipe.send(job)
            self.memory.append(worker.finish())
            self.sandbox.requests.clear()
        worker.kill()

    def doomed(self, jobs: list[Job], to_kill: set[str]) -> None:
        worker = Worker(*self.arguments)
        for job in jobs:
            seen = len(self.sandbox.executions)
            worker.pipe.send(job)
            if job.name in to_kill:
                while not (worker.pipe.poll(0.001) or self._can_be_cut_off(job, seen)):
                    pass
                worker.kill()
                self.kills[job.framework] += 1
                self.sandbox.inject(Fault.looping_cursor())
                worker.start()
                worker.pipe.send(job)
            worker.finish()
        worker.kill()

    def _can_be_cut_off(self, job: Job, seen: int) -> bool:
        """A run that has no checkpoint yet would start anew, and its calls would be new calls."""
        written = (str(run.arguments) for run in self.sandbox.executions[seen:])
        return any(f" {job.name} " in label for label in written) and job.checkpoint(self.folder).exists()


def stored(store: str, folder: Path) -> bytes:
    """All that claw has logged or kept. The frameworks' checkpoints are not claw's."""
    files = [folder / "workers.log", *(folder / "home").rglob("*")]
    found = [path.read_bytes() for path in files if path.is_file()]
    if "://" in store:
        import redis

        with redis.Redis.from_url(store) as client:
            found += [repr((key, client.hgetall(key))).encode() for key in client.scan_iter(_type="hash")]
    return b"".join(found)


def growth(samples: list[int]) -> float:
    """From the third quarter of the samples to the fourth, by which time the bounded caches are full."""
    quarter = max(len(samples) // 4, 1)
    return round(median(samples[-quarter:]) / median(samples[-2 * quarter : -quarter]) - 1, 4)


def soak(options: argparse.Namespace, folder: Path) -> dict[str, object]:
    users = [f"user-{number:03d}@example.com" for number in range(options.users)]
    jobs, chance = plan(options.seed, options.calls, users), random.Random(options.seed)
    faults = FAULTS * max(options.calls // 1000, 1)
    chance.shuffle(faults)
    to_kill = {
        job.name for half in (jobs[1::4], jobs[3::4]) for job in chance.sample(half, options.kills // 2)
    }
    store = options.redis or str(folder / "home" / "store")
    (folder / "checkpoints").mkdir()
    with Sandbox(api_key=KEY) as sandbox, ThreadPoolExecutor(2) as pool:
        for user in users:
            sandbox.grant(user)
            sandbox.mailbox(user).deliver(sender=RECIPIENT, subject=f"{user} {TOKEN}", body=TOKEN)
        run = Soak(sandbox, folder, store, options.break_claims)
        for lane in [
            pool.submit(run.steady, jobs[::2], faults),
            pool.submit(run.doomed, jobs[1::2], to_kill),
        ]:
            lane.result()
    executions = sandbox.executions
    writes = Counter(e.arguments["subject"] for e in executions if "send" in e.tool.lower())
    kept = stored(store, folder)
    blocks, resident = (growth(list(samples)) for samples in zip(*run.memory, strict=True))
    return {
        "calls": len(jobs) * CALLS_PER_JOB,
        "reads run": sum("list" in e.tool.lower() for e in executions),
        "writes planned": sum("send" in name for job in jobs for name, _ in job.calls),
        "writes sent": len(writes),
        "calls held": len(Supervisor(store=store).pending()),
        "faults": run.faults,
        "kills": run.kills,
        "bytes searched": len(kept),
        "growth": {"blocks": blocks, "resident": resident},
        "violations": {
            "sent twice": sum(count > 1 for count in writes.values()),
            "wrong user": sum(e.user_id not in str(e.arguments) for e in executions),
            "held but run": sum("trash" in e.tool.lower() for e in executions),
            "secrets": sum(kept.count(secret.encode()) for secret in (KEY, TOKEN)),
            "memory grew": int(blocks > 0.02 or resident > 0.10),
        },
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "calls": 10_000, "users": 100, "kills": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--redis", metavar="URL", help="an empty Redis database, in place of SQLite")
    parser.add_argument("--break-claims", action="store_true", help="show that the soak can fail")
    options = parser.parse_args()
    # Workers are forked from a process that has the frameworks loaded. It finds the module by this path.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    multiprocessing.set_forkserver_preload(["soak_worker"])
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            report = soak(options, Path(folder))
        except (EOFError, OSError):
            sys.stderr.buffer.write((Path(folder) / "workers.log").read_bytes()[-4000:])
            raise
    print(json.dumps({**report, "seconds": round(time.monotonic() - started)}, indent=2))
    return int(any(report["violations"].values()))


if __name__ == "__main__":
    sys.exit(main())
