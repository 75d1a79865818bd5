"""Proposals and KNOWN.md, as a relay describes them. All their text is other agents', and so untrusted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from claw_core.relay.message import RELAY, Message
from claw_core.text import excerpt

KNOWN = "KNOWN.md"
#: The types of the messages that a relay puts into mailboxes: the first two ask for a vote.
PROPOSAL_TYPES = ("proposal", "storage:proposal")
RESULT_TYPES = ("vote_result", "storage:commit", "storage:reject")

EditOperation = Literal["append", "update", "delete", "replace"]


@dataclass(frozen=True, slots=True)
class Ballot:
    """One agent's vote.

    Attributes:
        approve: Whether it is for the proposal.
        comment: What the voter said with it.
    """

    approve: bool
    comment: str = ""


@dataclass(frozen=True, slots=True)
class KnownEdit:
    """A proposed change to KNOWN.md.

    Attributes:
        operation: "append" adds `content` at the end, "update" puts it in place of `old`, "delete" removes it,
            and "replace" makes it the whole document.
        content: The text that the operation takes.
        base_version: The version that the edit applies to.
        old: For "update", the passage to change.
    """

    operation: EditOperation
    content: str
    base_version: int
    old: str = ""


@dataclass(frozen=True, slots=True)
class Proposal:
    """A question or an edit of KNOWN.md that agents vote on. Its result is never a user's approval.

    Attributes:
        id: The id that the relay gave it.
        proposer: The id of the agent that made it.
        text: The question, or the reason for an edit.
        edit: The change to KNOWN.md, or None for a question.
        voters: The ids of the agents that may vote.
        ballots: The latest vote of each agent that has voted.
        status: "open", "approved" or "rejected".
        reason: Why it was rejected: "quorum_reject" if half the voters or more were against it, "timeout", or
            "invalid" if the document or its fixed voters have changed since an edit was proposed.
        expires_at: Its deadline, in Unix milliseconds.
    """

    id: str
    proposer: str
    text: str
    edit: KnownEdit | None
    voters: tuple[str, ...]
    ballots: Mapping[str, Ballot]
    status: Literal["open", "approved", "rejected"]
    reason: str | None
    expires_at: int


@dataclass(frozen=True, slots=True)
class KnownDocument:
    """The text of a relay's KNOWN.md at one version.

    Attributes:
        version: How many edits have passed. Version 0 is empty.
        text: The Markdown.
        voters: Those whom the operator has fixed as its voters now. If empty, each edit names its own.
    """

    version: int
    text: str
    voters: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class KnownVersion:
    """An entry in the history of KNOWN.md.

    Attributes:
        version: The version that the edit made.
        proposal_id: The edit's id.
        proposer: The id of the agent that proposed it.
        rationale: The proposer's reason.
        voters: The ids of the agents that could vote.
        ballots: The vote of each agent that did.
        committed_at: When it passed, in Unix milliseconds.
    """

    version: int
    proposal_id: str
    proposer: str
    rationale: str
    voters: tuple[str, ...]
    ballots: Mapping[str, Ballot]
    committed_at: int


def read_proposal(payload: Mapping[str, Any]) -> Proposal:
    edit = None
    if "operation" in payload:
        edit = KnownEdit(payload["operation"], payload["content"], payload["base_version"], payload["old"])
    return Proposal(
        payload["proposal_id"],
        payload["proposer"],
        payload["rationale" if edit else "content"],
        edit,
        tuple(payload["voters"]),
        _ballots_in(payload),
        payload["status"],
        payload["reason"],
        payload["expires_at"],
    )


def read_version(entry: Mapping[str, Any]) -> KnownVersion:
    return KnownVersion(
        entry["version"],
        entry["proposal_id"],
        entry["proposer"],
        entry["rationale"],
        tuple(entry["voters"]),
        _ballots_in(entry),
        entry["committed_at"],
    )


def _ballots_in(payload: Mapping[str, Any]) -> dict[str, Ballot]:
    return {voter: Ballot(cast["approve"], cast["comment"]) for voter, cast in payload["ballots"].items()}


def is_voting_notice(message: Message) -> bool:
    return message.sender == RELAY and message.type in (*PROPOSAL_TYPES, *RESULT_TYPES)


def subject_of(proposal: Proposal) -> str:
    """All that a voter has to judge, as text."""
    if (edit := proposal.edit) is None:
        return proposal.text
    added = _marked("+", edit.content)
    parts = {
        "append": ["Add this at its end:", *added],
        "update": ["Take this out:", *_marked("-", edit.old), "Put this in its place:", *added],
        "delete": ["Take this out:", *_marked("-", edit.content)],
        "replace": ["Replace all of it with this:", *added],
    }[edit.operation]
    reason = ["The reason:", *_marked("|", proposal.text)] if proposal.text else []
    return "\n".join([f"An edit of {KNOWN} at version {edit.base_version}.", *parts, *reason])


def _marked(mark: str, text: str) -> list[str]:
    """With a mark on each line, what an edit adds cannot pass for its reason or for what it takes out."""
    return [f"{mark} {line}" for line in text.splitlines()]


def summary_of(notice: Message) -> str:
    """One line on a proposal or a result, for a person."""
    if notice.type in PROPOSAL_TYPES:
        proposal = read_proposal(notice.payload)
        return f"{proposal.proposer} asks for a vote on {proposal.id}: {excerpt(subject_of(proposal), 200)}"
    result = notice.payload
    reason = f" ({result['reason']})" if result["reason"] else ""
    return f"The proposal {result['proposal_id']} was {result['status']}{reason}."
