"""One run of the soak: it starts the store and the lanes, deals out the jobs, and has the result judged."""

import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

from claw_core.testing import Sandbox

from .conversation import Conversation
from .judge import judge
from .lane import Lane
from .plan import Job, Options, jobs
from .script import KEY, label_of
from .stores import STORES, Store
from .stories import STORIES

#: On a busy machine a worker can keep a lock for longer than another waits. claw then refuses the call.
_LOCK_TIMEOUT = re.compile(rb"database is locked|lock timeout")
_PROGRESS_SECONDS = 30
_LAST_EVENTS_SECONDS = 30


def soak(options: Options) -> dict[str, object]:
    """Give the report. It is for the main thread, as it handles SIGINT and SIGTERM."""
    os.environ.update(
        LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1", PYDANTIC_AI_NO_VERSION_CHECK="1"
    )
    started, cpu_at_start = time.monotonic(), time.process_time()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="claw-soak-")))
        for name in ("store", "workers"):
            (folder / name).mkdir()
        if options.keep:
            stack.callback(shutil.copytree, folder / "workers", options.keep, dirs_exist_ok=True)
        store = STORES[options.store](folder / "store")
        stack.callback(store.stop)
        store.start()
        lanes = []
        for number in range(options.lanes):
            # A key of its own makes each sandbox another project, whose events only its own lane takes.
            sandbox = stack.enter_context(Sandbox(api_key=f"{KEY}{number}"))
            lanes.append(Lane(number, options, store, folder / "workers", sandbox))
        workers = [worker for lane in lanes for worker in lane.workers]
        for worker in workers:
            stack.callback(worker.kill)
        dealer = Dealer(options, lanes)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: dealer.stopping.set()))
        crashes = dealer.play()
        for worker in workers:
            worker.kill()
        report = judge([lane.ledger for lane in lanes], options.width, _written(store, folder / "workers"))
    report["violations"]["worker hung or crashed"] = crashes
    cpu = {
        "workers": round(sum(worker.cpu_seconds for worker in workers)),
        "store": round(store.cpu_seconds),
        "sandboxes and judge": round(time.process_time() - cpu_at_start),
    }
    return {
        "store": options.store,
        "seconds": round(time.monotonic() - started),
        "CPU seconds": cpu,
        **report,
    }


def _written(store: Store, folder: Path) -> Iterator[tuple[str, bytes]]:
    yield from (("the store", piece) for piece in store.contents())
    yield from ((path.name, path.read_bytes()) for path in folder.rglob("*") if path.is_file())


class Dealer:
    def __init__(self, options: Options, lanes: list[Lane]) -> None:
        self.stopping = threading.Event()
        self._options, self._lanes, self._lock = options, lanes, threading.Lock()
        self._jobs = jobs(options, options.stories or list(STORIES))

    @property
    def _calls(self) -> int:
        return sum(lane.ledger.calls for lane in self._lanes)

    def play(self) -> int:
        """Play to the end, and give the number of lanes that could not."""
        with ThreadPoolExecutor(len(self._lanes)) as pool:
            playing = [pool.submit(self._play_lane, lane) for lane in self._lanes]
            while wait(playing, _PROGRESS_SECONDS).not_done:
                print(f"{time.strftime('%X')} {self._calls} of {self._options.calls} calls", file=sys.stderr)
        return sum(not lane.result() for lane in playing)

    def _next_job(self) -> Job | None:
        with self._lock:
            job = next(self._jobs)
        is_wanted = job.is_required or self._calls < self._options.calls
        return job if is_wanted and not self.stopping.is_set() else None

    def _play_lane(self, lane: Lane) -> bool:
        try:
            while job := self._next_job():
                _play_job(lane, job)
                if self._calls >= self._options.calls_per_sample * (len(lane.ledger.memory) + 1):
                    lane.measure_memory()
            _finish_events(lane)
        except Exception:
            traceback.print_exc()
            self.stopping.set()
            return False
        finally:
            lane.collect()
        return True


def _play_job(lane: Lane, job: Job) -> None:
    chat = Conversation(
        lane, f"{job.name}-{job.framework}-{job.story}", job.framework, lane.chance.choice(lane.users)
    )
    lane.store.wait_until_up()
    changes, logged = lane.store.changes, [worker.log_size for worker in lane.workers]
    due = STORIES[job.story](chat)
    lane.collect()
    if lane.store.changes != changes or changes % 2:
        chat.note("story that an outage overlapped")
    elif any(
        _LOCK_TIMEOUT.search(w.logged_since(size)) for w, size in zip(lane.workers, logged, strict=True)
    ):
        chat.note("story in which a busy store's lock timed out")
    else:
        lane.ledger.due.update(label_of(call.arguments) for call in due)
    _handle_due_events(lane, job.framework)


def _handle_due_events(lane: Lane, framework: str) -> None:
    Conversation(lane, "timer", framework, lane.users[0]).request("handle_due_events", {})
    lane.collect()


def _finish_events(lane: Lane) -> None:
    """claw's own count says only how long to wait. Whether an event was handled is for the ledger to say."""
    deadline = time.monotonic() + _LAST_EVENTS_SECONDS
    while lane.count("count_unfinished_events") != 0 and time.monotonic() < deadline:
        time.sleep(0.2)
        _handle_due_events(lane, lane.options.frameworks[0])
