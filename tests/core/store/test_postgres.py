"""What only the Postgres store has to get right. test_store.py has the rest."""

import random
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from claw_core import Supervisor
from claw_core.errors import ClawError, StoreError
from claw_core.store import StoreRequest, open_store
from claw_core.testing import cassette
from support.events import eventually
from support.postgres import PASSWORD, PostgresServer, owned_folder, sql


@pytest.fixture
def url(postgres_url):
    return postgres_url


class Proxy:
    """Passes one connection on to the server, and counts the times that the client speaks after listening."""

    def __init__(self, url, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{port}/", f":{self._listener.getsockname()[1]}/")
        self.round_trips, self.loses_answers, self._is_clients_turn = 0, False, True
        threading.Thread(target=self._serve, args=(port,), daemon=True).start()

    def _serve(self, port):
        with self._listener:
            client = self._listener.accept()[0]
        with client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
            threading.Thread(target=self._answer, args=(server, client), daemon=True).start()
            while data := client.recv(65536):
                self.round_trips += self._is_clients_turn
                self._is_clients_turn = False
                server.sendall(data)

    def _answer(self, server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                self._is_clients_turn = True
                if not self.loses_answers:
                    client.sendall(data)


def test_an_operation_or_a_batch_is_one_round_trip(postgres, url):
    proxy = Proxy(url, postgres.port)
    store = open_store(proxy.url)
    store.get("a", "1")
    before = proxy.round_trips

    store.add("a", "1", 1, 60, synced=True)
    store.batch([StoreRequest("put", (group, "1", 1, 60)) for group in "abc"])

    assert proxy.round_trips - before == 2


def test_an_add_whose_answer_is_lost_is_an_error_and_not_a_defeat(postgres, url):
    open_store(url).get("a", "1")
    proxy = Proxy(url, postgres.port)
    store = open_store(f"{proxy.url}?timeout=1")
    store.get("a", "1")
    proxy.loses_answers = True

    with pytest.raises(StoreError, match="no answer in 1 seconds"):
        store.add("a", "1", "mine", 60)

    direct = open_store(url)
    assert eventually(lambda: direct.get("a", "1")) == "mine"


def test_a_claim_outlives_a_crash_whatever_the_servers_default_and_the_worker_goes_on():
    lazy = {"synchronous_commit": "off", "wal_writer_delay": "10s"}
    with owned_folder() as folder, PostgresServer(folder, **lazy) as server, server.database() as url:
        store = open_store(url)
        for claim in (
            lambda key: store.add("claims", key, 1, 60, synced=True),
            lambda key: store.batch([StoreRequest("add", ("claims", key, 1, 60), {"synced": True})]),
        ):
            claim(str(len(store.items("claims"))))
            server.crash()
            server.start()  # The pool's connection is dead, and no call fails for it.
        assert store.items("claims") == {"0": 1, "1": 1}

        server.crash()
        with pytest.raises(StoreError, match="CLAW_STORE"):
            store.get("claims", "0")
        server.start()
        assert store.get("claims", "0") == 1


@pytest.mark.parametrize("way", ["postgres_url", "pgbouncer_url"])
def test_workers_that_start_together_agree_on_one_table(request, way):
    url, barrier = request.getfixturevalue(way), threading.Barrier(12)

    def start(number):
        store = open_store(url)
        barrier.wait()
        return store.add("a", "1", number, 60)

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(start, range(12))) == 1


def test_batches_that_write_in_any_order_do_not_deadlock(url):
    store = open_store(url)
    requests = [StoreRequest("put", (group, key, 1, 60)) for group in "ab" for key in "123"]
    requests += [StoreRequest("prolong", ("a", 60)), StoreRequest("clear", ("b",))]
    batches = [random.Random(seed).sample(requests, 4) for seed in range(300)]

    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(store.batch, batches)) == [[None] * 4] * 300


def test_a_batch_may_write_more_keys_than_postgres_has_locks(url):
    assert open_store(url).add_all("a", dict.fromkeys(map(str, range(20_000)), 1), 60)


def test_the_pool_keeps_to_its_size(url):
    store = open_store(f"{url}?pool_size=3&application_name=mine")

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda number: store.put("a", str(number), 1, 60), range(200)))

    assert 1 <= len(sql(url, "SELECT pid FROM pg_stat_activity WHERE application_name = 'mine'")) <= 3


def test_a_locked_table_is_given_up_and_then_used_again(url):
    open_store(url).put("a", "1", 1, 60)
    store = open_store(f"{url}?timeout=1")
    with psycopg.connect(url) as other:
        other.execute("LOCK claw_entries")
        with pytest.raises(StoreError, match="no answer"):
            store.get("a", "1")

    assert store.get("a", "1") == 1


def test_expiry_follows_the_servers_clock(url, monkeypatch):
    open_store(url).put("a", "1", 1, 60)
    monkeypatch.setattr("time.time", lambda: 9e9)

    assert open_store(url).get("a", "1") == 1


def test_expired_entries_leave_the_table_a_few_at_a_time(url):
    open_store(url).add_all("a", dict.fromkeys(map(str, range(1_000)), 1), 60)
    sql(url, "UPDATE claw_entries SET deadline = 0 WHERE group_name = 'a' AND key <> '500'")
    store, count = open_store(url), "SELECT count(*) FROM claw_entries WHERE group_name = 'a'"

    store.get("a", "500")
    assert 500 < sql(url, count)[0][0] < 1_000
    assert all(store.get("a", "500") for _ in range(10))
    assert sql(url, count) == [(1,)]


@pytest.mark.parametrize("is_made_anew", [False, True])
@pytest.mark.parametrize(
    "statement",
    ["TRUNCATE claw_entries", "DROP TABLE claw_entries", "DROP SCHEMA public CASCADE; CREATE SCHEMA public"],
)
def test_a_worker_stops_if_the_data_is_dropped_under_it(url, statement, is_made_anew):
    running = open_store(url)
    running.add("claims", "1", 1, 60)
    sql(url, statement)
    if is_made_anew:
        assert open_store(url).add("claims", "2", 1, 60)

    with pytest.raises(StoreError, match=r"lost its data.*restore the data"):
        running.add("claims", "1", 1, 60)


def test_a_newer_format_is_left_alone_by_a_new_worker_and_a_running_one(url):
    running = open_store(url)
    running.get("a", "1")
    sql(url, "UPDATE claw_entries SET value = '9' || value")

    for store in (running, open_store(url)):
        with pytest.raises(StoreError, match="upgrade claw-core"):
            store.put("a", "1", 1, 60)
    assert sql(url, "SELECT count(*) FROM claw_entries") == [(1,)]


@pytest.mark.parametrize(
    ("statement", "fix"),
    [
        ("REVOKE CREATE ON SCHEMA public FROM pg_database_owner, PUBLIC", "needs CREATE"),
        ("ALTER DATABASE {} SET default_transaction_isolation = serializable", "ALTER ROLE"),
        ("ALTER DATABASE {} SET default_transaction_read_only = on", "name the primary"),
    ],
)
def test_a_database_that_claw_cannot_use_is_refused_with_the_fix(url, statement, fix):
    sql(url, statement.format(url.rpartition("/")[2]))

    with pytest.raises(StoreError, match=fix):
        open_store(url).put("a", "1", 1, 60)


def test_stores_in_two_schemas_share_nothing(url):
    sql(url, "CREATE SCHEMA other")
    stores = open_store(url), open_store(f"{url}?options=-csearch_path%3Dother")

    assert [store.add("a", "1", 1, 60) for store in stores] == [True, True]


def test_a_failed_write_leaves_its_value_out_of_the_error_and_the_servers_log(postgres, url):
    store = open_store(url)
    store.get("a", "1")
    sql(url, "ALTER TABLE claw_entries ADD CHECK (key <> '1'); REVOKE UPDATE ON claw_entries FROM claw")

    with pytest.raises(StoreError, match="permission denied") as raised:
        store.put("a", "1", "a private letter", 60)

    assert "private letter" not in str(raised.value) + postgres.log.read_text()


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:hunter2@{}/db",
        "postgres://{}/db?user=me&password=hunter2",
        "postgresql://{}/db?hunter2=1",
        "postgresql://{}/db?password=a&hunter2",
        "postgresql://{}/db&password=hunter2",
        "postgresql://me:hunter2%zz@{}/db",
        "postgresql://me:hunter2%ff@{}/db",
        "postgresql://me:hunter2@{}/db?sslmode=require",
        "postgresql://me:hunter2@{}/db?connect_timeout=soon",
        "postgresql://me:hunter2@{}/db?pool_size=0",
        "postgresql://127.0.0.1:hunter2/x@{}/db",
        "postgresql://127.0.0.1:hunter2",
    ],
)
def test_no_error_or_log_shows_the_password(postgres, form, caplog):
    caplog.set_level("DEBUG")
    location = form.format(f"127.0.0.1:{postgres.port}")

    with pytest.raises(ClawError, match="CLAW_STORE") as raised:
        open_store(location).get("a", "1")

    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + caplog.text


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://me:hunter2@127.0.0.1:1,[::1]:2/db?sslmode=require", "postgres://127.0.0.1:1,[::1]:2/db"),
        ("postgresql:///db?host=/nowhere&password=hunter2", "postgresql:///db"),
    ],
)
def test_a_repr_shows_no_password(url, shown):
    assert repr(open_store(url)) == f"PostgresStore({shown!r})"


@pytest.mark.parametrize("is_in_query", [False, True])
def test_the_commands_name_the_store_without_its_password(url, claw, monkeypatch, is_in_query):
    place = url.partition("@")[2]
    monkeypatch.setenv(
        "CLAW_STORE", f"postgres://{place}?user=claw&password={PASSWORD}" if is_in_query else url
    )

    (check,) = [check for check in claw("doctor", "--json").json if check["name"] == "Store"]
    printed = check["detail"], claw("profile", "show", "--json").out

    assert check["status"] == "ok"
    assert [(place in text, PASSWORD in text) for text in printed] == [(True, False)] * 2


def test_a_cassette_keeps_away_from_the_database(url, tmp_path):
    supervisor = Supervisor(store=url)

    with cassette(tmp_path / "tape.yaml", record="all"):
        assert supervisor.store.batch([StoreRequest("add", ("a", "1", 1, 60))]) == [True]
        assert supervisor.pending() == []

    assert sql(url, "SELECT to_regclass('claw_entries')") == [(None,)]


def test_a_missing_client_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "claw_core.store.postgres_connection", raising=False)

    with pytest.raises(StoreError, match=r"claw-core\[postgres\]"):
        open_store("postgresql://127.0.0.1:1/db").get("a", "1")
