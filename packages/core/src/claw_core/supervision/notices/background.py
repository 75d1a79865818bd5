"""The threads that deliver notices, and the wait for them when the process ends."""

import atexit
import logging
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import thread as _imported_first  # noqa: F401 (see the end of this file)
from contextvars import Context

from claw_core.redaction import redacted_traceback

logger = logging.getLogger("claw")

#: How long a process that is ending waits for its notices.
EXIT_SECONDS = 10.0
#: The most jobs that wait in one lane. A receiver that is down must not fill the memory.
MOST_WAITING = 10_000

Job = Callable[[], None]


class Background:
    """Runs jobs on daemon threads. Each lane has its own, so that a slow target delays no other."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start with no jobs. A forked child leaves its parent's to the parent."""
        #: Also guards what jobs share with those who submit them.
        self.lock = threading.RLock()
        self._changed = threading.Condition(self.lock)
        self._waiting: dict[object, deque[Job]] = {}
        self._threads: Counter[object] = Counter()
        self._flushes = 0
        self._has_given_up = False

    def submit(self, lane: object, job: Job, *, most_threads: int) -> None:
        """Run the job soon. Raises `RuntimeError` if the lane is full, or no thread can be started."""
        with self._changed:
            if len(self._waiting.get(lane, ())) >= MOST_WAITING:
                raise RuntimeError(f"{MOST_WAITING} notices are waiting to be sent already")
            if self._threads[lane] < most_threads:
                threading.Thread(target=self._work, args=(lane,), name="claw-notices", daemon=True).start()
                self._threads[lane] += 1
            self._waiting.setdefault(lane, deque()).append(job)

    def _work(self, lane: object) -> None:
        while job := self._next_job(lane):
            try:
                Context().run(job)  # No job inherits a user or a run from another.
            except BaseException:
                logger.error("A notice was not delivered.\n%s", redacted_traceback())

    def _next_job(self, lane: object) -> Job | None:
        with self._changed:
            if self._waiting.get(lane):
                return self._waiting[lane].popleft()
            self._waiting.pop(lane, None)
            self._threads[lane] -= 1
            if not self._threads[lane]:
                del self._threads[lane]
                self._changed.notify_all()
            return None

    def sleep(self, seconds: float, *, if_flushed: float = 0.0) -> bool:
        """Wait in a job, but only `if_flushed` seconds once somebody waits for it. Say whether somebody does."""
        start = time.monotonic()
        with self._changed:
            is_flushed = self._changed.wait_for(lambda: self._flushes > 0, seconds)
        time.sleep(max(0.0, start + min(seconds, if_flushed) - time.monotonic()))
        return is_flushed

    def flush(self, timeout: float) -> bool:
        with self._changed:
            self._flushes += 1
            self._changed.notify_all()
            try:
                return self._changed.wait_for(lambda: not self._threads, timeout)
            finally:
                self._flushes -= 1

    def flush_at_exit(self) -> None:
        if not (self._has_given_up or self.flush(EXIT_SECONDS)):
            self._has_given_up = True
            logger.error("The process ends with notices undelivered, after waiting %g s.", EXIT_SECONDS)


background = Background()


def flush_notices(timeout: float = EXIT_SECONDS) -> bool:
    """Send this process's notices now, and wait for them. Give False if the time ran out first.

    A process does this by itself as it ends. Call it in a test, or where a process is frozen between requests.

    Args:
        timeout: The most seconds to wait.
    """
    return background.flush(timeout)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=background.reset)
# Thread pools refuse work before `atexit` runs, and a callback may need one. They stop through this same private
# hook, which runs the last to register first. A test fails if that changes.
threading._register_atexit(background.flush_at_exit)  # type: ignore[attr-defined]
# For what other threads announce after the main one has ended.
atexit.register(background.flush_at_exit)
