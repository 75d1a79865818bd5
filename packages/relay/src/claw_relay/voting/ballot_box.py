"""Opens, counts and closes proposals.

Each step reads a record, decides in Python, and commits only if nobody has changed the record or the document
meanwhile. The result, its notice and the document's new version are one commit, so there is exactly one result
however many processes race or die.
"""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

import msgspec

from claw_relay import wire
from claw_relay.cluster import Event, Stored
from claw_relay.store.votes import Change, Head, Notice, Version, VoteStore
from claw_relay.voting import document
from claw_relay.voting.document import Edit
from claw_relay.voting.limits import CLOSED_PROPOSALS, OPEN_PROPOSALS
from claw_relay.voting.proposal import Ballot, Proposal
from claw_relay.wire import InvalidMessage

# The store's lists. Open proposals are sorted by their deadline, and closed ones by when they closed.
_OPEN, _OPEN_EDITS, _CLOSED = "open", "open-edits", "closed"
_AT_ONCE = 256

_decode = msgspec.json.Decoder(Proposal).decode


class BallotBox:
    def __init__(self, store: VoteStore, emit: Callable[[Event], None]) -> None:
        self.store = store
        self._emit = emit
        # Spares the votes on one process from retrying against each other. Correctness does not need it.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._swept_head: Head | None = None

    async def propose(
        self, proposal_id: str, proposer: str, text: str, voters: list[str], seconds: float, edit: Edit | None
    ) -> Proposal:
        """If the id is known, this is a repeat, and gives the proposal as it stands."""
        while not (earlier := await self._advance(proposal_id)):
            head = await self.store.head() if edit else None
            if edit and head:
                await self._check_edit(edit, head)
            proposal = Proposal(
                id=proposal_id,
                proposer=proposer,
                voters=await self._voters(proposer, voters, head),
                text=text,
                expires_at=wire.now() + round(seconds * 1000),
                edit=edit,
                fixed_voters=head.voters if head else (),
            )
            own = _made_by(proposer)
            if len(await self.store.listed(own)) >= OPEN_PROPOSALS:
                raise InvalidMessage(
                    f"An agent may have {OPEN_PROPOSALS} open proposals.", "too_many_proposals"
                )
            kind = "storage:proposal" if edit else "proposal"
            change = Change(
                proposal_id,
                0,
                wire.encode(proposal),
                head,
                quota=(own, OPEN_PROPOSALS),
                joins=tuple((name, proposal.expires_at) for name in _lists_of(proposal)),
                notice=_notice(proposal, proposal.voters, kind, proposal.describe()),
            )
            if await self._commit(change):
                return proposal
        return earlier

    async def vote(self, proposal_id: str, voter: str, ballot: Ballot) -> Proposal:
        def cast(proposal: Proposal) -> Proposal:
            return _visible_to(voter, proposal).with_ballot(voter, ballot)

        return _visible_to(voter, await self._advance(proposal_id, cast))

    async def look_up(self, proposal_id: str, agent: str) -> Proposal:
        return _visible_to(agent, await self._advance(proposal_id))

    async def open_ids(self, agent: str) -> list[str]:
        """Of the proposals that the agent made or may vote on."""
        return await self.store.listed(_concerning(agent))

    async def text_at(self, version: int) -> str:
        return await self.store.text(version) if version else ""

    async def close_due(self) -> None:
        """Close the proposals whose time is up, and the edits that can no longer apply."""
        due = await self.store.listed(_OPEN, wire.now())
        head = await self.store.head()
        if head != self._swept_head:
            due += await self.store.listed(_OPEN_EDITS)
        for start in range(0, len(due), _AT_ONCE):
            await asyncio.gather(*map(self._advance, due[start : start + _AT_ONCE]))
        self._swept_head = head

    async def prune(self, before: int) -> None:
        """Forget the proposals that closed earlier. The document's history stays."""
        surplus = (await self.store.listed(_CLOSED))[:-CLOSED_PROPOSALS]
        old = max(await self.store.listed(_CLOSED, before), surplus, key=len)
        for start in range(0, len(old), _AT_ONCE):
            await self.store.forget(_CLOSED, old[start : start + _AT_ONCE])

    async def _check_edit(self, edit: Edit, head: Head) -> None:
        if edit.base_version != head.version:
            raise InvalidMessage(
                f"{document.NAME} is at version {head.version}, not {edit.base_version}. Read it again.",
                "stale_version",
            )
        edit.apply(await self.text_at(head.version))

    async def _voters(self, proposer: str, named: list[str], head: Head | None) -> list[str]:
        """`head` is given for an edit."""
        named = list(dict.fromkeys(named))
        if head and head.voters:
            fixed = await self.store.active(list(head.voters))
            if not fixed:
                raise InvalidMessage(
                    "All the voters that the operator has fixed are revoked.", "voters_fixed"
                )
            if named and set(named) != set(fixed):
                raise InvalidMessage(
                    f"The operator has fixed who votes on {document.NAME}. Name no voters.", "voters_fixed"
                )
            return fixed
        if not named:
            raise InvalidMessage("A proposal must name its voters.")
        if any(voter == wire.EVERYONE or "@" in voter for voter in named):
            raise InvalidMessage("Each voter must be an agent of this relay, named by its id.")
        if head and named == [proposer]:
            raise InvalidMessage(f"An edit of {document.NAME} needs a voter other than its proposer.")
        if unknown := set(named).difference(await self.store.active(named)):
            raise InvalidMessage(f"No agent has the id {min(unknown)!r}.", "unknown_recipient")
        return named

    async def _advance(
        self, proposal_id: str, step: Callable[[Proposal], Proposal] = lambda proposal: proposal
    ) -> Proposal | None:
        """Bring a proposal up to date, and then take a step. None if there is no such proposal."""
        async with self._locks.setdefault(proposal_id, asyncio.Lock()):
            while found := await self.store.load(proposal_id):
                revision, before = found[0], _decode(found[1])
                head = await self.store.head() if before.edit and before.status == "open" else None
                if (closed := before.at(wire.now(), head)) is not before:
                    await self._save(closed, revision, head)
                    continue
                after = step(before)
                if after is before or await self._save(after, revision, head):
                    return after
        return None

    async def _save(self, proposal: Proposal, revision: int, head: Head | None) -> bool:
        change = Change(proposal.id, revision, wire.encode(proposal), head)
        if proposal.status == "open":
            return await self._commit(change)
        now, result, version = wire.now(), proposal.tally(), None
        if not proposal.edit:
            kind = "vote_result"
        elif proposal.status == "rejected":
            kind = "storage:reject"
            result["storage_id"] = document.NAME
        else:
            kind = "storage:commit"
            text = proposal.edit.apply(await self.text_at(proposal.edit.base_version))
            result |= {
                "storage_id": document.NAME,
                "version": proposal.edit.base_version + 1,
                "commit_hash": document.hash_of(text),
                "committed_at": now,
                "rationale": proposal.text,
            }
            version = Version(wire.encode(result), text)
        return await self._commit(
            change._replace(
                joins=((_CLOSED, now),),
                leaves=_lists_of(proposal),
                notice=_notice(proposal, proposal.parties, kind, result),
                version=version,
            )
        )

    async def _commit(self, change: Change) -> bool:
        kept = await self.store.commit(change)
        if kept and change.notice:
            self._emit(Stored(kept, change.notice.body, is_reply=False))
        return kept is not None


def _made_by(agent: str) -> str:
    return f"by:{agent}"


def _concerning(agent: str) -> str:
    return f"for:{agent}"


def _lists_of(proposal: Proposal) -> tuple[str, ...]:
    """The lists that it is in while it is open."""
    lists = (_OPEN, _made_by(proposal.proposer), *map(_concerning, proposal.parties))
    return (*lists, _OPEN_EDITS) if proposal.edit else lists


def _visible_to(agent: str, proposal: Proposal | None) -> Proposal:
    if proposal is None or agent not in proposal.parties:
        raise InvalidMessage("No proposal that you made or may vote on has this id.", "unknown_proposal")
    return proposal


def _notice(proposal: Proposal, to: list[str], kind: str, payload: wire.Fields) -> Notice:
    # It comes from the relay, not from the proposer, so that no agent can forge one.
    # `Connection.understands` counts on `from` being the first field.
    fields = {"from": wire.RELAY, "to": to, "type": kind, "ref": proposal.id, "payload": payload}
    # By a client_id, a client knows that the message is stored.
    fields["client_id"] = f"{kind} {proposal.id}"
    body = wire.stamp(fields, wire.RELAY)
    return Notice(str(fields["id"]), wire.now(), to, body)
