import pytest

from support.federation import SECRET, pair, pair_both
from support.forked_relay import ForkedRelay


@pytest.fixture
async def other(relay, tmp_path):
    with ForkedRelay(tmp_path / "other.db") as process:
        await pair_both(relay, process)
        yield process
    assert "Traceback" not in process.log


async def test_each_relay_gets_one_copy_and_hears_of_no_third(relay, other, join, tmp_path):
    with ForkedRelay(tmp_path / "third.db") as third:
        await pair(relay.store, "home", "third", third.url, SECRET + "3")
        await pair(third.store, "third", "home", relay.url, SECRET + "3")
        ann, cat, bob, eve = join(relay, "ann"), join(relay, "cat"), join(other, "bob"), join(other, "eve")
        dan = join(third, "dan")
        for peer in (cat, bob, eve, dan):
            peer.ask("open_mailbox")

        to = ["cat", "bob@other", "eve@other", "dan@third"]
        sent = ann.post(to, 2**70, "key")
        assert ann.post(to, 2**70, "key") == sent

        got = [peer.receive() for peer in (cat, bob, eve, dan)]
        assert {(each["id"], each["payload"]) for each in got} == {(sent["id"], 2**70)}
        assert [(each["from"], each["to"]) for each in got[::3]] == [
            ("ann", to),
            ("ann@home", ["dan", "cat@home"]),
        ]
        assert got[1]["to"] == ["bob", "eve", "cat@home"]
        assert bob.post("dan@third", "Through home?", "1")["code"] == "unknown_recipient"
        assert bob.post("dan@third@home", "Through home?", "2")["code"] == "unknown_recipient"
        assert ann.ask("list_relays") == {"name": "home", "relays": ["other", "third"]}


def test_what_cannot_be_addressed_is_refused_for_all_recipients(relay, other, join):
    ann, cat = join(relay, "ann"), join(relay, "cat")
    for name in ("bob@nowhere", "cat@home", "*@other", "relay@other", "@other", "@", "bob@"):
        refusal = ann.post(["cat", "bob@other", name], "Hi", name)
        assert (refusal["code"], repr(name) in refusal["message"]) == ("unknown_recipient", True)
    assert cat.ask("history")["messages"] == []


def test_a_sender_is_told_of_a_refusal_and_later_mail_goes_on(relay, other, join):
    ann, bob = join(relay, "ann", "ack"), join(other, "bob", "")
    ann.send("nobody@other", "Hi", client_id="1")
    sent, error = sorted((ann.receive(), ann.receive()), key=lambda message: message["type"])
    ann.send("bob@other", "x" * (256 * 1024 - 100), client_id="2")

    assert (error["from"], error["ref"]) == ("nobody@other", sent["payload"]["id"])
    assert (error["type"], error["undelivered"], error["untouched"]) == ("error", "unknown_recipient", True)
    assert len(bob.receive()["payload"]) == 256 * 1024 - 100


def test_plain_clients_talk_across_and_see_nothing_new(relay, other, join):
    ann, cat, bob = join(relay, "ann", ""), join(relay, "cat", ""), join(other, "bob", "")
    ann.send("*", "Only here.")
    ann.send("nobody@other", "Lost, as in plain ARC.", client_id=7)
    ann.send(["nobody@other", "bob@other", "cat", "gone", "x@nowhere", "?"], "Hi")

    question = bob.receive()
    bob.send(question["from"], "Hello", ref=question["id"])

    assert (question["payload"], cat.payloads(2)) == ("Hi", ["Only here.", "Hi"])
    assert ann.receive()["from"] == "bob@other"
    assert ann.drain() == []
