"""A worker process, seen from outside. It is forked from a server that has the frameworks loaded."""

import multiprocessing
import signal
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from .plan import Options

#: Longer than any request takes.
PATIENCE = 400.0
HASTY_SECONDS = 0.8
LEASE_SECONDS = 5.0
#: How long a worker waits for a SQLite file that is locked.
LOCK_SECONDS = 1.0

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([f"{__package__}.warm_up"])
_forking = threading.Lock()


@dataclass(frozen=True)
class Vendor:
    url: str
    key: str
    webhook_secret: str


@dataclass(frozen=True)
class Deployment:
    options: Options
    vendor: Vendor
    store: str
    home: Path
    log: Path


def _serve(pipe: Connection, deployment: Deployment) -> None:
    from .application import serve  # Only the workers load the frameworks.

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After Ctrl-C, the jobs that have begun are finished.
    serve(pipe, deployment)


class Worker:
    """It starts when it is first used, and again after each kill."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        deployment.log.touch()
        self._process = None
        #: The seconds of CPU that its dead processes have used.
        self.cpu_seconds = 0.0

    @property
    def is_running(self) -> bool:
        return self._process is not None

    @property
    def pipe(self) -> Connection:
        if not self.is_running:
            self._pipe, theirs = _context.Pipe()
            self._process = _context.Process(target=_serve, args=(theirs, self._deployment), daemon=True)
            with _forking:
                self._process.start()
            theirs.close()
        return self._pipe

    @property
    def resident_bytes(self) -> int:
        return psutil.Process(self._process.pid).memory_info().rss

    @property
    def log_size(self) -> int:
        return self._deployment.log.stat().st_size

    def logged_since(self, size: int) -> bytes:
        with self._deployment.log.open("rb") as log:
            log.seek(size)
            return log.read()

    def kill(self) -> None:
        if self.is_running:
            if self._process.is_alive():
                self.cpu_seconds += sum(psutil.Process(self._process.pid).cpu_times()[:2])
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None
