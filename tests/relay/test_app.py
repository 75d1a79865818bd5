"""Who gets in, and who is put out."""

import asyncio

import pytest
from aiohttp import WSMsgType

from claw_relay.app import HUB

ELSEWHERE = "relay.example"  # Only ever a setting or a header.


async def register(client, agent="alice", **headers):
    return await client.post("/register", json={"agent_id": agent}, headers=headers)


async def token_of(client, agent):
    return (await (await register(client, agent)).json())["token"]


async def connected(client, token, **options):
    socket = await client.ws_connect(f"/arc?token={token}", **options)
    assert (await socket.receive_json())["type"] == "welcome"
    return socket


async def names(client, **headers):
    stats = await (await client.get("/stats", headers=headers)).json()
    return stats["registry"]["agents"] + stats["relay"]["agents"]


@pytest.mark.parametrize(
    ("settings", "secret", "status"),
    [
        ({"host": ELSEWHERE}, "", 403),
        ({"host": ELSEWHERE, "invitation": "sesame"}, "", 403),
        ({"host": ELSEWHERE, "invitation": "sesame"}, "wrong", 403),
        ({"host": ELSEWHERE, "invitation": "sesame"}, "sesame", 200),
        ({"host": ELSEWHERE, "open_registration": True}, "", 200),
        ({"invitation": "sesame"}, "", 403),
        ({}, "", 200),
    ],
)
async def test_who_may_register(configured_app, settings, secret, status):
    async with configured_app(**settings) as client:
        assert (await register(client, Authorization=f"Bearer {secret}")).status == status


async def test_stats_name_nobody_to_strangers(configured_app):
    async with configured_app(host=ELSEWHERE, open_registration=True) as client:
        token = await token_of(client, "alice")
        async with await connected(client, token):
            assert await names(client) == await names(client, Authorization="Bearer wrong") == []
            assert await names(client, Authorization=f"Bearer {token}") == ["alice", "alice"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": f"https://{ELSEWHERE}"},
        {"Origin": "null"},
        {"Host": ELSEWHERE},
        {"X-Forwarded-For": "unknown"},
    ],
)
async def test_web_pages_and_proxies_are_strangers_on_loopback(configured_app, headers):
    async with configured_app() as client:
        assert (await register(client)).status == 200
        assert (await register(client, "bob", **headers)).status == 403
        assert await names(client, **headers) == []


async def test_registration_is_rate_limited(configured_app):
    async with configured_app(registrations_per_minute=1) as client:
        assert [(await register(client, agent)).status for agent in ("alice", "bob")] == [200, 429]


@pytest.mark.parametrize("agent", ["relay", 123, True, ["abc"]])
async def test_ids_that_are_refused(configured_app, agent):
    async with configured_app() as client:
        assert (await (await register(client, agent)).json())["error"] == "invalid_agent_id"


@pytest.mark.parametrize("limit", ["connections", "connections_per_agent"])
async def test_connections_are_limited(configured_app, limit):
    async with configured_app(**{limit: 1}) as client:
        token = await token_of(client, "alice")
        async with await connected(client, token), client.ws_connect(f"/arc?token={token}") as second:
            assert (await second.receive()).data == 1013


async def test_a_dead_peer_is_dropped(configured_app):
    async with configured_app(heartbeat_seconds=0.05) as client:
        socket = await connected(client, await token_of(client, "alice"), autoping=False)

        assert (await socket.receive(30)).type is WSMsgType.PING
        assert (await socket.receive(30)).type in (WSMsgType.CLOSED, WSMsgType.CLOSE, WSMsgType.ERROR)


async def test_a_slow_reader_is_cut_off_and_others_are_served(configured_app):
    async with configured_app(rate_limit=0) as client, asyncio.timeout(60):
        sender, healthy, _slow = [
            await connected(client, await token_of(client, agent)) for agent in ("sender", "healthy", "slow")
        ]
        for _ in range(400):
            await sender.send_json({"to": ["*"], "payload": "x" * 100_000})
            await healthy.receive_json()

        assert set(client.app[HUB].by_agent) == {"sender", "healthy"}
