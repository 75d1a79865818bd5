import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from claw_core.store.pool import ConnectionPool
from support.clocks import without_stalls


class Connection:
    is_open = True

    def is_usable(self):
        return self.is_open

    def close(self):
        self.is_open = False


def test_threads_are_served_in_the_order_of_their_arrival():
    pool, served = ConnectionPool(Connection, 1, timeout=60), []

    def use(number):
        with pool.connection():
            served.append(number)

    with ThreadPoolExecutor(20) as threads:
        with pool.connection():
            for number in range(20):
                threads.submit(use, number)
                while len(pool._waiting) <= number:
                    time.sleep(0.001)
        use("the one that has just left")

    assert served == [*range(20), "the one that has just left"]


def test_a_queue_that_moves_is_waited_out_beyond_the_timeout(monkeypatch):
    monkeypatch.setattr(
        "claw_core.store.pool.time", SimpleNamespace(monotonic=without_stalls(time.monotonic, 0.1))
    )
    pool = ConnectionPool(Connection, 1, timeout=1)

    def use(_):
        with pool.connection() as connection:
            time.sleep(0.02)
            return connection

    with ThreadPoolExecutor(64) as threads:
        assert len(set(threads.map(use, range(64)))) == 1


def test_a_queue_that_stands_still_is_given_up_and_loses_no_turn():
    pool = ConnectionPool(Connection, 1, timeout=0.01)

    with pool.connection() as first, pytest.raises(TimeoutError), pool.connection():
        pass

    with pool.connection() as again:
        assert again is first


def test_a_broken_connection_takes_the_idle_ones_with_it():
    pool = ConnectionPool(Connection, 2, timeout=60)

    with pytest.raises(OSError, match="reset"), pool.connection() as broken:
        with pool.connection() as idle:
            broken.close()
        raise OSError("reset")

    with pool.connection() as new:
        assert (new.is_open, idle.is_open) == (True, False)
