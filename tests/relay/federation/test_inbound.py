"""The test plays the paired relay `other`."""

import asyncio
import json
from contextlib import aclosing

import httpx
import pytest

from claw_relay.federation.pairing import new_pairing
from claw_relay.settings import Settings
from claw_relay.store import open_store
from support.federation import SECRET, pair

KEY = new_pairing("home", "other", "ws://127.0.0.1:9", SECRET, None).sending_key
BEARER = {"Authorization": f"Bearer {KEY}"}


def forward(number, sender="bob", to=("ann@home",), origin="other", **fields):
    message = {"from": sender, "to": to, "payload": number, **fields}
    frame = {"message_id": f"m{number}@{origin}", "source_relay": origin, "original_message": message}
    return {"type": "federation:forward", **frame}


def post(relay, frames, headers=BEARER):
    return httpx.post(
        f"{relay.http}/federation", json=frames, headers=headers, trust_env=False, verify=False, timeout=30
    )


async def test_a_relay_speaks_only_for_its_own_agents_and_only_to_ours(relay, join):
    ann, cat = join(relay, "ann"), join(relay, "cat", "")
    await pair(relay.store, "home", "other", relay.url)
    await pair(relay.store, "home", "third", relay.url, SECRET + "3")
    refused = [
        *(forward(1, sender) for sender in ("bob@third", "bob@home", "relay", "", "Bob", "*", 7, None)),
        *(
            forward(2, to=[name])
            for name in ("dan@third", "*", "*@home", "relay@home", "@third", "ann", "ann@other")
        ),
        forward(3, to=["ann@home", "dan@third"]),
        forward(4, to=["ann@home@third"]),
        forward(5, origin="third"),
        forward(6) | {"message_id": "m6"},
        forward(7) | {"message_id": "m7@home"},
        forward(8) | {"original_message": []},
        forward(9, padding="x" * 300_000),
        forward(10, deep=json.loads("[" * 70 + "]" * 70)),
    ]
    good = forward(11, to=["ann@home", "cat"], id="forged", ts=1, extra=[1])

    answer = post(relay, [{"type": "federation:peer", "relay_id": "other"}, *refused, good]).json()

    assert answer["results"] == ["invalid_message"] * len(refused) + ["accepted"]
    ann.ask("open_mailbox")
    message = ann.receive()
    assert message.pop("ts") > 1
    assert message == {
        "id": "m11@other",
        "from": "bob@other",
        "to": ["ann", "cat@other"],
        "payload": 11,
        "extra": [1],
        "client_id": "m11",
    }
    assert ann.drain() == cat.drain() == []


def test_strangers_and_plain_text_are_refused(relay, join, tokens):
    ann = join(relay, "ann")
    own = asyncio.run(pair(relay.store, "home", "other", relay.url))
    keys = ["", SECRET, tokens["ann"], own.sending_key, own.receiving_digest]

    assert {
        post(relay, [forward(1)], {"Authorization": f"Bearer {key}".strip()}).status_code for key in keys
    } == {401}
    assert post(relay, [forward(1)], BEARER | {"X-Forwarded-Proto": "http"}).status_code == 403
    assert [post(relay, body).status_code for body in ({}, [7], ["x" * 2_200_000])] == [400, 400, 413]
    assert ann.ask("history")["messages"] == []
    assert post(relay, [], BEARER | {"X-Forwarded-Proto": "https"}).json()["relay_id"] == "home"
    # An outbox is no agent.
    assert httpx.get(f"{relay.http}/stats", trust_env=False, timeout=30).json()["registry"]["agents"] == [
        "ann"
    ]
    assert ann.post("@other", "Hi", "1")["code"] == "unknown_recipient"
    assert ann.ask("proposal", content="Lunch?", voters=["ann", "bob@other"])["code"] == "invalid_message"
    tokens["outbox"] = "@other"
    with pytest.raises(Exception, match="4001"):
        join(relay, "outbox")


async def test_a_refusal_is_final_so_that_a_repeat_cannot_overtake(store, configured_app):
    await pair(store, "home", "other", "ws://127.0.0.1:9")
    async with (
        configured_app(store, mailbox_messages=1) as http,
        aclosing(await open_store(store, Settings())) as data,
    ):

        async def results(frames):
            return (await (await http.post("/federation", json=frames, headers=BEARER)).json())["results"]

        await data.register("ann", "a")
        batch = [forward(1), forward(2), forward(3, to=["dan@home"])]
        assert await results(batch) == ["accepted", "mailbox_full", "unknown_recipient"]
        await data.acknowledge("ann", ["m1@other"])
        await data.register("dan", "d")

        assert await results(batch) == ["accepted", "mailbox_full", "unknown_recipient"]
        assert await data.with_mail() == set()


async def test_a_relay_over_its_rate_gets_results_for_only_the_first_messages(tmp_path, configured_app):
    await pair(store := str(tmp_path / "relay.db"), "home", "other", "ws://127.0.0.1:9")
    async with configured_app(store, rate_limit=1) as http:
        answer = await http.post("/federation", json=list(map(forward, range(50))), headers=BEARER)

        assert 10 <= len((await answer.json())["results"]) < 50
