import asyncio
import logging

import pytest

from claw_core.relay import BlockingRelayClient, RelayClient, RelayError, register
from support.clocks import skip
from support.network import PlainRelay, running, take


async def echo(client):
    async for message in client:
        await client.send("Not the answer.", message.sender)
        await client.send({"echo": message.payload}, message.sender, "answer", message.id)


@pytest.fixture(params=["claw", "plain"])
async def any_relay(request):
    if request.param == "claw":
        yield request.getfixturevalue("network")
    else:
        async with PlainRelay() as relay:
            yield relay


@pytest.mark.parametrize("payload", [None, {"big": 2**70, "float": 1.0, "text": "é\u2028"}])
async def test_a_message_arrives_unchanged(any_relay, payload):
    async with any_relay.client("ann") as ann, any_relay.client("bob") as bob:
        sent = await ann.send(payload, to=["bob"], type="data", ref="earlier")
        await ann.send("To all.")
        broadcast, direct = sorted(await take(bob, 2), key=lambda message: message.to)

        assert sent == (direct.id if ann.extensions else None)
    assert (direct.sender, repr(direct.payload), direct.type, direct.ref) == (
        "ann",
        repr(payload),
        "data",
        "earlier",
    )
    assert broadcast.is_broadcast


async def test_each_question_gets_its_own_answer(any_relay):
    async with any_relay.client("ann") as ann, any_relay.client("bob") as bob, running(echo(bob)):
        answers = await asyncio.gather(*(ann.ask(number, "bob", timeout=20) for number in range(5)))

        assert [answer.payload for answer in answers] == [{"echo": number} for number in range(5)]
        assert {message.payload for message in await take(ann, 5)} == {"Not the answer."}


async def test_only_the_one_who_was_asked_can_answer(network):
    async with network.client("ann") as ann, network.client("bob") as bob, network.client("eve") as eve:
        asking = asyncio.create_task(ann.ask("?", "bob", timeout=10))
        [question] = await take(bob)
        await eve.send("Forged.", "ann", "answer", question.id)
        assert [message.payload for message in await take(ann)] == ["Forged."]
        skip(asyncio.get_running_loop(), 10)

        with pytest.raises(RelayError, match="bob did not answer within 10 s"):
            await asking


async def test_a_script_sends_and_asks_without_deafening_the_listener(network):
    async with network.client("ann") as listener, network.client("bob") as bob, running(echo(bob)):
        listening = asyncio.create_task(take(listener))

        def script():
            with BlockingRelayClient(network.url, network.token("ann")) as client:
                return client.ask("Hello?", "bob", timeout=20).payload

        assert await asyncio.to_thread(script) == {"echo": "Hello?"}
        assert (await listening)[0].payload == "Not the answer."


async def test_a_message_waits_until_the_program_has_dealt_with_it(network):
    bob = network.client("bob")
    async with network.client("ann") as ann:
        for number in range(3):
            await ann.send(number, "bob")

    with pytest.raises(ZeroDivisionError):
        async with bob:
            async for message in bob:
                assert 1 / (1 - message.payload)
    async with bob:
        assert (await take(bob))[0].payload == 1
    async with bob:
        assert (await take(bob))[0].payload == 2
        assert [message.payload for message in await bob.history()] == [0, 1, 2]


async def test_the_same_key_arrives_once(network):
    async with network.client("ann") as ann, network.client("bob") as bob:
        ids = [await ann.send(text, "bob", key=text) for text in ("first", "first", "second")]

        assert [message.id for message in await take(bob, 2)] == [ids[0], ids[2]]
        assert ids[0] == ids[1]


async def test_after_a_restart_it_sends_subscribes_and_announces_again(network):
    async with network.client("ann") as ann, network.client("bob") as bob:
        await ann.announce(["French", "Proofreading"])
        await ann.subscribe("bob")
        network.process.kill()
        sending = asyncio.create_task(ann.send("Still there?", "bob"))
        await asyncio.to_thread(network.process.start)

        assert (await take(bob))[0].id == await sending
        assert await bob.who("french") == {"ann": ["French", "Proofreading"]}
        assert await ann._command("list_subscriptions", {}, "subscriptions") == {"agents": ["bob"]}


async def test_a_plain_relays_duplicates_and_oddities_are_dropped():
    async with PlainRelay() as relay, relay.client("ann") as ann:
        await ann.subscribe("bob")
        twice = '{"id": "1", "from": "bob", "to": ["*", 5], "payload": "once", "type": [], "ref": {}}'
        for frame in (twice, twice, "null", "{", b"\xff", '{"from": 1}', "[" * 100_000):
            await relay.sockets["ann"].send(frame)
        relay.deliver("bob", ["ann"], {"to": ["ann"], "type": "welcome", "payload": "last"})

        assert [message.payload for message in await take(ann, 2)] == ["once", "last"]
        with pytest.raises(RelayError, match="plain ARC relay"):
            await ann.who()


async def test_refusals_reach_the_sender(network):
    async with network.client("ann") as ann:
        refused = {
            "unknown_recipient": ("Hi.", "nobody"),
            "invalid_agent_id": ("Hi.", "relay"),
        }
        for code, arguments in refused.items():
            with pytest.raises(RelayError) as error:
                await ann.send(*arguments)
            assert error.value.code == code
        for payload, cause in [
            ("x" * 2**21, "limit"),
            ({1j}, "plain JSON"),
            (network.token("ann"), "tokens"),
        ]:
            with pytest.raises(RelayError, match=cause):
                await ann.send(payload)
        assert await ann.send("Hi.")


async def test_a_bad_token_or_an_absent_relay_fails_at_once(network):
    with pytest.raises(RelayError, match="refused the token"):
        await RelayClient(network.url, "tok_wrong_and_long").connect()
    client = network.client("ann")
    network.process.kill()
    with pytest.raises(RelayError, match="Is the relay running"):
        await client.connect()


async def test_a_token_that_stops_working_ends_the_listening(network, tmp_path):
    async with network.client("ann") as ann:
        network.process.store = str(tmp_path / "empty.db")
        await asyncio.to_thread(network.restart)

        with pytest.raises(RelayError, match="refused the token"):
            await take(ann)


async def test_nothing_connects_unless_asked(network):
    with pytest.raises(RelayError, match="auto_connect"):
        await network.client("ann").send("Hi.")
    client = network.client("ann", auto_connect=True)
    assert await client.send("Hi.")
    await client.close()


async def test_the_token_is_in_no_log_or_repr(network, caplog):
    with caplog.at_level(logging.DEBUG):
        registration = await asyncio.to_thread(register, network.url, " Ann ")
        async with RelayClient(network.url, registration.token) as ann:
            await ann.ping()

    assert registration.agent_id == "ann"
    assert registration.token not in f"{caplog.text}{ann!r}{vars(ann)}{registration}"


@pytest.mark.parametrize("auto_connect", [False, True])
async def test_closing_ends_a_loop_that_is_busy(network, auto_connect):
    async with network.client("bob", auto_connect=auto_connect) as bob, asyncio.timeout(30):
        await bob.send("Stop.", "bob")
        async for _ in bob:
            await bob.close()

        assert bob.loop is None


async def test_what_the_relay_could_not_answer_fails_at_once(network):
    async with network.client("ann", timeout=30) as ann:
        for work in (ann.send("Hi.", key="k" * 65), ann.send("Hi.", key=5), ann.announce(["x" * 2**21])):
            with pytest.raises(RelayError) as error:
                await work
            assert error.value.code == "invalid_message"


async def test_an_unexpected_error_that_ends_the_listening_is_logged(network, caplog):
    async with network.client("ann") as ann, network.client("bob") as bob:
        bob.on_early_cancel = lambda message: 1 / 0
        await ann.send({}, "bob", "cancel", "earlier")

        async for _ in bob:
            pass
        assert "ZeroDivisionError" in caplog.text
