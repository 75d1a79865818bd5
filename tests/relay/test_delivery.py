import sqlite3
from contextlib import closing

import pytest
import redis
from websockets.exceptions import ConnectionClosed

from claw_relay.settings import WINDOW_MESSAGES
from support.forked_relay import ForkedRelay


def test_mail_waits_and_repeats_are_known_after_a_kill(relay, join):
    join(relay, "bob").socket.close()
    alice = join(relay, "alice")
    acks = [alice.post("bob", number, str(number)) for number in range(3)]
    bob = join(relay, "bob")
    bob.acknowledge(acks[0], {"id": "unknown"})
    bob.drain()

    relay.kill()
    relay.start()

    alice, bob = join(relay, "alice"), join(relay, "bob")
    assert [alice.post("bob", number, str(number)) for number in range(3)] == acks
    alice.post("bob", 3, "3")
    bob.ask("open_mailbox")
    assert bob.payloads(3) == [1, 2, 3]


def test_answers_come_in_the_order_of_sending(relay, join):
    alice = join(relay, "alice")
    targets = ["alice", "nobody", "*", [], ["alice", "nobody"], "relay"] * 200
    for number, to in enumerate(targets):
        alice.send(to, None, client_id=str(number))

    answers = [alice.receive() for _ in targets]

    assert [answer["client_id"] for answer in answers] == [str(number) for number in range(len(targets))]
    outcomes = [answer["payload"].get("code") or answer["payload"]["stored"] for answer in answers[:6]]
    assert outcomes == [
        True,
        "unknown_recipient",
        False,
        "invalid_message",
        "unknown_recipient",
        "invalid_message",
    ]
    assert len(alice.ask("history", limit=1000)["messages"]) == 200


def test_a_deep_mailbox_is_served_a_window_at_a_time(relay, join):
    alice, bob = join(relay, "alice"), join(relay, "bob")
    count = 12_000
    for number in range(count):
        alice.send("bob", number, client_id=str(number))
    assert all(ack["stored"] for ack in alice.payloads(count))

    bob.ask("open_mailbox")
    received = [bob.receive() for _ in range(WINDOW_MESSAGES)]
    assert bob.drain() == []
    while len(received) < count:
        bob.acknowledge(*received[-WINDOW_MESSAGES:])
        received += [bob.receive() for _ in range(min(WINDOW_MESSAGES, count - len(received)))]
    assert [message["payload"] for message in received] == list(range(count))


def test_large_messages_do_not_overrun_their_reader(relay, join):
    alice, bob = join(relay, "alice"), join(relay, "bob")
    for number in range(50):
        alice.post("bob", "x" * 250_000, str(number), number=number)

    assert [message["number"] for message in bob.ask("history")["messages"]] == [47, 48, 49]
    bob.ask("open_mailbox")
    for number in range(50):
        bob.acknowledge(message := bob.receive())
        assert message["number"] == number


def test_the_newest_holds_the_mailbox_and_the_one_before_takes_over(relay, join):
    alice, older, newer = join(relay, "alice"), join(relay, "bob"), join(relay, "bob")
    older.ask("open_mailbox")
    newer.ask("open_mailbox")
    alice.post("bob", 1, "1")
    alice.post("bob", 2, "2")

    first, _ = newer.receive(), newer.receive()
    assert older.drain() == []
    newer.acknowledge(first)
    newer.socket.close()
    assert older.payloads(1) == [2]


def test_other_connections_get_replies_or_live_copies(relay, join):
    alice, script, plain = join(relay, "alice"), join(relay, "bob"), join(relay, "bob", "")
    alice.post("bob", "news", "1")
    alice.post("bob", "answer", "2", ref="question")

    [reply] = script.drain()
    assert (reply["type"], reply["payload"]["payload"]) == ("reply", "answer")
    assert plain.payloads(2) == ["news", "answer"]
    script.send("relay", {"refs": ["other", "question"]}, type="find_replies")
    assert [found["payload"] for found in script.drain()] == [reply["payload"]]
    script.acknowledge(reply["payload"])
    script.send("relay", {"refs": ["question"]}, type="find_replies")
    assert script.drain() == []


def test_a_plain_client_that_is_online_gets_only_a_live_copy(relay, join):
    alice, bob = join(relay, "alice"), join(relay, "bob", "")
    ack = alice.post("bob", "hi", "1")

    assert ack["stored"] is False
    assert alice.post("bob", "hi", "1") == ack
    assert [message["id"] for message in bob.drain()] == [ack["id"]]


def test_a_failing_store_acknowledges_nothing_and_takes_no_more(store, join):
    def set_broken(broken):
        if store.startswith("redis"):
            with redis.Redis.from_url(store) as client:
                client.config_set("maxmemory", int(broken))
        else:
            with closing(sqlite3.connect(store)) as database:
                database.execute(
                    f"ALTER TABLE {'receipts RENAME TO away' if broken else 'away RENAME TO receipts'}"
                )

    with ForkedRelay(store) as relay:
        alice = join(relay, "alice")
        set_broken(True)
        try:
            assert alice.post("alice", "lost", "1")["code"] == "unavailable"
            with pytest.raises(ConnectionClosed) as end:
                alice.receive()
        finally:
            set_broken(False)

        assert end.value.rcvd.code == 1013
        alice = join(relay, "alice")
        assert alice.post("alice", "again", "1")["stored"]
        alice.ask("open_mailbox")
        assert alice.payloads(1) == ["again"]


def test_each_senders_next_message_passes_a_full_window_and_all_keep_their_order(relay, join):
    bob, senders = join(relay, "bob"), {name: join(relay, name) for name in ("eve", "ann", "kim")}
    for name, count in {"eve": 14, "ann": 3, "kim": 3}.items():
        for number in range(count):
            senders[name].post("bob", [number, "x" * 200_000], f"{name}-{number}")
    bob.ask("open_mailbox", take_turns=True)

    received = [bob.receive() for _ in range(13)]
    assert [message["from"] for message in received] == ["eve"] * 11 + ["ann", "kim"]
    assert bob.drain() == []

    bob.acknowledge(*received)
    received += [bob.receive() for _ in range(7)]
    for name, count in {"eve": 14, "ann": 3, "kim": 3}.items():
        assert [m["payload"][0] for m in received if m["from"] == name] == list(range(count))
