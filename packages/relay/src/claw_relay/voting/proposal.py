"""A proposal, the rule that decides it, and how it is shown to clients. Nothing here does any I/O."""

from typing import Literal

from msgspec import Struct, structs

from claw_relay.store.votes import Head
from claw_relay.voting import document
from claw_relay.voting.document import Edit
from claw_relay.wire import Fields, InvalidMessage

Reason = Literal["quorum_reject", "timeout", "invalid"]


class Ballot(Struct, frozen=True):
    approve: bool
    comment: str = ""


class Proposal(Struct, frozen=True, kw_only=True):
    """The stored record. Times are in Unix milliseconds."""

    id: str
    proposer: str
    voters: list[str]
    #: The question, or the rationale of an edit.
    text: str
    expires_at: int
    edit: Edit | None = None
    #: The voters that the operator had fixed when the edit was proposed.
    fixed_voters: tuple[str, ...] = ()
    ballots: dict[str, Ballot] = {}
    status: Literal["open", "approved", "rejected"] = "open"
    reason: Reason | None = None

    @property
    def parties(self) -> list[str]:
        """Those who may see it, and are sent its result."""
        return list(dict.fromkeys([self.proposer, *self.voters]))

    @property
    def votes(self) -> dict[str, int]:
        approvals = sum(ballot.approve for ballot in self.ballots.values())
        return {"approve": approvals, "reject": len(self.ballots) - approvals}

    def at(self, now: int, head: Head | None) -> "Proposal":
        """Close it if its time is up, or if it is an edit that the document's `head` has left behind."""
        if self.status != "open":
            return self
        if now >= self.expires_at:
            return self._rejected("timeout")
        if self.edit and head:
            has_other_voters = head.voters and head.voters != self.fixed_voters
            if head.version != self.edit.base_version or has_other_voters:
                return self._rejected("invalid")
        return self

    def with_ballot(self, voter: str, ballot: Ballot) -> "Proposal":
        if voter not in self.voters:
            raise InvalidMessage(f"{voter} is not among the proposal's voters.", "not_a_voter")
        if self.ballots.get(voter) == ballot:  # It may be the deciding vote, sent again after a reconnect.
            return self
        if self.status != "open":
            outcome = f"{self.status} ({self.reason})" if self.reason else self.status
            raise InvalidMessage(f"The proposal is closed: it was {outcome}.", "proposal_closed")
        voted = structs.replace(self, ballots={**self.ballots, voter: ballot})
        if 2 * voted.votes["approve"] > len(self.voters):
            return structs.replace(voted, status="approved")
        if 2 * voted.votes["reject"] >= len(self.voters):
            return voted._rejected("quorum_reject")
        return voted

    def describe(self) -> Fields:
        """The payload of `storage:status_response`, and of the notice that asks for votes."""
        if self.edit:
            subject = {"storage_id": document.NAME, "rationale": self.text, **structs.asdict(self.edit)}
        else:
            subject = {"content": self.text}
        return self.tally() | subject | {"expires_at": self.expires_at}

    def tally(self) -> Fields:
        return {
            "proposal_id": self.id,
            "proposer": self.proposer,
            "status": self.status,
            "reason": self.reason,
            "votes": self.votes,
            "quorum": len(self.voters),
            "voters": self.voters,
            "ballots": self.ballots,
        }

    def _rejected(self, reason: Reason) -> "Proposal":
        return structs.replace(self, status="rejected", reason=reason)
