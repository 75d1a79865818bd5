import asyncio
from contextlib import aclosing

from claw_relay.app import HUB
from claw_relay.settings import Settings
from claw_relay.store import open_store
from claw_relay.store.votes import Change


async def test_a_damaged_record_is_reported_and_revoking_still_works(store, configured_app, caplog):
    async with aclosing(await open_store(store, Settings())) as data:
        await data.votes().commit(Change("damaged", 0, b"{", joins=(("open", 0),)))

    async with configured_app(store) as client, asyncio.timeout(30):
        while "DecodeError" not in caplog.text:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        token = (await (await client.post("/register", json={"agent_id": "bob"})).json())["token"]
        async with client.ws_connect(f"/arc?token={token}") as socket:
            await socket.receive()
            await client.app[HUB].store.revoke("bob")

            assert (await socket.receive()).data == 4001
