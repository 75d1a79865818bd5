"""A store that fails lets no write out, and says what to do."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import redis

from claw_core import Denied, Done, Supervisor, Toolbox
from claw_core.store import sqlite
from support.catalogs import MAIL, USER
from support.postgres import sql
from support.relay import redis_server

SENDER = f"""
import contextlib, os, sys
from claw_core import Arcade, Toolbox
toolbox = Toolbox(Arcade(), allow=["Gmail.*"], user_id={USER!r})
if sys.argv[1] == "fill":
    toolbox.call("Gmail.SendEmail", {MAIL!r})
    with contextlib.suppress(OSError), open(os.environ["CLAW_HOME"] + "/filler", "wb", 0) as filler:
        for _ in range(1024):
            filler.write(bytes(4096))
print(repr(toolbox.call("Gmail.SendEmail", {MAIL!r})))
"""


def send(sandbox, supervisor):
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=supervisor)
    return toolbox.call("Gmail.SendEmail", MAIL)


def assert_refused(sandbox, supervisor, *words):
    before = len(sandbox.executions)
    outcome = send(sandbox, supervisor)

    assert isinstance(outcome, Denied)
    assert [word for word in (*words, "CLAW_STORE") if word not in outcome.reason] == []
    assert len(sandbox.executions) == before


@pytest.mark.parametrize(
    ("mount", "action", "cause", "sent"),
    [("size=2m", "fill", "disk is full", 1), ("ro", "send", "Read-only file system", 0)],
)
def test_a_full_disk_or_a_read_only_home(configured, granted, home, mount, action, cause, sent):
    # File modes do not bind root, so the home is a small file system that only the child sees.
    home.mkdir(exist_ok=True)
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o {mount} tmpfs "$CLAW_HOME" && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux user namespaces")

    child = subprocess.run([*mounted, sys.executable, "-c", SENDER, action], capture_output=True, text=True)

    assert child.stdout.startswith("Denied"), child.stderr
    assert cause in child.stdout
    assert "CLAW_STORE" in child.stdout
    assert len(granted.executions) == sent


def test_a_locked_store_refuses_until_it_is_free(granted, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_WAIT", 0.02)
    supervisor = Supervisor(store=tmp_path / "store")
    supervisor.pending()

    with closing(sqlite3.connect(tmp_path / "store")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert_refused(granted, supervisor, "locked")

    assert isinstance(send(granted, Supervisor(store=tmp_path / "store")), Done)


@pytest.mark.parametrize(("kept", "cause"), [(0, "not a database"), (4096, "malformed")])
def test_a_damaged_store(granted, tmp_path, kept, cause):
    store = sqlite.SqliteStore(path := tmp_path / "store")
    store.put("a", "1", 1, 60)
    del store
    path.write_bytes(path.read_bytes()[:kept].ljust(path.stat().st_size, b"\xff"))

    assert_refused(granted, Supervisor(store=path), cause)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("CONFIG SET maxmemory 1", "maxmemory"),
        ("FLUSHALL", "restore the data"),
        ("CONFIG SET min-replicas-to-write 1", "replicas"),
    ],
)
def test_a_redis_that_is_full_emptied_or_takes_no_writes(granted, tmp_path, command, fix):
    with redis_server(tmp_path / "redis") as url, redis.Redis.from_url(url) as client:
        supervisor = Supervisor(store=url)
        assert isinstance(send(granted, supervisor), Done)
        client.execute_command(*command.split())

        assert_refused(granted, supervisor, fix)


def test_a_postgres_that_is_emptied(granted, postgres_url):
    supervisor = Supervisor(store=postgres_url)
    assert isinstance(send(granted, supervisor), Done)
    sql(postgres_url, "TRUNCATE claw_entries")

    assert_refused(granted, supervisor, "restore the data")


def test_a_lost_redis(granted, tmp_path):
    with redis_server(tmp_path / "redis") as url:
        supervisor = Supervisor(store=url)
        assert isinstance(send(granted, supervisor), Done)

    assert_refused(granted, supervisor, url)
