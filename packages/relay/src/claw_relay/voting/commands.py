"""The commands of the `voting` extension."""

import hashlib
import secrets
from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from claw_relay import wire
from claw_relay.command import Command, Handlers, read
from claw_relay.settings import ANSWER_BYTES
from claw_relay.voting import document, limits
from claw_relay.voting.document import Edit, Operation
from claw_relay.voting.proposal import Ballot, Proposal
from claw_relay.wire import InvalidMessage

_PROPOSALS_LISTED = 100

_Id = Annotated[str, Meta(max_length=64)]
_Number = Annotated[int, Meta(ge=0, le=2**53)]


class _Terms(Struct, kw_only=True):
    voters: Annotated[list[_Id], Meta(max_length=limits.VOTERS)] = []
    seconds: Annotated[float, Meta(gt=0, le=limits.LONGEST_SECONDS)] = limits.DEFAULT_SECONDS


class _Question(_Terms):
    content: Annotated[str, Meta(max_length=limits.TEXT_CHARACTERS)]


class _OfDocument(Struct, kw_only=True):
    storage_id: Literal["KNOWN.md"] = "KNOWN.md"


class _ProposedEdit(_Terms, kw_only=True):
    storage_id: Literal["KNOWN.md"] = "KNOWN.md"
    operation: Operation
    content: str
    base_version: _Number
    old: str = ""
    rationale: Annotated[str, Meta(max_length=limits.TEXT_CHARACTERS)] = ""


class _Vote(Struct):
    approve: bool
    comment: Annotated[str, Meta(max_length=limits.COMMENT_CHARACTERS)] = ""
    proposal_id: _Id = ""


class _StatusQuery(Struct):
    proposal_id: _Id


class _ListQuery(Struct):
    after: _Id = ""


class _TextQuery(_OfDocument):
    version: _Number | None = None


class _VersionsQuery(_OfDocument):
    limit: Annotated[int, Meta(ge=1)] = limits.VERSIONS_LISTED
    before: _Number | None = None


def _answer_with(command: Command, proposal: Proposal) -> None:
    command.answer("storage:status_response", proposal.describe())


async def _open(command: Command, text: str, terms: _Terms, edit: Edit | None = None) -> None:
    proposer = command.connection.agent
    # The same client_id gives the same id, so a proposal that is sent again opens no second vote.
    key = f"{proposer} {command.client_id or secrets.token_hex()}"
    proposal_id = hashlib.sha256(key.encode()).hexdigest()[:20]
    box = command.hub.ballot_box
    _answer_with(command, await box.propose(proposal_id, proposer, text, terms.voters, terms.seconds, edit))


async def _propose(command: Command) -> None:
    question = read(command.fields, _Question)
    if not question.content.strip():
        raise InvalidMessage("A proposal needs a question in its `content`.")
    await _open(command, question.content, question)


async def _propose_edit(command: Command) -> None:
    given = read(command.fields, _ProposedEdit)
    edit = Edit(given.operation, document.clean(given.content), given.base_version, document.clean(given.old))
    await _open(command, given.rationale, given, edit)


async def _vote(command: Command) -> None:
    vote = read(command.fields, _Vote)
    proposal_id = vote.proposal_id or wire.ref_of(command.fields)
    if not proposal_id:
        raise InvalidMessage("A vote needs the proposal's id, as its `ref` or its `proposal_id`.")
    ballot = Ballot(vote.approve, vote.comment)
    _answer_with(command, await command.hub.ballot_box.vote(proposal_id, command.connection.agent, ballot))


async def _status(command: Command) -> None:
    proposal_id = read(command.fields, _StatusQuery).proposal_id
    _answer_with(command, await command.hub.ballot_box.look_up(proposal_id, command.connection.agent))


async def _list_proposals(command: Command) -> None:
    box, agent = command.hub.ballot_box, command.connection.agent
    after = read(command.fields, _ListQuery).after
    ids = sorted(id for id in await box.open_ids(agent) if id > after)
    found, room = [], ANSWER_BYTES
    for proposal_id in ids[:_PROPOSALS_LISTED]:
        proposal = await box.look_up(proposal_id, agent)
        if proposal.status == "open":
            described = wire.encode(proposal.describe())
            room -= len(described) + 1
            if room < 0:
                break
            found.append(Raw(described))
        after = proposal_id
    command.answer("proposals", {"proposals": found, "next": after if ids and after != ids[-1] else None})


async def _read_document(command: Command) -> None:
    box = command.hub.ballot_box
    wanted = read(command.fields, _TextQuery).version
    head = await box.store.head()
    version = head.version if wanted is None else wanted
    if version > head.version:
        raise InvalidMessage(f"The latest version of {document.NAME} is {head.version}.", "unknown_version")
    text = await box.text_at(version)
    answer = {
        "version": version,
        "content": text,
        "commit_hash": document.hash_of(text),
        "voters": head.voters,
    }
    command.answer("storage:content", {"storage_id": document.NAME, **answer})


async def _list_versions(command: Command) -> None:
    store = command.hub.ballot_box.store
    query = read(command.fields, _VersionsQuery)
    last = (await store.head()).version
    if query.before is not None:
        last = min(last, query.before - 1)
    first = max(last - min(query.limit, limits.VERSIONS_LISTED) + 1, 1)
    entries = await store.entries(first, last) if last >= 1 else []
    versions = wire.within(ANSWER_BYTES, reversed(entries))
    command.answer("storage:versions", {"storage_id": document.NAME, "versions": versions})


VOTING_HANDLERS: Handlers = {
    "proposal": _propose,
    "vote": _vote,
    "list_proposals": _list_proposals,
    "storage:proposal": _propose_edit,
    "storage:vote": _vote,
    "storage:status": _status,
    "storage:read": _read_document,
    "storage:history": _list_versions,
}
