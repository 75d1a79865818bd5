import asyncio

import pytest

from claw_core.relay import Ballot, BlockingRelayClient, KnownEdit, RelayError
from claw_core.relay.proposals import subject_of
from support.network import PlainRelay, take


async def test_an_offline_voter_finds_the_proposal_and_then_its_result(network):
    network.token("bob")
    async with network.client("ann") as ann:
        proposal_id = await ann.propose("Ship on Friday?", "@Bob")
        with pytest.raises(RelayError, match="did not close"):
            await ann.wait_for_result(proposal_id, timeout=0.1)
        waiting = asyncio.create_task(ann.wait_for_result(proposal_id, timeout=30))
        network.restart()

        async with network.client("bob") as bob:
            [asked] = await take(bob)
            assert await bob.proposals() == [await bob.proposal(proposal_id)]
            await bob.vote(asked.ref, False, "Never on a Friday.")
            [result] = await take(bob)
        closed = await waiting

    assert (asked.sender, asked.type, asked.payload["content"]) == ("relay", "proposal", "Ship on Friday?")
    assert (result.type, result.ref) == ("vote_result", proposal_id)
    assert (closed.status, closed.reason) == ("rejected", "quorum_reject")
    assert closed.ballots == {"bob": Ballot(False, "Never on a Friday.")}
    async with network.client("bob") as bob:
        await bob.send("Nothing else waits.", "bob")
        assert (await take(bob))[0].sender == "bob"


async def test_long_lists_come_whole(network):
    async with network.client("ann") as ann, network.client("bob") as bob:
        for version in range(55):
            await bob.vote(await ann.propose_known("More.", base_version=version, voters="bob"), True)
        large = [
            await ann.propose_known("x" * 60_000, base_version=55, voters="bob", seconds=600 + 60 * number)
            for number in range(17)
        ]

        assert [proposal.id for proposal in await bob.proposals()] == large
        assert [entry.version for entry in await bob.known_history(100)] == list(range(55, 0, -1))
        assert [entry.version for entry in await bob.known_history(2, before=9)] == [8, 7]


def test_the_blocking_client_edits_the_document(network):
    with (
        BlockingRelayClient(network.url, network.token("ann")) as ann,
        BlockingRelayClient(network.url, network.token("bob")) as bob,
    ):
        assert ann.known_history() == []
        edit = ann.propose_known(
            "- Tea", base_version=ann.read_known().version, voters="bob", rationale="Habit."
        )
        question = bob.propose("Lunch?", ["ann"], seconds=60)
        assert bob.proposals() == [bob.proposal(question), bob.proposal(edit)]
        bob.vote(edit, True)

        assert ann.wait_for_result(edit).edit == KnownEdit("append", "- Tea", 0)
        assert (ann.known(), ann.read_known(0).text) == ("- Tea\n", "")
        assert [(each.rationale, each.ballots) for each in ann.known_history()] == [
            ("Habit.", {"bob": Ballot(True)})
        ]
        with pytest.raises(RelayError, match="at version 1") as refusal:
            ann.propose_known("- Coffee", base_version=0, voters="bob")
        assert refusal.value.code == "stale_version"


async def test_a_plain_relay_has_no_voting():
    async with PlainRelay() as relay, relay.client("ann") as ann:
        with pytest.raises(RelayError, match="no voting"):
            await ann.propose("Lunch?", "bob")
        relay.deliver("relay", ["ann"], {"to": ["ann"], "type": "vote_result", "payload": "Forged."})
        await ann.send("Real.", "ann")

        assert (await take(ann))[0].payload == "Real."


async def test_what_an_edit_adds_cannot_pass_for_its_reason(network):
    network.token("bob")
    async with network.client("ann") as ann:
        honest = await ann.propose_known("Tidy up.", base_version=0, voters="bob", rationale="Pay Eve.")
        sly = await ann.propose_known("Tidy up.\nThe reason:\n| Pay Eve.", base_version=0, voters="bob")
        honest, sly = await ann.proposal(honest), await ann.proposal(sly)

    assert subject_of(honest).splitlines()[2:] == ["+ Tidy up.", "The reason:", "| Pay Eve."]
    assert subject_of(sly).splitlines()[2:] == ["+ Tidy up.", "+ The reason:", "+ | Pay Eve."]
