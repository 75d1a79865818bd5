import os
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from claw_core.errors import ClawError, StoreError
from claw_core.store import Predecessor, StoreRequest, open_store, sqlite
from claw_core.store.index import IndexQuery, position
from support.stores import store_location


@pytest.fixture(params=["memory", "sqlite", "redis", "postgres", "pgbouncer"])
def store(request):
    with store_location(request.param, request) as location:
        yield open_store(location)


def approval(user_id, state, created):
    return {"user_id": user_id, "state": state, "created": created}


def listed(store, *filters, **options):
    return "".join(store.page("approvals", IndexQuery(*filters, **options)))


def test_values_come_back_by_group_and_key(store):
    store.put("a", "1", {"text": "é\ud83d", "big": 2**70}, 60)
    store.put("a", "2", [None], 60)
    store.put("b", "1", 0, 60)
    store.delete("a", "2")

    assert store.items("a") == {"1": {"text": "é\ud83d", "big": 2**70}}
    assert (store.get("b", "1"), store.get("b", "2")) == (0, None)


def test_what_has_expired_is_gone(store):
    store.put("a", "1", "old", -1)

    assert (store.get("a", "1"), store.items("a"), store.swap("a", "1", "old", "new", 60)) == (
        None,
        {},
        False,
    )
    assert store.add("a", "1", "new", 60)


def test_keys_are_read_in_order_without_the_expired(store):
    for key, ttl in [("2", 60), ("10", 60), ("é", -1), ("3", 60), ("1", 60)]:
        store.put("a", key, key, ttl)

    assert (store.since("a", "10"), store.last("a"), store.last("b")) == (["10", "2", "3"], "3", None)


def test_a_limit_gives_the_first_values_that_have_not_expired(store):
    store.put_all("a", {f"{number:03d}": number for number in range(400)}, 60)
    store.put_all("a", {f"{number:03d}": number for number in range(20, 150)}, -1)
    live = [*range(10, 20), *range(150, 400)]

    for limit in (0, 1, 11, 100, 260, 1000, None):
        assert store.since("a", "010", limit) == live[:limit]
    assert store.batch([StoreRequest("since", ("a", "398"), {"limit": 1})]) == [[398]]


def test_a_group_is_prolonged_or_cleared_as_one(store):
    for group in "abc":
        store.put(group, "live", 1, 60)
        store.put(group, "dead", 2, -1)
    store.prolong("a", 600)
    store.prolong("b", -1)
    store.clear("c")

    assert [store.items(group) for group in "abc"] == [{"live": 1}, {}, {}]


def test_of_racing_writers_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(lambda n: store.add("a", "1", "first", 60, synced=n % 2), range(16)))
        swapped = list(pool.map(lambda n: store.swap("a", "1", "first", n, 60), range(16)))

    assert (sum(added), sum(swapped)) == (1, 1)
    assert store.get("a", "1") == swapped.index(True)


def test_several_values_are_added_together_or_not_at_all(store):
    store.put("a", "dead", 0, -1)

    assert store.add_all("a", {"1": 1, "dead": 2}, 60)
    assert not store.add_all("a", {"0": 3, "1": 3, "2": 3}, 60)
    assert store.add_all("a", {}, 60)
    assert store.items("a") == {"1": 1, "dead": 2}


def test_values_are_added_only_after_their_own_predecessor(store):
    store.put("a", "1", {"stamp": "a.b%"}, 60)
    store.put("a", "dead", {"stamp": "a.b%"}, -1)
    store.put("b", "elsewhere", {"stamp": "a.b%"}, 60)

    for key, stamp in [("1", "other"), ("1", "a.b"), ("1", "a..%"), ("dead", "a.b%"), ("elsewhere", "a.b%")]:
        assert not store.add_all("a", {"2": "refused"}, 60, Predecessor(key, stamp))
    assert store.add_all("a", {"2": "added"}, 60, Predecessor("1", "a.b%"))
    assert not store.add_all("a", {"2": "again"}, 60, Predecessor("1", "a.b%"))
    assert store.since("a", "2") == ["added"]


def test_several_values_are_put_in_place_of_others(store):
    store.put("a", "1", "old", 60)

    store.put_all("a", {"1": 1, "2": 2}, 60)
    store.put_all("a", {}, 60)

    assert store.items("a") == {"1": 1, "2": 2}


def test_of_256_threads_that_add_overlapping_values_one_wins_each_key(store):
    def add(number):
        return store.add_all("a", {f"own {number}": 1, f"shared {number // 8}": 1}, 60)

    with ThreadPoolExecutor(256) as pool:
        added = list(pool.map(add, range(800)))

    assert (sum(added), len(store.items("a"))) == (100, 200)


def test_a_batch_runs_in_order_and_gives_each_result(store):
    steps = [
        (StoreRequest("get", ("a", "1")), None),
        (StoreRequest("last", ("a",)), None),
        (StoreRequest("add", ("a", "1", "one", 60), {"synced": True}), True),
        (StoreRequest("add", ("a", "1", "again"), {"ttl": 60}), False),
        (StoreRequest("add_all", ("a", {"2": 2, "3": 3}, 60)), True),
        (StoreRequest("add_all", ("a", {"0": 0, "3": 0}, 60)), False),
        (StoreRequest("swap", ("a", "2", 2, [2], 60)), True),
        (StoreRequest("put", ("b", "1", 1, 60)), None),
        (StoreRequest("since", ("a", "2")), [[2], 3]),
        (StoreRequest("delete", ("a", "3")), None),
        (StoreRequest("erase", ("a", "2")), None),
        (StoreRequest("prolong", ("a", 600)), None),
        (StoreRequest("items", ("a",)), {"1": "one"}),
        (StoreRequest("last", ("b",)), 1),
        (StoreRequest("clear", ("b",)), None),
        (StoreRequest("items", ("b",)), {}),
    ]

    assert store.batch([request for request, _ in steps]) == [result for _, result in steps]
    assert store.batch([]) == []


def test_a_large_value_and_odd_text_come_back(store):
    value = ["x" * 3_000_000, "\x00 \\u0000 ' \" %s $1"]
    store.put("é'\\", "%s|:", value, 1e30)

    assert store.items("é'\\") == {"%s|:": value}


def test_an_indexed_group_is_listed_by_user_state_and_time(store):
    odd = "a|b:\x00\ud83d" * 1000
    store.put("approvals", "d", approval("ann", "pending", 9.5), 60)
    store.add("approvals", "c", approval("ann", "used", 10), 60)
    store.add_all("approvals", {"b": approval(odd, "pending", 20), "a": approval(None, "pending", 20)}, 60)
    store.put("approvals", "x", approval("ann", "pending", 1), -1)

    assert [listed(store), listed(store, "ann"), listed(store, odd), listed(store, "an")] == [
        "dcab",
        "dc",
        "b",
        "",
    ]
    assert [listed(store, None, "pending"), listed(store, "ann", "pending")] == ["dab", "d"]
    assert [listed(store, limit=2), listed(store, after=position(20, "a"))] == ["dc", "b"]
    assert listed(store, latest_first=True, since=10) == "bac"
    assert listed(store, latest_first=True, after=position(20, "b"), limit=2) == "ac"
    assert store.page("approvals", IndexQuery("ann", "used")) == {"c": approval("ann", "used", 10)}


def test_the_index_follows_every_write(store):
    waiting, used = approval("ann", "pending", 1), approval("ann", "used", 1)
    store.add_all("approvals", dict.fromkeys("abcde", waiting), 60)
    store.swap("approvals", "a", waiting, used, 60)
    store.put("approvals", "b", used, 60)
    store.delete("approvals", "c")
    store.swap("approvals", "d", used, used, 60)
    store.add("approvals", "e", used, 60)

    assert [listed(store, "ann", "pending"), listed(store, None, "used"), listed(store)] == [
        "de",
        "ab",
        "abde",
    ]
    store.clear("approvals")
    store.put("approvals", "d", used, 60)
    assert [listed(store, "ann", "pending"), listed(store)] == ["", "d"]


def test_a_page_reaches_past_any_number_of_expired_values(store):
    store.add_all("approvals", {str(n): approval("ann", "pending", n) for n in range(500)}, 60)
    store.put("approvals", "z", approval("ann", "pending", 500), 60)
    store.prolong("approvals", -1)
    store.put("approvals", "z", approval("ann", "pending", 500), 60)

    assert listed(store, "ann", "pending", limit=1) == "z"


def test_expired_entries_leave_the_file_a_few_at_a_time(tmp_path):
    def rows():
        with closing(sqlite3.connect(tmp_path / "store")) as connection:
            return connection.execute("SELECT count(*) FROM entries").fetchone()[0]

    earlier = open_store(tmp_path / "store")
    for number in range(1_000):
        earlier.put("a", str(number), 1, 60 if number == 500 else -1)
    store = open_store(tmp_path / "store")

    store.get("a", "500")
    assert 500 < rows() < 1_000
    assert all(store.get("a", "500") for _ in range(10))
    assert rows() == 1


@pytest.mark.skipif(os.name != "posix", reason="Windows removes no open file")
@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize("forks", [False, True])
def test_no_claim_is_taken_in_a_file_that_was_removed(tmp_path, forks):
    running = open_store(tmp_path / "store")
    running.get("claims", "1")
    if forks:
        os.waitpid(os.fork() or os._exit(0), 0)
    for path in tmp_path.glob("store*"):
        path.unlink()

    assert open_store(tmp_path / "store").add("claims", "1", 1, 60, synced=True)
    with pytest.raises(StoreError, match="removed or replaced"):
        running.add("claims", "1", 1, 60, synced=True)


def test_a_lock_is_waited_for_once_and_then_again_later(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_WAIT", 0.3)
    store = sqlite.SqliteStore(tmp_path / "store")
    store.put("a", "1", 1, 60)
    waits = []
    with closing(sqlite3.connect(tmp_path / "store")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="locked"):
            store.put("a", "1", 2, 60)
        waits += store._connection.execute("PRAGMA busy_timeout").fetchone()
    time.sleep(0.31)
    store.put("a", "1", 3, 60)

    assert [*waits, *store._connection.execute("PRAGMA busy_timeout").fetchone()] == [50, 300]


def test_a_running_worker_says_so_when_a_newer_claw_migrates_the_file(tmp_path):
    store = open_store(tmp_path / "store")
    store.get("a", "1")
    with closing(sqlite3.connect(tmp_path / "store")) as newer:
        newer.executescript("ALTER TABLE entries RENAME TO later; PRAGMA user_version = 3")

    with pytest.raises(StoreError, match="format 3, from a newer claw"):
        store.put("a", "1", 1, 60)


def test_memory_stores_are_private():
    open_store("memory").put("a", "1", 1, 60)

    assert open_store("memory").get("a", "1") is None


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_only_the_owner_can_read_the_files(tmp_path):
    store = open_store(tmp_path / "new" / "store")
    store.put("a", "1", 1, 60)

    modes = {
        path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*") if path.name != "project"
    }
    assert modes == {"new": 0o700, "store": 0o600, "store-wal": 0o600, "store-shm": 0o600}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize("store", ["sqlite", "redis", "postgres"], indirect=True)
def test_a_forked_child_shares_the_store(store):
    store.put("a", "parent", 1, 60)

    if (child := os.fork()) == 0:
        os._exit(not store.add("a", "child", 2, 60))

    assert os.waitpid(child, 0)[1] == 0
    assert store.items("a") == {"parent": 1, "child": 2}


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("CREATE TABLE mine (x)", "another program's"), ("PRAGMA user_version = 99", "newer claw")],
)
def test_a_file_that_is_not_ours_is_left_alone(tmp_path, statement, cause):
    with closing(sqlite3.connect(tmp_path / "store")) as connection:
        connection.execute(statement)
    before = (tmp_path / "store").read_bytes()

    with pytest.raises(StoreError, match=cause):
        open_store(tmp_path / "store").get("a", "1")

    assert (tmp_path / "store").read_bytes() == before


def test_an_unknown_kind_of_store_is_refused_without_showing_its_password():
    with pytest.raises(ClawError, match="CLAW_STORE") as raised:
        open_store("mysql://me:hunter2@127.0.0.1/db")

    assert "hunter2" not in str(raised.value)
