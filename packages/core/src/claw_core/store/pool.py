"""A bounded pool of connections, for which threads queue in the order of their arrival."""

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar


class Pooled(Protocol):
    def is_usable(self) -> bool:
        """Whether it can take a request, as far as can be told with no round trip."""

    def close(self) -> None: ...


_C = TypeVar("_C", bound=Pooled)


class ConnectionPool(Generic[_C]):
    """Serves the process that made it. It has no threads of its own, and opens connections as they are needed."""

    def __init__(self, connect: Callable[[], _C], size: int, timeout: float) -> None:
        self._connect = connect
        self._timeout = timeout
        self._lock = threading.Lock()
        self._idle: list[_C] = []
        self._free_turns = size
        self._waiting: deque[threading.Event] = deque()
        self._last_success = time.monotonic()
        weakref.finalize(self, _close_in_process, self._idle, os.getpid())

    @contextmanager
    def connection(self) -> Iterator[_C]:
        self._wait_for_turn()
        try:
            connection = self._take_idle() or self._connect()
            try:
                yield connection
            except BaseException:
                if connection.is_usable():
                    self._put_back(connection)
                else:
                    connection.close()
                    self._close_idle()  # What broke this one may have broken them without a sign.
                raise
            self._put_back(connection)
            self._last_success = time.monotonic()
        finally:
            with self._lock:
                self._pass_turn()

    def _wait_for_turn(self) -> None:
        """A queue that moves is waited out, however long. One behind a server that has stalled is given up."""
        with self._lock:
            if self._free_turns:
                self._free_turns -= 1
                return
            turn = threading.Event()
            self._waiting.append(turn)
        try:
            while not turn.wait(self._timeout):
                if time.monotonic() - self._last_success >= self._timeout:
                    raise TimeoutError
        except BaseException:
            with self._lock:
                if turn.is_set():
                    self._pass_turn()
                else:
                    self._waiting.remove(turn)
            raise

    def _pass_turn(self) -> None:
        # Handed over directly, so that a thread that has just arrived cannot take it.
        if self._waiting:
            self._waiting.popleft().set()
        else:
            self._free_turns += 1

    def _put_back(self, connection: _C) -> None:
        with self._lock:
            self._idle.append(connection)

    def _take_idle(self) -> _C | None:
        while True:
            with self._lock:
                if not self._idle:
                    return None
                connection = self._idle.pop()
            if connection.is_usable():
                return connection
            connection.close()

    def _close_idle(self) -> None:
        with self._lock:
            idle = self._idle.copy()
            self._idle.clear()
        for connection in idle:
            connection.close()


def _close_in_process(connections: Iterable[Pooled], pid: int) -> None:
    if os.getpid() == pid:  # A forked child would hang up on its parent's sessions.
        for connection in connections:
            connection.close()
