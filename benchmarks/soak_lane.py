"""One worker of the soak and its successors, seen from outside: gives them jobs, faults and kills."""

import multiprocessing
import time
from collections import Counter
from pathlib import Path

import psutil
from soak_plan import FAULTS, PATIENCE, Job

from claw_core.testing import Fault, Sandbox


def _work(*arguments: object) -> None:
    import soak_worker  # Only the workers load the frameworks.

    soak_worker.work(*arguments)


class Lane:
    """It has a sandbox to itself, so that it knows which request met which fault."""

    def __init__(self, sandbox: Sandbox, folder: Path, log: Path, store: str, breaks: list[str]) -> None:
        self.sandbox = sandbox
        #: By what happened and in which framework.
        self.met: Counter[tuple[str, str]] = Counter()
        self.faults_on_writes = 0
        #: After each job, in Python's blocks and in resident bytes.
        self.memory: list[tuple[int, int]] = []
        self._folder, self._log = folder, log
        self._arguments = folder, log, sandbox.url, store, breaks

    def run(self, jobs: list[Job]) -> None:
        self._start()
        try:
            for job in jobs:
                (self._kill_and_resume if job.is_doomed else self._run_through_faults)(job)
                self.sandbox.clear_faults()
                self.sandbox.requests.clear()
        finally:
            self._kill()

    def _run_through_faults(self, job: Job) -> None:
        for name in job.faults:
            self.sandbox.inject(FAULTS[name])
        self._pipe.send(job)
        self._finish()
        calls = (request for request in self.sandbox.requests if "/execute" in request.path)
        for name, request in zip(job.faults, calls, strict=False):
            self.met[name, job.framework] += 1
            self.faults_on_writes += "recipient" in str(request.body)

    def _kill_and_resume(self, job: Job) -> None:
        """The first write is carried out and never answered. The others are wherever the kill finds them."""
        self.sandbox.inject(Fault.delay(PATIENCE, after_commit=True))
        seen, deadline = len(self.sandbox.executions), time.monotonic() + PATIENCE
        self._pipe.send(job)
        # A run that has no checkpoint yet would start anew, and its calls would be new calls.
        while not (self.sandbox.executions[seen:] and job.checkpoint(self._folder).exists()):
            if self._pipe.poll(0.002) or time.monotonic() > deadline:
                raise TimeoutError("A worker made no write that could be cut off.")
        self._kill()
        self.met["kill", job.framework] += 1

        loops = self._loops()
        self.sandbox.inject(Fault.looping_cursor(), times=None)
        self._start()
        self._pipe.send(job)
        results = self._finish()
        self.met["kill between claim and answer", job.framework] += any("cut off" in text for text in results)
        self.met["looping cursor", job.framework] += self._loops() > loops

    def _loops(self) -> int:
        return self._log.read_bytes().count(b"repeats or never ends")

    def _start(self) -> None:
        context = multiprocessing.get_context("forkserver")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, *self._arguments), daemon=True)
        self._process.start()
        theirs.close()

    def _kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _finish(self) -> list[str]:
        """Wait for the job's end, and give what its tools told the model."""
        if not self._pipe.poll(PATIENCE):
            raise TimeoutError("A worker hangs.")
        results, blocks = self._pipe.recv()
        self.memory.append((blocks, psutil.Process(self._process.pid).memory_info().rss))
        return results
