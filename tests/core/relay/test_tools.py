"""The relay tools' own rules. tests/contract/test_peers.py tries them with real agents."""

import asyncio

import pytest

from claw_core import Failed, Supervisor, Unconfirmed
from claw_core.relay.tools import relay_tools
from claw_core.toolbox.run import Run
from support.network import take


async def test_a_question_is_not_sent_again_after_the_client_closed_on_it(network):
    ann = network.client("ann")
    [tool] = [tool for tool in relay_tools(ann, 30) if tool.spec.name == "relay_ask_agent"]
    run = Run(supervisor=Supervisor(approver=lambda call, verdict: True), session_id="thread", step="1")

    def ask():
        return tool.acall(run, {"to": "bob", "message": "Pay the bill."}, "call-1")

    async with network.client("bob") as bob:
        assert isinstance(await ask(), Failed)  # It is not connected, so nothing was sent.
        async with ann:
            asking = asyncio.create_task(ask())
            await take(bob)

        assert isinstance(await asking, Unconfirmed)
        async with ann:
            assert isinstance(await ask(), Unconfirmed)
        assert len(await bob.history()) == 1


async def test_nor_after_a_client_that_connected_on_use_closed_on_it(network):
    ann = network.client("ann", auto_connect=True)
    [tool] = [tool for tool in relay_tools(ann, 30) if tool.spec.name == "relay_ask_agent"]

    async with network.client("bob") as bob:
        asking = asyncio.create_task(tool.acall(Run(), {"to": "bob", "message": "Pay."}, "call-1"))
        await take(bob)
        await ann.close()

        assert isinstance(await asking, Unconfirmed)


@pytest.mark.parametrize(("fields", "kind"), [({"untouched": True}, Failed), ({}, Unconfirmed)])
async def test_an_agents_error_is_a_plain_failure_only_if_it_changed_nothing(network, fields, kind):
    async with network.client("ann") as ann, network.client("bob") as bob:
        [tool] = [tool for tool in relay_tools(ann, 30) if tool.spec.name == "relay_ask_agent"]
        asking = asyncio.create_task(tool.acall(Run(), {"to": "bob", "message": "Pay."}, "call-1"))
        [question] = await take(bob)
        await bob.send("It went wrong.", "ann", "error", question.id, **fields)

        assert isinstance(await asking, kind)
