"""Two relay processes on one Redis."""

import asyncio
from contextlib import aclosing

import pytest
import redis
from websockets.exceptions import ConnectionClosed

from claw_relay import wire
from claw_relay.cluster import Live, Roster
from claw_relay.settings import WINDOW_MESSAGES, Settings
from claw_relay.store import DirectMessage, open_store
from support.forked_relay import ForkedRelay


@pytest.fixture
def relays(redis_url):
    with ForkedRelay(redis_url) as east, ForkedRelay(redis_url) as west:
        yield east, west
    assert "Traceback" not in east.log + west.log


def test_two_processes_are_one_network(relays, join):
    east, west = relays
    alice = join(east, "alice")
    alice.ask("watch_presence")
    bob = join(west, "bob")
    assert alice.payloads(1) == [{"agent": "bob", "online": True}]
    bob.ask("announce", skills=["maths"])
    bob.ask("open_mailbox")

    assert alice.ask("who", skill="math") == {"agents": [{"id": "bob", "skills": ["maths"]}]}
    alice.send("bob", "direct")
    alice.send("*", "broadcast")
    assert bob.payloads(2) == ["direct", "broadcast"]
    alice.post("bob", "stored", "1")
    assert bob.payloads(1) == ["stored"]
    assert [message["payload"] for message in bob.ask("history")["messages"]] == ["stored"]


def test_a_killed_process_lets_go_of_mailboxes_and_presence(relays, join):
    east, west = relays
    alice, older, newer = join(east, "alice"), join(east, "bob"), join(west, "bob")
    older.ask("open_mailbox")
    newer.ask("open_mailbox")
    join(west, "carol").ask("announce", skills=[])
    alice.ask("watch_presence")
    alice.post("bob", "hello", "1")
    assert newer.payloads(1) == ["hello"]
    assert older.drain() == []

    west.kill()

    assert older.payloads(1) == ["hello"]
    assert alice.payloads(1) == [{"agent": "carol", "online": False}]


def test_skills_outlast_the_connection_that_announced_them(relays, join):
    east, west = relays
    listener, script = join(east, "bob"), join(west, "bob")
    script.ask("announce", skills=["maths"])
    listener.ask("who")
    script.socket.close()
    west.kill()

    assert listener.ask("who") == {"agents": [{"id": "bob", "skills": ["maths"]}]}


async def test_mail_and_acknowledgements_that_nobody_announced_are_noticed(redis_url, join):
    with ForkedRelay(redis_url) as relay:
        bob = join(relay, "bob")
        bob.ask("open_mailbox")
        letters = [
            DirectMessage(
                str(number), str(number), wire.now(), ["bob"], None, wire.encode({"payload": number})
            )
            for number in range(WINDOW_MESSAGES + 1)
        ]
        async with aclosing(await open_store(redis_url, Settings())) as store:
            await store.put("alice", letters, set())
            assert bob.payloads(WINDOW_MESSAGES) == list(range(WINDOW_MESSAGES))
            await store.acknowledge("bob", ["0"])
            assert bob.payloads(1) == [WINDOW_MESSAGES]


def test_the_network_mends_after_losing_its_channel_and_leases(relays, redis_url, join):
    east, west = relays
    alice, bob = join(east, "alice"), join(west, "bob")
    bob.ask("open_mailbox")
    with redis.Redis.from_url(redis_url) as client:
        client.client_kill_filter(_type="pubsub")
        client.delete(*client.keys("claw-relay:seats:*"))

    alice.post("bob", "hello", "1")
    assert bob.payloads(1) == ["hello"]
    for _ in range(2):  # The first push finds that the lease is gone.
        alice.ask("announce", skills=[])
    while [agent["id"] for agent in bob.ask("who")["agents"]] != ["alice", "bob"]:
        alice.ask("announce", skills=[])  # West may have struck east off the list just after its push.


async def test_revoking_closes_connections_on_every_process(relays, redis_url, join):
    peers = [join(relay, "bob") for relay in relays]
    async with aclosing(await open_store(redis_url, Settings())) as store:
        await store.revoke("bob")

    for peer in peers:
        with pytest.raises(ConnectionClosed, match="4001"):
            peer.receive()


async def test_a_process_reports_an_event_that_fails_and_goes_on_listening(redis_url, caplog):
    events = []

    def fail_at_first(event):
        events.append(event)
        if len(events) == 1:
            raise KeyError

    async with aclosing(await open_store(redis_url, Settings())) as store, asyncio.timeout(30):
        east, west = store.cluster(), store.cluster()
        try:
            for cluster in (east, west):
                await cluster.start(Roster(lambda *_: None), fail_at_first)
            while len(events) < 2:  # Events are lost until it has subscribed again.
                east.publish(Live("ann", ["*"], b"{}"))
                await asyncio.sleep(0.05)
        finally:
            await asyncio.gather(east.close(), west.close())

    assert "KeyError" in caplog.text
