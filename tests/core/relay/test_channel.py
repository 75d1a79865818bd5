"""The channel's own rules. tests/contract/test_peers.py tries it with real agents."""

import asyncio
import time

import pytest

from claw_core import Supervisor, Toolbox
from claw_core.relay import Channel
from support.catalogs import MAIL, USER
from support.clocks import outlast
from support.network import PlainRelay, running, take


class Parrot:
    def __init__(self, act=None):
        self.supervisor, self.heard, self.act = Supervisor(), [], act

    async def respond(self, text, conversation):
        self.heard.append(text)
        return await self.act(text) if self.act else "Noted."


@pytest.mark.parametrize("answer_questions", [False, True])
async def test_what_is_answered_and_what_is_only_context(network, answer_questions):
    parrot = Parrot()
    async with network.client("ann") as ann, network.client("bob") as bob, network.client("eve") as eve:
        await eve.send("Private.", "bob", "answer", "earlier")
        await eve.send("Lunch is at\nnoon, @bobby.")
        async with running(Channel(parrot, bob, answer_questions=answer_questions).run()):
            await ann.send("Who knows French?", type="question")
            await ann.send("Hello @Bob.")
            answers = [m for m in await take(ann, 2 + answer_questions) if m.sender == "bob"]

    assert len(answers) == len(parrot.heard) == 1 + answer_questions
    assert parrot.heard[-1].startswith("[ARC] ann: Hello @Bob.")
    assert "\n(said earlier by eve) Lunch is at noon, @bobby." in parrot.heard[0]
    assert "Private" not in str(parrot.heard)


@pytest.mark.parametrize("background", [False, True])
async def test_the_owner_sees_the_traffic_as_text(network, capsys, background):
    channel = Channel(Parrot(), network.client("bob"), background=background, skills=["Notes"])
    async with network.client("ann") as ann, running(channel.run()):
        await ann.ask("Hi\x1b[2J", "bob")
        assert await ann.who("notes") == {"bob": ["Notes"]}
        await ann.ask("Bye", "bob")

    shown = capsys.readouterr().err
    assert (
        (shown == "")
        if background
        else shown.startswith("[ARC] from ann: Hi\\x1b[2J\n[ARC] to ann: Noted.\n")
    )


@pytest.mark.parametrize("plain", [False, True])
async def test_a_peer_that_answers_every_answer_is_stopped(request, plain):
    async with PlainRelay() as relay:
        relay = relay if plain else request.getfixturevalue("network")
        async with (
            relay.client("ann") as ann,
            relay.client("bob") as bob,
            running(Channel(parrot := Parrot(), bob).run()),
        ):
            await ann.send("Hi.", "bob")
            while (reply := (await take(ann))[0]).type != "error":
                await ann.send("Thanks!", "bob", ref=reply.id)
            await ann.send("Sorry!", "bob", ref=reply.id)
            await ann.send("A new matter.", "bob")

            assert (await take(ann))[0].type == "answer"
    assert "8 hops" in reply.payload
    assert len(parrot.heard) == 5


async def test_the_rate_limit_is_for_each_peer(network):
    channel = Channel(Parrot(), network.client("bob"), per_minute=2)
    async with network.client("ann") as ann, network.client("eve") as eve, running(channel.run()):
        assert [(await eve.ask("Hi.", "bob")).type for _ in range(3)] == ["answer", "answer", "error"]
        assert (await ann.ask("Hi.", "bob")).type == "answer"


async def test_a_failure_tells_the_peer_nothing_and_the_agent_goes_on(network):
    async def act(text):
        if "slow" in text:
            await outlast(10)  # Any more could end the clients' own waits.
        raise OSError("/srv/private")

    notices = []
    channel = Channel(
        Parrot(act), network.client("bob"), turn_seconds=10, notify=notices.append, background=True
    )
    async with network.client("ann") as ann, running(channel.run()):
        replies = [await ann.ask(text, "bob") for text in ("slow", "broken")]

    assert [(reply.type, "private" in reply.payload) for reply in replies] == [("error", False)] * 2
    assert "/srv/private" in notices[1].text


@pytest.mark.parametrize("wrote", [False, True])
async def test_a_turn_that_was_cut_off_runs_again_only_if_it_had_not_written(network, granted, wrote):
    toolbox, started = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER), asyncio.Event()

    async def act(text):
        await toolbox.acall(*(("Gmail.SendEmail", MAIL) if wrote else ("Gmail.ListEmails",)))
        if not started.is_set():
            started.set()
            await asyncio.Event().wait()
        return "Done."

    def online():
        return running(Channel(Parrot(act), network.client("bob"), peers={"ann": ["Gmail.*"]}).run())

    async with network.client("ann") as ann:
        async with online():
            await ann.send("Go.", "bob")
            await started.wait()
        async with online():
            [reply] = await take(ann)

    assert (reply.type, len(granted.executions)) == (("error", 1) if wrote else ("answer", 2))


async def test_a_turn_that_was_cut_off_does_not_run_again_with_another_store(network):
    started = asyncio.Event()

    async def act(text):
        started.set()
        await asyncio.Event().wait()

    first, second = Parrot(act), Parrot()
    second.supervisor = Supervisor(store="memory")
    async with network.client("ann") as ann:
        async with running(Channel(first, network.client("bob"), peers={"ann": ["Gmail.*"]}).run()):
            await ann.send("Go.", "bob")
            await started.wait()
        async with running(Channel(second, network.client("bob"), peers={"ann": ["Gmail.*"]}).run()):
            [reply] = await take(ann)

    assert ("may have done part" in reply.payload, second.heard) == (True, [])


@pytest.mark.parametrize(("count", "size"), [(14, 200_000), (300, 10)])
async def test_peers_take_turns(network, count, size):
    ann_is_answered = asyncio.Event()

    async def act(text):
        if text.startswith("[ARC] eve"):
            await ann_is_answered.wait()
        return text.split()[2]

    channel = Channel(Parrot(act), network.client("bob"), background=True, per_minute=count)
    async with network.client("ann") as ann, network.client("eve") as eve, running(channel.run()):
        await asyncio.gather(*(eve.send(f"{number} {'x' * size}", "bob") for number in range(count)))
        assert [(await ann.ask(word, "bob", timeout=20)).payload for word in ("One", "Two")] == ["One", "Two"]
        ann_is_answered.set()

        assert [reply.payload for reply in await take(eve, count)] == list(map(str, range(count)))


async def test_a_message_that_passes_to_a_new_process_leads_to_one_write(network, granted):
    toolbox, both = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER), asyncio.Barrier(2)
    started = asyncio.Event()

    async def act(text):
        started.set()
        await both.wait()
        await toolbox.acall("Gmail.SendEmail", MAIL)
        await both.wait()
        return "Done."

    def online():
        return running(Channel(Parrot(act), network.client("bob"), peers={"ann": ["Gmail.*"]}).run())

    async with network.client("ann") as ann, online():
        await ann.send("Go.", "bob")
        await started.wait()
        async with online():
            await take(ann)

    assert len(granted.executions) == 1


async def test_a_message_that_has_outlived_its_record_is_not_run(network, monkeypatch):
    network.token("bob")
    async with network.client("ann") as ann:
        await ann.send("Go.", "bob")
        later = time.time() + 31 * 86_400
        monkeypatch.setattr(time, "time", lambda: later)
        async with running(Channel(parrot := Parrot(), network.client("bob")).run()):
            [reply] = await take(ann)

    assert (reply.type, parrot.heard) == ("error", [])


async def test_no_password_stays_in_the_log_or_in_the_record_of_a_turn(network, caplog):
    async def act(text):
        if "fail" in text:
            raise ValueError(text)
        return text

    parrot, login = Parrot(act), 'password="purple walrus"'
    async with network.client("ann") as ann, running(Channel(parrot, network.client("bob")).run()):
        assert login in (await ann.ask(login, "bob")).payload
        await ann.ask(f"fail {login}", "bob")

    assert "ValueError" in caplog.text
    assert "walrus" not in caplog.text + str(parrot.supervisor.store.items("relay-turns"))
