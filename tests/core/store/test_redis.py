"""What only the Redis store has to get right. test_store.py has the rest."""

import sys
import time
import traceback

import pytest
import redis

from claw_core.errors import ClawError, StoreError
from claw_core.store import StoreRequest, open_store
from claw_core.store.redis import RedisStore
from support.relay import redis_server


@pytest.fixture
def url(tmp_path):
    with redis_server(tmp_path / "redis") as url:
        yield url


@pytest.fixture
def client(url):
    with redis.Redis.from_url(url) as client:
        yield client


def test_what_expires_frees_its_memory(url, client):
    store = open_store(url)
    store.put("idle", "1", 1, 0.01)
    store.put("busy", "lasting", 1, 60)
    store.put("busy", "brief", 1, 0.01)
    time.sleep(0.02)
    store.put("busy", "next", 1, 60)

    assert client.keys("*idle") == []
    assert sorted(client.hkeys("claw:store:values:busy")) == [b"lasting", b"next"]
    assert [client.zcard(f"claw:store:{part}:busy") for part in ("order", "deadlines")] == [2, 2]


def test_a_batch_is_one_round_trip(url, client):
    store = open_store(url)
    store.get("a", "1")
    client.config_resetstat()

    store.batch([StoreRequest("put", (group, "1", 1, 60)) for group in "abc"])

    assert client.info("commandstats")["cmdstat_evalsha"]["calls"] == 1


def test_an_add_whose_answer_is_lost_is_an_error_and_not_a_defeat(url, monkeypatch):
    store = open_store(f"{url}?retry_on_timeout=true")
    store.get("a", "1")
    read = redis.Connection.read_response

    def lose(self, *arguments, **options):
        monkeypatch.setattr(redis.Connection, "read_response", read)
        read(self, *arguments, **options)
        raise redis.ConnectionError("lost")

    monkeypatch.setattr(redis.Connection, "read_response", lose)
    with pytest.raises(StoreError, match="lost"):
        store.add("a", "1", "mine", 60)

    assert store.get("a", "1") == "mine"


def test_a_url_made_for_another_program_works(url):
    store = open_store(f"{url}?decode_responses=true&encoding=ascii&retry=3")
    store.put("a", "é", 1, 60)

    assert store.items("a") == {"é": 1}


def test_a_redis_that_stalls_is_given_up(url, client):
    store = open_store(f"{url}?socket_timeout=0.1")
    client.client_pause(60_000)

    with pytest.raises(StoreError, match="Timeout"):
        store.get("a", "1")


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("CONFIG SET maxmemory 1gb maxmemory-policy volatile-lru", "noeviction"),
        ("SET claw:store:format 3:abc", "upgrade claw-core"),
    ],
)
def test_a_redis_that_evicts_or_has_another_format_is_left_alone(url, client, command, fix):
    client.execute_command(*command.split())

    with pytest.raises(StoreError, match=fix):
        open_store(url).put("a", "1", 1, 60)
    assert client.keys("*:a") == []


@pytest.mark.parametrize(("appendonly", "warnings"), [("yes", 0), ("no", 1)])
def test_a_redis_that_would_forget_is_used_with_one_warning(url, client, caplog, appendonly, warnings):
    client.config_set("appendonly", appendonly)
    store = open_store(url)

    assert [store.add("a", "1", 1, 60) for _ in range(2)] == [True, False]
    assert caplog.text.count("appendonly yes") == warnings


def test_a_running_worker_stops_when_a_newer_claw_migrates_the_store(url, client):
    store = open_store(url)
    store.get("a", "1")
    client.setrange("claw:store:format", 0, "3")

    with pytest.raises(StoreError, match="upgrade claw-core"):
        store.put("a", "1", 1, 60)


def test_what_expires_leaves_the_index(url, client):
    store = open_store(url)
    for key, ttl in [("lasting", 60), ("brief", -1)]:
        store.put("approvals", key, {"user_id": "ann", "state": "pending", "created": 1}, ttl)

    assert client.hkeys("claw:store:indexed:approvals") == [b"lasting"]
    assert client.zcard("claw:store:index:approvals") == 4
    assert client.ttl("claw:store:index:approvals") > 0


def test_a_host_that_hides_its_settings_is_used(url, client):
    client.execute_command("ACL", "SETUSER", "claw", "on", ">a/b", "~claw:store:*", "+@all", "-info")

    assert open_store(url.replace("//", "//claw:a%2Fb@")).add("a", "1", 1, 60)


@pytest.mark.parametrize(
    "form",
    [
        "redis://me:hunter2@{}",
        "redis://{}?password=hunter2",
        "redis://{}?hunter2=1",
        "redis://:hunter2@{}?socket_timeout=-1",
        "rediss://:hunter2@{}?socket_timeout=0.1&socket_connect_timeout=0.1",
        "redis://127.0.0.1:hunter2/x@{}",
    ],
)
def test_no_error_shows_the_password(url, form):
    location = form.format(url.removeprefix("redis://"))

    with pytest.raises(ClawError, match="CLAW_STORE") as raised:
        open_store(location).get("a", "1")

    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_repr_shows_no_password(url):
    assert repr(RedisStore(url.replace("//", "//me:hunter2@"))) == f"RedisStore({url!r})"


def test_a_missing_client_names_the_extra(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    store = open_store(url)

    with pytest.raises(StoreError, match=r"claw-core\[redis\]"):
        store.get("a", "1")
