"""Plain ARC, and the limits on a message."""

import json

import pytest
from websockets.exceptions import ConnectionClosed

from claw_relay.settings import FRAME_BYTES, MESSAGE_BYTES, NESTING
from support.forked_relay import ForkedRelay


def test_payloads_and_unknown_fields_pass_byte_for_byte(relay, join):
    alice, bob = join(relay, "alice"), join(relay, "bob")
    bob.ask("open_mailbox")
    fields = ['"payload":[1.0, 123456789012345678901234567890,1e999,"\\u00e9 世"]', '"embedding":[-0.0,1E2]']

    for client_id in ("", ',"client_id":"1"'):
        alice.socket.send(f'{{"to":["bob"],{",".join(fields)},"fr\\u006fm":"relay"{client_id}}}')
        text = bob.socket.recv(30)
        assert all(field in text for field in fields)
        assert json.loads(text)["from"] == "alice"
        assert "relay" not in text
        assert client_id in text


@pytest.mark.parametrize("size", [0, 100, 70_000])
def test_frames_of_each_length_class(size, join):
    with ForkedRelay("memory") as relay:
        alice = join(relay, "alice")
        alice.send("alice", "x" * size)
        assert alice.payloads(1) == ["x" * size]


def test_size_and_nesting_are_limited(relay, join):
    alice = join(relay, "alice")
    deepest = json.loads("[" * (NESTING - 1) + "]" * (NESTING - 1))

    assert alice.post("alice", deepest, "1")["stored"]
    assert alice.post("alice", ['\\"[{' * 200, [[]] * 200], "2")["stored"]
    assert alice.post("alice", [deepest], "3")["code"] == "invalid_message"
    assert alice.post("alice", "x" * MESSAGE_BYTES, "4")["code"] == "invalid_message"
    with pytest.raises(ConnectionClosed):
        alice.post("alice", "x" * FRAME_BYTES, "5")


def test_single_copies_and_no_view_of_direct_messages(relay, join):
    alice, bob, carol = (join(relay, agent, "") for agent in ("alice", "bob", "carol"))
    bob.ask("subscribe", agents=["alice"])

    alice.send("*", "all")
    alice.send(["carol", "carol"], "private")

    assert alice.drain() == []
    assert [message["payload"] for message in bob.drain()] == ["all"]
    assert [message["payload"] for message in carol.drain()] == ["all", "private"]


def test_a_second_connection_does_not_deafen_the_first(relay, join):
    alice, listener, script = join(relay, "alice", ""), join(relay, "bob", ""), join(relay, "bob", "")
    alice.send("bob", 1)
    assert script.payloads(1) == [1]
    script.socket.close()
    alice.send("bob", 2)
    assert listener.payloads(2) == [1, 2]


def test_a_client_that_asks_for_nothing_gets_no_acknowledgement(relay, join):
    alice, bob = join(relay, "alice", ""), join(relay, "bob", "")
    alice.send(["bob", "nobody"], "hi", client_id=7)

    assert bob.receive()["client_id"] == 7
    assert alice.drain() == []


def test_an_agent_at_its_rate_limit_can_set_up_a_new_connection_and_no_more(join):
    with ForkedRelay("memory", "--rate-limit", 1) as relay:
        join(relay, "alice").ask("ping")
        again = join(relay, "alice", "ack, skills, topics")

        answers = [again.ask("semantic_subscribe", query="money"), again.ask("announce", skills=["bills"])]
        assert [answer.get("code") for answer in answers] == [None, None]
        assert [again.ask("announce", skills=[]) for _ in range(40)][-1]["code"] == "rate_limited"


def test_the_rate_limit_spares_the_mailbox(join):
    with ForkedRelay("memory", "--rate-limit", 2) as relay:
        alice = join(relay, "alice")
        answers = [alice.post("alice", number, str(number)) for number in range(4)]

        assert alice.welcome["payload"]["limits"]["messages_per_minute"] == 2
        assert answers[0]["stored"]
        assert answers[3]["code"] == "rate_limited"
        assert answers[3]["retry_after"] > 0
        assert join(relay, "alice").ask("ping")["code"] == "rate_limited"
        alice.acknowledge(answers[0])
        assert alice.ask("open_mailbox") == {}
        assert alice.payloads(1) == [1]
