import sqlite3
from contextlib import closing

import pytest

from claw_core.store import open_store

MEGABYTE = "x" * 2**20


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?"


def test_the_log_stays_short_and_no_commit_can_meet_a_checkpoint(path, monkeypatch):
    connect, could_write = sqlite3.connect, []

    def try_writing(statement):
        if "wal_checkpoint(PASSIVE)" in statement:
            with closing(connect(path, timeout=0)) as other:
                try:
                    could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_writing)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    store = open_store(path)
    for number in range(20):
        store.put("a", str(number), MEGABYTE, 60)

    assert set(could_write) == {False}
    assert store._connection.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
    assert path.with_name(f"{path.name}-wal").stat().st_size < 6 * 2**20


def test_a_long_reader_stops_no_write_and_the_log_shrinks_after_it(path):
    store = open_store(path)
    store.put("a", "first", 1, 60)
    with closing(sqlite3.connect(path)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM entries").fetchall()
        assert all(store.add("a", str(number), MEGABYTE, 60) for number in range(10))
    for key in "xy":
        store.put("a", key, 1, 60)

    assert path.with_name(f"{path.name}-wal").stat().st_size <= 4 * 2**20
