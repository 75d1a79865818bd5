import asyncio
import subprocess
import sys
import threading

import pytest

from claw_core import Rule, Supervisor
from claw_core.relay import Channel, RelayError
from claw_core.teams import Plan, RemoteAgent, Roundtable, Step, Team, run_plan
from claw_core.teams.members import as_participant
from support.catalogs import MAIL
from support.clocks import skip
from support.forked_relay import ForkedRelay
from support.network import Network, PlainRelay, running
from support.teams import ASK, Slow, online


@pytest.mark.parametrize("answer_was_taken", [False, True])
async def test_over_the_relay_a_task_is_neither_lost_nor_run_twice(network, answer_was_taken):
    bob = Slow()
    async with running(Channel(bob, network.client("bob"), background=True).run()):
        async with network.client("ann") as ann:
            handle = Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Go.")
            await bob.started.wait()
            await handle.pause()
            await asyncio.to_thread(network.restart)
            bob.go.set()
            if answer_was_taken:
                await anext(ann)
        async with network.client("ann") as ann:
            [task] = await asyncio.gather(*Team({"bob": RemoteAgent(ann, "bob")}, task_seconds=30).resume())

    assert (task.state, task.output, bob.runs) == ("completed", "Done.", 1)


async def test_cancelling_stops_a_remote_agent(network):
    bob = Slow()
    async with (
        network.client("ann") as ann,
        running(Channel(bob, network.client("bob"), background=True).run()),
    ):
        handle = Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Go.")
        await bob.started.wait()
        handle.cancel()

        await asyncio.wait_for(bob.stopped.wait(), 20)
        bob.go.set()
        assert (await ann.ask("Still there?", "bob")).payload == "Done."


async def test_a_remote_agent_can_ask_for_input(network):
    bob = as_participant(
        "bob", lambda text: "Blue it is." if "blue" in text else "**Input required:** Which colour?"
    )
    async with (
        network.client("ann") as ann,
        running(Channel(bob, network.client("bob"), background=True).run()),
    ):
        handle = Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Paint it.")

        assert (await handle).output == "Which colour?"
        assert (await handle.provide_input("blue")).output == "Blue it is."


async def test_closing_the_client_leaves_a_remote_task_to_be_resumed(network):
    started, go = asyncio.Event(), asyncio.Event()

    async def bob(text):
        started.set()
        await go.wait()
        return "Done."

    async with online(network, bob):
        async with network.client("ann") as ann:
            handle = Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Go.")
            await started.wait()
        with pytest.raises(RelayError):
            await handle
        go.set()
        async with network.client("ann") as ann:
            [task] = await asyncio.gather(*Team({"bob": RemoteAgent(ann, "bob")}).resume())

    assert task.output == "Done."


async def test_every_task_over_a_remote_agents_daily_limit_is_told(network):
    async with network.client("ann") as ann, online(network, lambda text: "Done.", per_day=1):
        team = Team({"bob": RemoteAgent(ann, "bob")}, task_seconds=30)
        tasks = [await team.delegate("ann", "bob", "Go.") for _ in range(3)]

    assert ["over the limit" in task.output for task in tasks] == [False, True, True]


@pytest.mark.parametrize(("limit", "sent"), [(None, 1), ("deny", 0), ("ask", 0), ("roundtable", 0)])
async def test_the_delegators_limits_bind_a_remote_agent(network, granted, toolbox, limit, sent):
    async def bob(text):
        await toolbox.acall("Gmail.SendEmail", MAIL)
        return "Done."

    rules = [Rule(limit, "Gmail.SendEmail")] if limit in ("deny", "ask") else []
    async with network.client("ann") as ann, online(network, bob):
        team = Team({"bob": RemoteAgent(ann, "bob"), "eve": str}, Supervisor(rules=rules))
        await (Roundtable(team, ASK, rounds=1) if limit == "roundtable" else team.delegate("ann", "bob", ASK))

    assert len(granted.executions) == sent


async def test_a_cancellation_does_not_wait_behind_a_full_mailbox(network):
    started, stopped = asyncio.Event(), asyncio.Event()

    async def bob(text):
        is_the_task = not started.is_set()
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            if is_the_task:
                stopped.set()

    async with network.client("ann") as ann, network.client("eve") as eve, online(network, bob):
        handle = Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Go.")
        await started.wait()
        for _ in range(10):
            await eve.send("x" * 250_000, "bob")
        handle.cancel()

        await asyncio.wait_for(stopped.wait(), 20)


async def test_a_remote_agents_thread_cannot_write_after_its_turn(network, granted, toolbox):
    go, ended = threading.Event(), threading.Event()
    loop = asyncio.get_running_loop()

    def bob(text):
        skip(loop, 10)  # Any more could end the clients' own waits.
        go.wait(20)
        toolbox.call("Gmail.SendEmail", MAIL)
        ended.set()

    async with network.client("ann") as ann, online(network, bob, turn_seconds=10):
        await Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", ASK)
        go.set()
        assert await asyncio.to_thread(ended.wait, 20)

    assert granted.executions == []


async def test_blocking_functions_run_side_by_side():
    together = threading.Barrier(40, timeout=30)
    team = Team({"bob": lambda text: together.wait()}, max_parallel=40)

    tasks = await asyncio.gather(*(team.delegate("ann", "bob", "Go.") for _ in range(40)))

    assert {task.state for task in tasks} == {"completed"}


def test_a_stuck_function_does_not_keep_the_process_alive():
    program = (
        "import asyncio, time; from claw_core.teams import Team\n"
        "team = Team({'bob': lambda text: time.sleep(60)}, task_seconds=0.1)\n"
        "async def main(): await team.delegate('ann', 'bob', 'Go.')\n"
        "asyncio.run(main())"
    )

    subprocess.run([sys.executable, "-c", program], check=True, timeout=45)


async def test_tasks_wait_for_a_remote_agents_rate_limit(network, monkeypatch):
    monkeypatch.setattr("claw_core.relay.limits._MINUTE", 2)

    async with network.client("ann") as ann, online(network, lambda text: "APPROVE"):
        team = Team({"bob": RemoteAgent(ann, "bob"), "eve": str}, max_parallel=100)
        handles = [team.delegate("ann", "bob", f"Task {number}.") for number in range(100)]
        plan = run_plan(team, Plan("p", [Step("a", "eve", "Go.")], ["bob"], attempts=1))
        *tasks, progress, discussion = await asyncio.gather(
            *handles, plan, Roundtable(team, "Tabs?", rounds=1)
        )

    assert [task.state for task in tasks] == ["completed"] * 100
    assert (progress.state, discussion.transcript[0].text) == ("completed", "APPROVE")


async def test_a_task_waits_for_the_relays_rate_limit():
    with ForkedRelay("memory", "--rate-limit", 120) as process:
        network = Network(process)
        async with network.client("ann") as ann, online(network, lambda text: "Done."):
            await asyncio.gather(*(ann.send("Hi.", "ann") for _ in range(130)), return_exceptions=True)
            task = await Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", "Go.")

    assert task.output == "Done."


async def test_a_task_that_was_cancelled_while_its_agent_was_away_does_not_run(network):
    heard = []
    network.token("bob")
    async with network.client("ann") as ann:
        team = Team({"bob": RemoteAgent(ann, "bob")})
        handle = team.delegate("ann", "bob", "Cancelled.")
        while not await ann.history():
            pass
        for _ in range(10):  # They keep the cancellation out of what the relay delivers first.
            await ann.send("x" * 250_000, "bob")
        handle.cancel()
        await handle
        async with online(network, lambda text: heard.append(text[:20])):
            await team.delegate("ann", "bob", "Wanted.")

    assert (len(heard), "Cancelled" in str(heard)) == (11, False)


@pytest.mark.parametrize(("rules", "sent"), [([], 1), ([Rule("deny", "Gmail.SendEmail")], 0)])
async def test_the_delegators_rules_cross_a_plain_relay(granted, toolbox, rules, sent):
    async def bob(text):
        await toolbox.acall("Gmail.SendEmail", MAIL)
        return text

    async with PlainRelay() as relay, relay.client("ann") as ann, relay.client("bob") as client:
        channel = Channel(as_participant("bob", bob), client, peers={"ann": ["Gmail.*"]})
        async with running(channel.run()):
            team = Team({"bob": RemoteAgent(ann, "bob")}, Supervisor(rules=rules))
            task = await team.delegate("ann", "bob", ASK)

    assert (task.state, "team=" in task.output, len(granted.executions)) == ("completed", False, sent)
