"""Races, limits and retention that are out of a wire test's reach. Each box stands for one relay process."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest

from claw_relay import wire
from claw_relay.settings import RelayError, Settings
from claw_relay.store import DirectMessage, open_store
from claw_relay.voting import ballot_box, limits
from claw_relay.voting.ballot_box import BallotBox
from claw_relay.voting.cli import set_known_voters
from claw_relay.voting.document import Edit
from claw_relay.voting.proposal import Ballot
from claw_relay.wire import InvalidMessage

VOTERS = ["bob", "eve", "kim"]
YES = Ballot(True)


@pytest.fixture
async def opened(store):
    async with AsyncExitStack() as stack:

        async def opened(count=1, **choices):
            stores = [await open_store(store, Settings(**choices)) for _ in range(count)]
            for each in stores:
                await stack.enter_async_context(aclosing(each))
            for agent in ["ann", *VOTERS]:
                await stores[0].register(agent, f"digest-{agent}")
            return stores[0], *(BallotBox(each.votes(), lambda event: None) for each in stores)

        yield opened


async def mail(store, agent):
    return [wire.parse(body.decode()) for *_, body in await store.waiting(agent, 0, 1000, 10**7)]


async def outcomes(*steps):
    found = await asyncio.gather(*steps, return_exceptions=True)
    return sorted(each.code if isinstance(each, InvalidMessage) else each.status for each in found)


async def test_of_rival_edits_that_pass_at_once_only_one_is_committed(opened):
    store, *boxes = await opened(3)
    for version in range(10):
        ids = [f"{version}-{number}" for number in range(3)]
        for id in ids:
            await boxes[0].propose(id, "ann", "", ["bob"], 60, Edit("append", id, version))

        votes = [box.vote(id, "bob", YES) for box, id in zip(boxes, ids, strict=True)]

        assert await outcomes(*votes) == ["approved", "proposal_closed", "proposal_closed"]
    assert len((await boxes[0].text_at(10)).split()) == 10
    assert len(await mail(store, "ann")) == 30


async def test_processes_that_find_the_same_deadline_send_one_result(opened):
    store, *boxes = await opened(3)
    for number in range(20):
        await boxes[0].propose(str(number), "ann", "Shall we?", VOTERS, 0, None)

    await asyncio.gather(*(box.close_due() for box in boxes))

    assert len(await mail(store, "ann")) == 20


async def test_processes_together_open_a_repeat_once_and_keep_the_limit(opened, monkeypatch):
    monkeypatch.setattr(ballot_box, "OPEN_PROPOSALS", 2)
    store, *boxes = await opened(3)

    def propose_each(ids):
        return outcomes(
            *(box.propose(id, "ann", "?", VOTERS, 60, None) for box, id in zip(boxes, ids, strict=True))
        )

    assert await propose_each("aaa") == ["open"] * 3
    assert await propose_each("bcd") == ["open", "too_many_proposals", "too_many_proposals"]
    assert len(await mail(store, "bob")) == 2


async def test_a_full_or_revoked_mailbox_holds_up_no_vote(opened):
    store, box = await opened(mailbox_messages=2)
    await box.propose("filler", "ann", "?", ["bob"], 60, None)
    await box.propose("more", "ann", "?", ["bob"], 60, None)
    await box.propose("1", "ann", "?", VOTERS, 60, None)
    await box.vote("1", "kim", YES)
    await store.revoke("kim")

    assert (await box.vote("1", "bob", YES)).status == "approved"
    assert [len(await mail(store, agent)) for agent in VOTERS] == [3, 2, 1]
    await store.acknowledge("bob", [id for _, id, _ in await store.waiting("bob", 0, 10, 10**6)])
    assert await store.with_mail() == {"ann", "eve", "kim"}


async def test_a_mailbox_that_agents_have_filled_still_takes_a_proposal_and_its_result(opened):
    store, box = await opened(mailbox_messages=20)
    letters = [DirectMessage(str(number), str(number), 1, ["bob"], None, b"{}") for number in range(21)]
    assert (await store.put("eve", letters, set()))[-1].outcome == "mailbox_full"

    await box.propose("1", "ann", "?", ["bob"], 60, None)
    await box.vote("1", "bob", YES)

    notices = (await mail(store, "bob"))[20:]
    assert [wire.text_field(notice, "type") for notice in notices] == ["proposal", "vote_result"]


async def test_pruning_forgets_closed_proposals_but_no_open_one_and_no_version(opened, monkeypatch):
    store, box = await opened()
    await box.propose("open", "ann", "?", VOTERS, 60, None)
    for version in range(3):
        await box.propose(f"edit-{version}", "ann", "", ["bob"], 60, Edit("append", "More.", version))
        await box.vote(f"edit-{version}", "bob", YES)

    async def kept():
        return [id for id in ("open", "edit-0", "edit-1", "edit-2") if await box.store.load(id)]

    monkeypatch.setattr(ballot_box, "CLOSED_PROPOSALS", 2)
    await box.prune(0)
    assert await kept() == ["open", "edit-1", "edit-2"]
    await box.prune(wire.now() + 1)
    await store.prune(wire.now() + 1)
    assert await kept() == ["open"]
    assert (len(await box.store.entries(1, 3)), await box.text_at(1)) == (3, "More.\n")
    assert len(await mail(store, "ann")) == 3


async def test_the_operators_voters_replace_those_that_an_edit_names(opened):
    store, box = await opened()

    def edit(id, voters):
        return box.propose(id, "ann", "", voters, 60, Edit("append", "Mine.", 0))

    await edit("before", ["eve"])
    assert (await set_known_voters(box.store, ["Kim, @bob"], False)).endswith("are bob, kim.")

    assert await outcomes(box.vote("before", "eve", YES)) == ["proposal_closed"]
    assert await outcomes(edit("own", ["eve"]), edit("same", ["kim", "bob"])) == ["open", "voters_fixed"]
    assert (await edit("none", [])).voters == ["bob", "kim"]
    assert (await box.propose("question", "ann", "?", ["eve"], 60, None)).voters == ["eve"]
    await store.revoke("kim")
    assert (await edit("fewer", [])).voters == ["bob"]
    await store.revoke("bob")
    assert await outcomes(edit("nobody", ["eve"])) == ["voters_fixed"]
    assert "No voters are fixed" in await set_known_voters(box.store, [], True)
    assert (await edit("after", ["eve"])).voters == ["eve"]


async def test_the_operator_cannot_fix_voters_that_do_not_exist(opened):
    _, box = await opened()
    many = [f"voter-{number}" for number in range(limits.VOTERS + 1)]

    for typed, clear in [
        (["bob", "nobody"], False),
        (["bob"], True),
        ([","], False),
        (many, False),
        (["\udcff"], False),
    ]:
        with pytest.raises(RelayError):
            await set_known_voters(box.store, typed, clear)
    assert (await box.store.head()).voters == ()
