"""Mail between relays arrives once and in order, whichever of them is killed and whatever the network loses."""

import asyncio
from contextlib import ExitStack, aclosing
from unittest.mock import AsyncMock

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from claw_core.relay import RelayClient
from claw_relay import wire
from claw_relay.federation import link, pairing
from claw_relay.hub import Hub
from claw_relay.settings import MESSAGE_BYTES, MIB, Settings
from claw_relay.store import DirectMessage, open_store
from support.federation import SECRET, Proxy, pair
from support.forked_relay import ForkedRelay
from support.network import take

MESSAGES_PER_FAULT, IN_FLIGHT = 300, 64
FAULTS = [
    "kill home",
    "answers",
    "kill other",
    "requests",
    "answers, then kill home",
    "answers, then kill other",
]


@pytest.fixture(params=["sqlite", "redis"])
def processes(request, tmp_path):
    """Of each relay. On Redis it has two, which both forward its mail."""
    if request.param == "sqlite":
        stores = {"home": [tmp_path / "home.db"], "other": [tmp_path / "other.db"]}
    else:
        url = request.getfixturevalue("redis_url")
        stores = {"home": [f"{url}/0"] * 2, "other": [f"{url}/1"] * 2}
    with ExitStack() as stack:
        running = {
            name: [stack.enter_context(ForkedRelay(each)) for each in own] for name, own in stores.items()
        }
        yield running
    assert not [each.log for own in running.values() for each in own if "Traceback" in each.log]


async def test_through_kills_and_partitions(processes):
    home, other = processes["home"], processes["other"]
    ann = RelayClient(home[0].url, home[0].register("ann"))
    bob = RelayClient(other[-1].url, other[-1].register("bob"))
    room, sends = asyncio.Semaphore(IN_FLIGHT), []

    async def send(number):
        try:
            return await ann.send(number, "bob@other")
        finally:
            room.release()

    async def send_some():
        for _ in range(MESSAGES_PER_FAULT // 2):
            await room.acquire()
            sends.append(asyncio.create_task(send(len(sends))))

    async with asyncio.timeout(150), Proxy(*other) as proxy, ann, bob:
        await pair(home[0].store, "home", "other", proxy.url)
        await pair(other[0].store, "other", "home", home[0].url)
        received = []
        for fault in FAULTS:
            await send_some()
            if (loss := fault.partition(",")[0]) in ("answers", "requests"):
                proxy.loses = loss
                await send_some()
                await proxy.has_lost.wait()
            else:
                await send_some()
            if "kill" in fault:
                victims = processes[fault.rpartition(" ")[2]]
                for victim in victims:
                    victim.kill()
                for victim in victims:
                    await asyncio.to_thread(victim.start)
            proxy.heal()
            received += await take(bob, len(sends) - len(received))
        ids = await asyncio.gather(*sends)
        await ann.send("end", "bob@other")
        [last] = await take(bob)

    assert len(ids) == len(FAULTS) * MESSAGES_PER_FAULT
    assert [(message.id, message.payload) for message in received] == list(
        zip(ids, range(len(ids)), strict=True)
    )
    assert last.payload == "end"


async def test_the_other_relay_stores_a_repeated_batch_once(processes, join):
    """claw's client drops a repeat by itself, so this test reads the mailbox with a bare one."""
    home, other = processes["home"], processes["other"]
    ann, bob = join(home[0], "ann"), join(other[0], "bob")
    async with Proxy(*other) as proxy:
        await pair(home[0].store, "home", "other", proxy.url)
        await pair(other[0].store, "other", "home", home[0].url)
        proxy.loses = "answers"
        ann.post("bob@other", "first", "1")
        await proxy.has_lost.wait()
        other[0].kill()
        await asyncio.to_thread(other[0].start)
        proxy.heal()
        ann.post("bob@other", "second", "2")
        bob = join(other[0], "bob")
        bob.ask("open_mailbox")

        assert await asyncio.to_thread(bob.payloads, 2) == ["first", "second"]


async def test_a_sender_whose_mailbox_is_full_is_still_told_of_undelivered_mail(store):
    await pair(store, "home", "other", "ws://127.0.0.1:9")
    settings = Settings(mailbox_messages=1)
    async with aclosing(await open_store(store, settings)) as data:
        await data.register("ann", "digest")
        body = wire.stamp({"to": ["bob@other"], "payload": "Hello", "client_id": "1"}, "ann")
        await data.put("ann", [DirectMessage("1", "one@home", 1, ["@other"], None, body)], set())
        await data.put("ann", [DirectMessage("2", "filler", 1, ["ann"], None, b"{}")], set())
        await pairing.end(data.pairings(), "other")

        outbound = Hub(data, settings).outbound
        async with asyncio.timeout(30):
            while await data.pairings().all():
                await outbound.refresh()
        await outbound.close()

        [error] = await data.replies("ann", ["one@home"], 1000)
        assert wire.text_field(wire.parse(error.decode()), "undelivered") == "pairing_ended"


async def forward_all(url, payloads):
    """Run the link to the relay at `url` until it has taken these messages."""
    async with aclosing(await open_store("memory", Settings())) as data:
        await data.pairings().save(pairing.new_pairing("other", "home", url, SECRET, None))
        for number, payload in enumerate(payloads):
            body = wire.stamp({"to": ["bob@other"], "payload": payload}, "ann")
            await data.put("ann", [DirectMessage(str(number), str(number), 1, ["@other"], None, body)], set())
        outbound = Hub(data, Settings()).outbound
        await outbound.refresh()
        try:
            async with asyncio.timeout(30):
                while await data.pairings().waiting("other"):  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
        finally:
            await outbound.close()


async def test_a_backlog_passes_a_proxy_that_takes_one_mebibyte_as_nginx_does():
    received = []

    async def accept(request):
        _, *forwards = await request.json()
        received.extend(each["original_message"]["payload"] for each in forwards)
        results = ["accepted"] * len(forwards)
        return web.json_response({"type": "federation:peer", "relay_id": "other", "results": results})

    app = web.Application(client_max_size=MIB)
    app.router.add_post("/federation", accept)
    payloads = ["x" * 1950] * 255 + ["x" * MESSAGE_BYTES] * 6
    async with TestServer(app, host="127.0.0.1") as server:
        await forward_all(f"ws://127.0.0.1:{server.port}", payloads)

    assert received == payloads


async def test_a_link_reports_an_unexpected_error_and_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(link, "exchange", AsyncMock(side_effect=[KeyError, KeyError, ["accepted"]]))

    await forward_all("ws://127.0.0.1:9", ["Hello"])

    assert "KeyError" in caplog.text
