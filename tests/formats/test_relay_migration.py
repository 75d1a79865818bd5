"""Relay data of format 1 migrates by itself, whoever starts beside it and wherever it is cut short."""

import asyncio
import itertools
import os
import shutil
import signal
import sqlite3
from contextlib import aclosing, closing

import pytest
import redis

from claw_relay.settings import Settings
from claw_relay.store import open_store
from formats.test_formats import SAMPLES, read_json, restore_redis
from formats.test_migration import OldSqlite, in_a_child
from support.relay import redis_server
from support.workers import forks, race

pytestmark = [forks, pytest.mark.filterwarnings("ignore:This process")]


def waiting_for_bob(location):
    async def read():
        async with aclosing(await open_store(str(location), Settings())) as store:
            return [message_id for _, message_id, _ in await store.waiting("bob", 0, 10, 10_000)]

    return asyncio.run(read())


def sent(kind):
    return read_json(SAMPLES / kind / "relay.json")["sent"]


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return database.execute("PRAGMA user_version").fetchone()[0], names


def test_processes_that_start_together_on_sqlite_get_the_tables_of_a_new_file(tmp_path):
    old, new = shutil.copy(SAMPLES / "sqlite/relay.sqlite3", tmp_path), tmp_path / "new.sqlite3"
    assert layout(old)[0] == 1

    assert race(lambda _: waiting_for_bob(old)) == [sent("sqlite")] * 8
    assert race(lambda _: waiting_for_bob(new)) == [[]] * 8

    assert layout(old) == layout(new)
    assert layout(old)[0] == 2


def test_processes_that_start_together_on_redis_each_see_all_of_it(tmp_path):
    with redis_server(tmp_path / "redis") as url, redis.Redis.from_url(url) as client:
        restore_redis(url, SAMPLES / "redis/relay.jsonl", age=0)

        assert race(lambda _: waiting_for_bob(url)) == [sent("redis")] * 8
        assert client.get("claw-relay:version") == b"2"


def test_a_kill_at_any_step_leaves_one_format_or_the_other(tmp_path):
    def migrate_until(last_step, path):
        steps = itertools.count()
        OldSqlite(path).before_each_step(
            lambda: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == last_step else None
        )
        return waiting_for_bob(path)

    waiting_for_bob(tmp_path / "new")
    before = layout(shutil.copy(SAMPLES / "sqlite/relay.sqlite3", tmp_path / "old"))
    for step in itertools.count():
        path = shutil.copy(SAMPLES / "sqlite/relay.sqlite3", tmp_path / f"relay-{step}")
        ended = in_a_child(lambda: migrate_until(step, path))  # noqa: B023

        assert layout(path) in (before, layout(tmp_path / "new"))
        assert waiting_for_bob(path) == sent("sqlite")
        if ended != -signal.SIGKILL:
            break
    assert (ended, step > 10) == (0, True)
