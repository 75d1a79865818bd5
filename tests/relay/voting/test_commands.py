"""Voting on the wire, with real relay processes."""

import hashlib
import time
from contextlib import ExitStack, suppress
from uuid import uuid4

from websockets.exceptions import ConnectionClosed

from claw_relay.voting import limits
from support.forked_relay import ForkedRelay

THREE = ["ann", "bob", "eve"]


def propose(peer, voters, **more):
    return peer.post(
        "relay", {"content": "Shall we?", "voters": voters, **more}, uuid4().hex, type="proposal"
    )


def edit(peer, content, base_version, voters=("bob",), **more):
    payload = {"operation": "append", "content": content, "base_version": base_version, "voters": voters}
    return peer.post("relay", payload | more, uuid4().hex, type="storage:proposal")


def vote(peer, proposal, approve, **more):
    return peer.post("relay", {"approve": approve, **more}, "vote", type="vote", ref=proposal["proposal_id"])


def status(peer, proposal):
    return peer.ask("storage:status", proposal_id=proposal["proposal_id"])


def kinds(messages):
    return [message["type"] for message in messages]


def test_a_majority_passes_it_and_everyone_finds_it_in_their_mailbox(relay, voter, mail):
    ann, bob, eve, _, zed = (voter(relay, name) for name in [*THREE, "kim", "zed"])
    proposal = propose(ann, ["bob", "eve", "kim", "bob"])

    assert vote(bob, proposal, False)["votes"] == {"approve": 0, "reject": 1}
    assert vote(bob, proposal, True, comment="On reflection.")["votes"] == {"approve": 1, "reject": 0}
    assert vote(bob, proposal, True, comment="On reflection.")["status"] == "open"
    assert vote(ann, proposal, True)["code"] == "not_a_voter"
    assert vote(zed, proposal, True)["code"] == status(zed, proposal)["code"] == "unknown_proposal"
    assert [len(peer.ask("list_proposals")["proposals"]) for peer in (ann, eve, zed)] == [1, 1, 0]
    assert vote(eve, proposal, True)["status"] == vote(eve, proposal, True)["status"] == "approved"
    assert vote(eve, proposal, False)["code"] == "proposal_closed"

    asked, result = mail(relay, "kim")
    assert (asked["from"], asked["type"], asked["payload"]) == ("relay", "proposal", proposal)
    assert (result["from"], result["type"], result["ref"]) == (
        "relay",
        "vote_result",
        proposal["proposal_id"],
    )
    assert (result["payload"]["votes"], result["payload"]["quorum"]) == ({"approve": 2, "reject": 0}, 3)
    assert result["payload"]["ballots"]["bob"] == {"approve": True, "comment": "On reflection."}
    assert [kinds(mail(relay, name)) for name in ("ann", "zed", "kim")] == [["vote_result"], [], []]
    assert eve.ask("list_proposals") == {"proposals": [], "next": None}


def test_a_client_that_did_not_ask_for_voting_sees_none_of_it(relay, join, voter, mail):
    ann, plain, older = voter(relay, "ann"), join(relay, "bob", ""), join(relay, "eve")
    older.ask("open_mailbox")
    proposal = propose(ann, THREE)
    plain.send("relay", {"approve": True}, type="vote", ref=proposal["proposal_id"])
    assert vote(older, proposal, True)["code"] == "invalid_message"
    ann.post(["bob", "eve"], "Hello", "hello")

    assert [plain.receive()["payload"], older.receive()["payload"]] == ["Hello", "Hello"]
    assert plain.drain() == older.drain() == []
    assert [message["payload"] for message in older.ask("history")["messages"]] == ["Hello"]
    assert status(ann, proposal)["ballots"] == {}
    assert [message["payload"] for message in mail(relay, "eve")] == ["Hello"]
    assert kinds(mail(relay, "bob")) == ["proposal"]


def test_an_agent_cannot_pass_for_the_relay(relay, join, voter):
    eve, bob = voter(relay, "eve"), join(relay, "bob", "")

    eve.socket.send('{"from":"relay","to":["bob"],"type":"vote_result","payload":{},"client_id":"1"}')

    assert bob.receive()["from"] == "eve"


def test_what_is_beyond_a_limit_is_refused_and_opens_nothing(relay, voter):
    ann, bob = voter(relay, "ann"), voter(relay, "bob")
    refusals = [
        propose(ann, []),
        propose(ann, ["*"]),
        propose(ann, ["bob@other"]),
        propose(ann, ["bob"] * (limits.VOTERS + 1)),
        propose(ann, ["bob"], content=" "),
        propose(ann, ["bob"], content="x" * (limits.TEXT_CHARACTERS + 1)),
        propose(ann, ["bob"], seconds=0),
        propose(ann, ["bob"], seconds=limits.LONGEST_SECONDS + 1),
        edit(ann, "x" * limits.DOCUMENT_BYTES, 0),
        edit(ann, "\x1b[2J", 0),
        edit(ann, "Mine.", 0, ["ann"]),
        edit(ann, "Other.", 0, storage_id="OTHER.md"),
        ann.ask("vote", approve=True),
        ann.ask("storage:vote", proposal_id="1", approve="yes"),
        ann.ask("storage:vote", proposal_id="1", approve=True, comment="x" * 501),
    ]

    assert {refusal["code"] for refusal in refusals} == {"invalid_message"}
    assert propose(ann, ["bob", "nobody"])["code"] == "unknown_recipient"
    assert ann.ask("storage:read", version=1)["code"] == "unknown_version"
    assert bob.ask("list_proposals")["proposals"] == []

    opened = [propose(ann, ["bob"]) for _ in range(limits.OPEN_PROPOSALS)]
    assert propose(ann, ["bob"])["code"] == "too_many_proposals"
    vote(bob, opened[0], False)
    assert propose(ann, ["bob"])["status"] == "open"


def test_the_document_changes_only_by_an_edit_that_passes(relay, voter, mail):
    ann, bob, eve = (voter(relay, name) for name in THREE)
    first, rival = edit(ann, "\ufeff- Tea at 4 é\r\n", 0, rationale="Habit."), edit(eve, "- Coffee", 0)
    assert ann.ask("storage:read")["content"] == ""

    assert bob.ask("storage:vote", proposal_id=first["proposal_id"], approve=True)["status"] == "approved"
    assert vote(bob, rival, True)["code"] == "proposal_closed"
    assert edit(eve, "- Coffee", 0)["code"] == "stale_version"
    vote(bob, edit(eve, "- Coffee", 1), False)
    vote(bob, edit(ann, "5", 1, operation="update", old="4"), True)

    latest = eve.ask("storage:read")
    assert (latest["version"], latest["content"]) == (2, "- Tea at 5 é\n")
    assert eve.ask("storage:read", version=1)["content"] == "- Tea at 4 é\n"
    second, earliest = eve.ask("storage:history")["versions"]
    assert second["commit_hash"] == hashlib.sha256(latest["content"].encode()).hexdigest()
    assert (earliest["version"], earliest["proposer"], earliest["rationale"]) == (1, "ann", "Habit.")
    assert earliest["ballots"] == {"bob": {"approve": True, "comment": ""}}
    assert eve.ask("storage:history", limit=1)["versions"] == [second]
    assert [eve.ask("storage:history", before=number)["versions"] for number in (2, 1, 0)] == [
        [earliest],
        [],
        [],
    ]
    assert kinds(mail(relay, "ann")) == ["storage:commit"] * 2
    assert [(each["type"], each["payload"]["reason"]) for each in mail(relay, "eve")] == [
        ("storage:reject", "invalid"),
        ("storage:reject", "quorum_reject"),
    ]


def test_the_relay_itself_closes_what_is_overdue_or_stale(relay, voter):
    ann, bob = voter(relay, "ann"), voter(relay, "bob")
    overdue, stale = propose(ann, ["bob"], seconds=0.2), edit(ann, "Second.", 0)
    vote(bob, edit(bob, "First.", 0, ["bob", "ann"]), True)
    [passing] = [each for each in ann.ask("list_proposals")["proposals"] if each["proposer"] == "bob"]
    vote(ann, passing, True)

    ann.ask("open_mailbox")
    results = {each["ref"]: each["payload"]["reason"] for each in (ann.receive() for _ in range(4))}

    assert (results[overdue["proposal_id"]], results[stale["proposal_id"]]) == ("timeout", "invalid")


def test_votes_survive_a_kill_and_a_deadline_passes_while_the_relay_is_down(relay, voter, mail):
    ann, bob, _ = (voter(relay, name) for name in THREE)
    question = {"content": "Shall we?", "voters": THREE}
    lasting = ann.post("relay", question, "once", type="proposal")
    vote(bob, lasting, True)
    brief = propose(ann, THREE, seconds=0.5)
    relay.kill()
    time.sleep(max(brief["expires_at"] / 1000 - time.time(), 0))
    relay.start()
    ann, eve = voter(relay, "ann"), voter(relay, "eve")

    assert vote(eve, brief, True)["code"] == "proposal_closed"
    assert ann.post("relay", question, "once", type="proposal")["votes"] == {"approve": 1, "reject": 0}
    assert vote(eve, lasting, True)["status"] == "approved"
    relay.kill()
    relay.start()
    assert [(each["type"], each["ref"], each["payload"]["reason"]) for each in mail(relay, "bob")] == [
        ("proposal", lasting["proposal_id"], None),
        ("proposal", brief["proposal_id"], None),
        ("vote_result", brief["proposal_id"], "timeout"),
        ("vote_result", lasting["proposal_id"], None),
    ]


def test_racing_votes_and_a_kill_give_one_result_each_and_one_new_version(store, voter, mail):
    names = [f"voter-{number}" for number in range(5)]
    with ExitStack() as stack:
        relays = [stack.enter_context(ForkedRelay(store)) for _ in range(2 if "://" in store else 1)]

        def connect_all():
            return {name: voter(relays[number % len(relays)], name) for number, name in enumerate(names)}

        def send_all_votes():
            for proposal_id in ids:
                for number, (name, peer) in enumerate(peers.items()):
                    approve = proposal_id in edits or (int(proposal_id, 16) >> number) % 2 == 1
                    peer.send("relay", {"approve": approve}, type="vote", ref=proposal_id, client_id=name)

        def note_answers(peer, count):
            for answer in (peer.receive() for _ in range(count)):
                if answer["type"] != "error":
                    acknowledged.add((answer["payload"]["proposal_id"], answer["client_id"]))

        peers, ann, acknowledged = connect_all(), voter(relays[-1], "ann"), set()
        edits = {edit(ann, f"Line {number}", 0, names)["proposal_id"]: number for number in range(8)}
        ids = [*(propose(ann, names)["proposal_id"] for _ in range(30)), *edits]
        ids.sort()
        send_all_votes()
        note_answers(peers[names[0]], 10)
        relays[0].kill()
        for peer in peers.values():
            with suppress(ConnectionClosed):
                note_answers(peer, len(ids))
        relays[0].start()
        ann = voter(relays[0], "ann")
        counted = {(id, name) for id in ids for name in status(ann, {"proposal_id": id})["ballots"]}
        assert counted >= acknowledged != set()

        peers = connect_all()
        send_all_votes()
        for peer in peers.values():
            note_answers(peer, len(ids))
        results = mail(relays[0], "ann")
        final = {id: status(ann, {"proposal_id": id}) for id in ids}

        assert sorted(result["ref"] for result in results) == ids
        assert all(result["payload"]["ballots"] == final[result["ref"]]["ballots"] for result in results)
        assert {(id, name) for id in ids for name in final[id]["ballots"]} == acknowledged | counted
        [winner] = [result["ref"] for result in results if result["type"] == "storage:commit"]
        assert ann.ask("storage:read")["content"] == f"Line {edits[winner]}\n"
        assert len(mail(relays[-1], names[1])) == 2 * len(ids)
    assert "Traceback" not in "".join(relay.log for relay in relays)
