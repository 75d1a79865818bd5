import random

import pytest

from claw_relay.store.votes import Head
from claw_relay.voting.document import Edit
from claw_relay.voting.proposal import Ballot, Proposal
from claw_relay.wire import InvalidMessage


def proposal_for(voters, **more):
    return Proposal(id="1", proposer="ann", voters=voters, text="Shall we?", expires_at=100, **more)


def expected_status(voters, cast):
    """The rule in its own words: it fails when even all who have not yet voted could not carry it."""
    approving = [voter for voter in voters if cast.get(voter) is True]
    silent = [voter for voter in voters if voter not in cast]
    if len(approving) > len(voters) / 2:
        return "approved"
    return "open" if len(approving + silent) > len(voters) / 2 else "rejected"


def test_any_run_of_votes_gives_the_result_of_the_rule_and_then_keeps_it():
    chance, endings = random.Random(7), set()
    for _ in range(1500):
        voters = [f"voter-{number}" for number in range(chance.randint(1, 9))]
        proposal, cast, status, leaning = proposal_for(voters), {}, "open", chance.random()
        for now in sorted(chance.sample(range(130), 14)):
            voter, approve = chance.choice([*voters, "ann"]), chance.random() < leaning
            if now >= 100 and status == "open":
                status = "timeout"
            proposal = proposal.at(now, None)
            if voter == "ann" or (status != "open" and cast.get(voter) != approve):
                with pytest.raises(InvalidMessage):
                    proposal.with_ballot(voter, Ballot(approve))
            else:
                proposal = proposal.with_ballot(voter, Ballot(approve))
                if status == "open":
                    cast[voter] = approve
                    status = expected_status(voters, cast)

            reason = {"timeout": "timeout", "rejected": "quorum_reject"}.get(status)
            assert (proposal.status, proposal.reason) == ("rejected" if reason else status, reason)
            assert {name: ballot.approve for name, ballot in proposal.ballots.items()} == cast
            assert proposal.votes == {"approve": sum(cast.values()), "reject": len(cast) - sum(cast.values())}
        endings.add(status)

    assert endings == {"open", "approved", "rejected", "timeout"}


@pytest.mark.parametrize(
    ("fixed", "head", "reason"),
    [
        ((), Head(3, ()), None),
        ((), Head(4, ()), "invalid"),
        ((), Head(3, ("bob",)), "invalid"),
        (("bob",), Head(3, ("bob",)), None),
        (("bob",), Head(3, ("bob", "eve")), "invalid"),
        (("bob",), Head(3, ()), None),
    ],
)
def test_an_edit_needs_its_version_and_its_voters(fixed, head, reason):
    edit = proposal_for(["bob"], edit=Edit("append", "More.", 3), fixed_voters=fixed)

    assert edit.at(0, head).reason == reason
