"""An agent of a paired relay, as claw's client, channel, tools and teams see it."""

import asyncio

import pytest

from claw_core import Failed, Supervisor
from claw_core.relay import BlockingRelayClient, Channel, RelayError
from claw_core.relay.message import checked_address
from claw_core.relay.tools import relay_tools
from claw_core.supervision.markers import from_peer
from claw_core.supervision.policy.builtin_hooks import mentions
from claw_core.supervision.policy.peers import current_peer
from claw_core.teams import RemoteAgent, Team
from claw_core.toolbox.run import Run
from support.federation import pair_both
from support.forked_relay import ForkedRelay
from support.network import Network, running


@pytest.fixture
async def other(network, tmp_path):
    with ForkedRelay(tmp_path / "other.db") as process:
        await pair_both(network.process, process)
        yield Network(process)


class Mirror:
    async def respond(self, text, conversation):
        return f"{text} | {conversation} | {' '.join(current_peer().tools)}"


async def test_bob_of_another_relay_has_none_of_the_local_bobs_rights(network, other):
    peers = {
        "bob": ["Local"],
        "*": ["AllLocal"],
        "Eve@Other": ["Eve"],
        "*@other": ["AllOther"],
        "*@third": ["No"],
    }
    channel = Channel(Mirror(), network.client("ann"), peers=peers, background=True)
    async with (
        network.client("bob") as bob,
        other.client("bob") as far_bob,
        other.client("eve") as eve,
        running(channel.run()),
    ):
        answers = [
            await bob.ask("Hi", "ann"),
            await far_bob.ask("Hi", "ann@home"),
            await eve.ask("Hi", "@Ann@Home"),
        ]

    assert [answer.text for answer in answers] == [
        "[ARC] bob: Hi | arc:ann:bob | Local AllLocal",
        "[ARC] bob@other: Hi | arc:ann:bob@other | AllOther",
        "[ARC] eve@other: Hi | arc:ann:eve@other | Eve AllOther",
    ]


async def test_he_is_not_told_what_only_this_relays_agents_can_read(network, other):
    channel = Channel(Mirror(), network.client("ann"), known=True, background=True)
    async with network.client("bob") as bob, network.client("eve") as eve, other.client("bob") as far_bob:
        proposal = await bob.propose_known("The safe's code is 1234.", base_version=0, voters=["eve"])
        await eve.vote(proposal, True)
        async with running(channel.run()):
            await eve.ask("Are you there?", "ann")
            await eve.send("Lunch is at noon.")
            near, far = await bob.ask("Hi", "ann"), await far_bob.ask("Hi", "ann@home")

    assert "1234" in near.text and "noon" in near.text
    assert far.text == "[ARC] bob@other: Hi | arc:ann:bob@other | "


async def test_a_burst_after_a_partition_waits_and_is_not_refused(network, other):
    notices = asyncio.Queue()
    channel = Channel(Mirror(), network.client("ann"), per_minute=1, notify=notices.put_nowait)
    async with network.client("bob") as bob, other.client("bob") as far_bob, running(channel.run()):
        await far_bob.ask("One", "ann@home")
        await far_bob.send("Two", "ann@home")
        while (await notices.get()).text != "Two":
            pass
        answers = [await bob.ask(text, "ann") for text in ("One", "Two")]

    later = [notices.get_nowait() for _ in range(notices.qsize())]
    assert [answer.type for answer in answers] == ["answer", "error"]
    assert [notice.peer for notice in later if notice.kind == "problem"] == ["bob"]


async def test_he_cannot_answer_in_the_local_bobs_place(network, other):
    async with network.client("ann") as ann, network.client("bob") as bob, other.client("bob") as far_bob:
        asking = asyncio.create_task(ann.ask("Shall I pay?", "bob"))
        question = await anext(bob)
        await far_bob.send("Yes.", "ann@home", "answer", question.id)
        assert (await anext(ann)).sender == "bob@other"
        await bob.send("No.", "ann", "answer", question.id)

        assert (await asking).text == "No."


async def test_a_team_delegates_across_relays(network, other):
    channel = Channel(Mirror(), other.client("bob"), peers={"ann": ["Local"]}, background=True)
    async with network.client("ann") as ann, running(channel.run()):
        team = Team({"bob": RemoteAgent(ann, "bob@other")})
        task = await team.delegate("lead", "bob", "Sum up.")

    assert task.output.startswith("[ARC] ann@home: Sum up.")
    assert task.output.rstrip().endswith("| arc:bob:ann@home |")


async def test_the_tools_reach_a_paired_relay_and_learn_of_a_refusal(network, other):
    run = Run(supervisor=Supervisor(approver=lambda call, verdict: True))
    async with (
        network.client("ann") as ann,
        running(Channel(Mirror(), other.client("bob"), background=True).run()),
    ):
        tools = {tool.spec.name: tool for tool in relay_tools(ann, 30)}
        listed = await tools["relay_list_agents"].acall(run, {}, "1")
        answered = await tools["relay_ask_agent"].acall(run, {"to": "bob@other", "message": "Hi"}, "2")
        refused = await tools["relay_ask_agent"].acall(run, {"to": "nobody@other", "message": "Hi"}, "3")

    assert listed.value["paired_relays"] == ["other"]
    assert answered.value["answer"].startswith("[ARC] ann@home: Hi")
    assert isinstance(refused, Failed)


async def test_a_script_and_the_command_reach_it(claw, network, other, monkeypatch):
    monkeypatch.setenv("ARC_RELAY", network.url)
    monkeypatch.setenv("ARC_TOKEN", network.token("ann"))
    with BlockingRelayClient(other.url, other.token("bob")) as bob:
        sent = claw("relay", "send", "Hi", "--to", "bob@other")
        message = next(bob)

        assert (message.id, message.sender) == (sent.out.strip(), "ann@home")
        assert (bob.relays(), claw("relay", "relays", "--json").json) == (["home"], ["other"])
        assert "must be paired" in claw("relay", "send", "Hi", "--to", "bob@third").err


def test_an_address_never_reads_as_a_local_id():
    longest = "b" * 64
    assert from_peer(f"{longest}@other", "Hi") == f"[ARC] {longest}@other: Hi"
    assert not mentions("Ask @bob@other.", "bob")
    for wrong in ("bob@", "bob@a@b", "*@other", "relay@other", "bob@example.com", None):
        with pytest.raises(RelayError):
            checked_address(wrong)
