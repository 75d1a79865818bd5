"""A store of format 1 migrates by itself, whoever starts beside it and wherever it is cut short."""

import itertools
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import pytest
import redis

from claw_core import Supervisor
from claw_core.store import open_store
from claw_core.store.index import IndexQuery
from formats.test_formats import SAMPLES, read_json, restore_redis
from support.relay import redis_server
from support.workers import forks, race

pytestmark = [forks, pytest.mark.filterwarnings("ignore:This process")]


class OldSqlite:
    def __init__(self, path):
        self.location = path

    def restore(self):
        for path in self.location.parent.glob("store*"):
            path.unlink()
        shutil.copy(SAMPLES / "sqlite/store.sqlite3", self.location)

    def entries(self):
        with closing(sqlite3.connect(self.location)) as connection:
            return sorted(connection.execute('SELECT "group", key, value FROM entries'))

    def before_each_step(self, act):
        connect = sqlite3.connect

        def watched(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.execute("PRAGMA cache_size = 1")  # So that unfinished work reaches the files.
            connection.set_trace_callback(lambda _: act())
            return connection

        sqlite3.connect = watched


class OldRedis:
    def __init__(self, url, client, age):
        self.location, self.client, self._age = url, client, age

    def restore(self):
        self.client.flushall()
        restore_redis(self.location, SAMPLES / "redis/store.jsonl", self._age)

    def entries(self):
        return {key: self.client.hgetall(key) for key in self.client.keys("claw:store:values:*")}

    def before_each_step(self, act):
        execute = redis.Redis.execute_command
        redis.Redis.execute_command = lambda *arguments, **options: act() or execute(*arguments, **options)


@pytest.fixture(params=["sqlite", "redis"])
def old(request, tmp_path, monkeypatch):
    """A copy of the released store, at the moment when it was written."""
    real_time = time.time
    written = read_json(SAMPLES / request.param / "manifest.json")["time"]
    age = real_time() - written
    monkeypatch.setattr(time, "time", lambda: written)
    if request.param == "sqlite":
        store = OldSqlite(tmp_path / "store")
        store.restore()
        yield store
    else:
        with redis_server(tmp_path / "redis") as url, redis.Redis.from_url(url) as client:
            store = OldRedis(url, client, age)
            store.restore()
            yield store


def is_all_listed(location):
    store = open_store(location)
    approvals, traces = store.items("approvals"), store.items("traces")
    pending = {key: value for key, value in approvals.items() if value["state"] == "pending"}
    return (
        len(approvals) > len(pending) > 1
        and store.page("approvals", IndexQuery(state="pending")) == pending
        and store.page("approvals", IndexQuery()) == approvals
        and store.page("traces", IndexQuery()) == traces != {}
    )


def in_a_child(job):
    """The child's exit code, or minus the signal that ended it."""
    if (child := os.fork()) == 0:
        try:
            os._exit(not job())
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_workers_that_start_together_each_see_all_of_it(old):
    assert race(lambda _: is_all_listed(old.location)) == [True] * 8


def test_a_worker_killed_at_any_step_leaves_it_for_the_next(old):
    def migrate_until(last_step):
        steps = itertools.count()
        old.before_each_step(
            lambda: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == last_step else None
        )
        return open_store(old.location).get("a", "1") is None

    assert in_a_child(lambda: is_all_listed(old.location)) == 0
    undisturbed = old.entries()
    for step in itertools.count():
        old.restore()
        ended = in_a_child(lambda: migrate_until(step))  # noqa: B023

        assert in_a_child(lambda: is_all_listed(old.location)) == 0, step
        assert old.entries() == undisturbed
        if ended != -signal.SIGKILL:
            break
    assert (ended, step > 10) == (0, True)


@pytest.mark.parametrize("old", ["redis"], indirect=True)
def test_a_slow_worker_does_not_put_back_what_has_been_answered_since(old, monkeypatch):
    scan, answered = redis.Redis.hscan, []

    def scan_and_fall_behind(*arguments, **options):
        monkeypatch.setattr(redis.Redis, "hscan", scan)
        found, quick = scan(*arguments, **options), Supervisor(store=old.location)
        answered.append(quick.pending()[0].id)
        quick.reject(*answered)
        return found

    monkeypatch.setattr(redis.Redis, "hscan", scan_and_fall_behind)

    rejected = open_store(old.location).page("approvals", IndexQuery(state="rejected"))

    assert answered[0] in rejected


@pytest.mark.parametrize("old", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "statement",
    [
        "SELECT value FROM entries WHERE expires > 0",
        "INSERT INTO entries VALUES ('approvals', 'ap_1', '{}', 1e12)",
        "UPDATE entries SET value = value, expires = 1e12",
    ],
)
def test_an_old_worker_can_no_longer_read_or_write_the_file(old, statement):
    with closing(sqlite3.connect(old.location)) as running:
        running.execute(statement)
        running.rollback()
        assert is_all_listed(old.location)

        with pytest.raises(sqlite3.OperationalError, match="column"):
            running.execute(statement)


@pytest.mark.parametrize("old", ["redis"], indirect=True)
def test_an_old_worker_is_shut_out_of_redis_before_the_index_is_built(old, monkeypatch):
    """Each of its operations first compares the mark with the one that it knows."""
    scan, marks = redis.Redis.hscan, [old.client.get("claw:store:format")]

    def note_mark(*arguments, **options):
        marks.append(old.client.get("claw:store:format"))
        return scan(*arguments, **options)

    monkeypatch.setattr(redis.Redis, "hscan", note_mark)

    assert is_all_listed(old.location)
    assert [mark.partition(b":")[0] for mark in marks[:2]] == [b"1", b"1to2"]


@pytest.mark.parametrize("old", ["sqlite"], indirect=True)
def test_a_damaged_entry_does_not_stop_it(old):
    with closing(sqlite3.connect(old.location)) as connection, connection:
        connection.execute("INSERT INTO entries VALUES ('approvals', 'ap_1', '{\"sta', 1e12)")

    assert Supervisor(store=old.location).pending()
