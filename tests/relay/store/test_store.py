"""The limits and the retention, which are out of a wire test's reach."""

import sqlite3
import stat
import sys
from contextlib import aclosing, closing

import pytest
import redis

from claw_relay.settings import BATCH_MESSAGES, HISTORY_MESSAGES, RelayError, Settings
from claw_relay.store import DirectMessage, open_store


def letter(name, to=("bob",), ts=1000, body=None):
    return DirectMessage(name, f"id-{name}", ts, list(to), None, body or name.encode())


async def opened(location, **choices):
    store = await open_store(location, Settings(**choices))
    for agent in ("alice", "bob", "carol"):
        await store.register(agent, f"digest-{agent}")
    return aclosing(store)


async def outcomes(store, *letters):
    return [receipt.outcome for receipt in await store.put("alice", letters, set())]


async def test_a_full_mailbox_refuses_for_all_recipients(store):
    async with await opened(store, mailbox_messages=2, mailbox_bytes=100) as store:
        both = letter("3", ["carol", "bob"])

        assert await outcomes(store, letter("1"), letter("1"), letter("2"), both) == [
            "accepted",
            "repeated",
            "accepted",
            "mailbox_full",
        ]
        assert await outcomes(store, letter("4", ["carol"], body=b"x" * 101)) == ["mailbox_full"]
        assert await store.with_mail() == {"bob"}
        await store.acknowledge("carol", ["id-2"])
        await store.acknowledge("bob", ["id-1", "id-1"])
        assert await store.gone("bob", ["id-1", "id-2"]) == ["id-1"]
        assert await outcomes(store, both, letter("5")) == ["accepted", "mailbox_full"]


async def test_pruning_forgets_history_and_receipts_but_no_mail(store):
    async with await opened(store) as store:
        await outcomes(store, letter("old"), letter("new", ts=3000))
        await store.prune(2000)

        assert await store.history("bob", 50, 0, 1000) == [b"new"]
        assert [body for *_, body in await store.waiting("bob", 0, 10, 1000)] == [b"old", b"new"]
        again = letter("old")._replace(id="another")
        assert await outcomes(store, again, letter("new")) == ["accepted", "repeated"]


async def test_a_paired_relays_last_batch_is_known_however_long_ago_it_came(store):
    async with await opened(store) as store:
        letters = [letter(str(number)) for number in range(BATCH_MESSAGES + 1)]
        await store.put("@third", [letter("alone")], set())
        for some in (letters[:100], letters[100:]):
            await store.put("@other", some, set())
            await store.prune(2000)

        receipts = await store.put("@other", letters, set())
        assert [receipt.outcome for receipt in receipts] == ["accepted"] + ["repeated"] * BATCH_MESSAGES
        assert (await store.put("@third", [letter("alone")], set()))[0].outcome == "repeated"


async def test_history_is_capped(store):
    async with await opened(store) as store:
        await outcomes(store, *(letter(str(number)) for number in range(HISTORY_MESSAGES + 5)))
        await store.prune(0)

        history = await store.history("alice", 2 * HISTORY_MESSAGES, 0, 10**6)
        assert (len(history), history[-1]) == (HISTORY_MESSAGES, b"5")


async def test_newer_data_is_refused(store):
    await (await open_store(store, Settings())).aclose()
    if store.startswith("redis"):
        with redis.Redis.from_url(store) as client:
            client.set("claw-relay:version", 3)
    else:
        with closing(sqlite3.connect(store)) as database:
            database.execute("PRAGMA user_version = 3")

    with pytest.raises(RelayError, match="relay data 3"):
        await open_store(store, Settings())


async def test_another_programs_database_is_left_alone(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE theirs (x)")
    before = path.read_bytes()

    with pytest.raises(RelayError, match="another program"):
        await open_store(str(path), Settings())
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="no file modes")
async def test_the_default_store_is_private(home):
    async with await opened(None):
        assert {stat.S_IMODE(path.stat().st_mode) for path in home.glob("relay.sqlite3*")} == {0o600}
