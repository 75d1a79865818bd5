import asyncio

import pytest

from claw_core import ClawError, Supervisor, Toolbox
from claw_core.relay import Channel
from claw_core.teams import RemoteAgent, Team
from claw_core.teams.members import as_participant
from support.catalogs import MAIL, USER
from support.network import running
from support.secret_samples import JWT, KEY_LINES, PEM, WORKING_DATA


class Slow:
    """It works until it is let go."""

    def __init__(self):
        self.started, self.go, self.stopped, self.runs = asyncio.Event(), asyncio.Event(), asyncio.Event(), 0

    async def respond(self, text, conversation):
        self.runs += 1
        self.started.set()
        try:
            await self.go.wait()
        finally:
            self.stopped.set()
        return "Done."


async def test_a_task_runs_and_is_in_the_store_and_the_trace(claw):
    task = await Team({"Bob": lambda text: {"heard": text.split("\n")[0]}}).delegate("ann", " BOB", "Count.")

    assert (task.state, task.output) == ("completed", '{"heard": "[ARC] ann: Count."}')
    assert claw("tasks", "show", task.id, "--json").json["state"] == "completed"
    assert task.id in claw("tasks", "list").out
    assert "said by bob (completed)" in claw("trace", "show", f"task:{task.id}").out


async def test_a_failure_and_a_timeout_are_states():
    team = Team({"broken": lambda text: 1 / 0, "slow": Slow()}, task_seconds=0.1)

    tasks = [await team.delegate("ann", name, "Go.") for name in team.members]

    assert [task.state for task in tasks] == ["failed", "failed"]
    assert "ZeroDivisionError" in tasks[0].output
    assert "within 0.1 s" in tasks[1].output


async def test_only_the_right_party_moves_a_task():
    team = Team({"bob": (bob := Slow())})
    handle = team.delegate("ann", "bob", "Go.")
    await bob.started.wait()

    for by, state in [("ann", "completed"), ("bob", "cancelled"), ("eve", "failed"), ("bob", "assigned")]:
        with pytest.raises(ClawError, match=r"Only its|cannot become"):
            team.tasks.move(handle.id, by, state)
    with pytest.raises(ClawError, match="is working"):
        handle.provide_input("Unasked.")
    handle.cancel()

    assert (await handle).state == "cancelled"
    assert bob.stopped.is_set()


async def test_the_command_cancels_a_running_task(claw):
    handle = Team({"bob": (bob := Slow())}).delegate("ann", "bob", "Go.")
    await bob.started.wait()

    assert claw("tasks", "cancel", handle.id).code == 0
    assert (await handle).state == "cancelled"
    assert claw("tasks", "cancel", handle.id).code == 1


async def test_waiting_tasks_start_by_priority():
    order = []
    team = Team({"bob": lambda text: order.append(text.split()[2]) or "Done."}, max_parallel=1)

    await asyncio.gather(*(team.delegate("ann", "bob", p, p) for p in ("medium", "low", "critical", "high")))

    assert order == ["medium", "critical", "high", "low"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ann", "bbo", "Go."), "Did you mean bob"),
        (("bob", "bob", "Go."), "itself"),
        (("ann", "bob", " "), "description"),
        (("ann", "bob", "Go.", "now"), "priority"),
    ],
)
async def test_a_mistake_stores_nothing(arguments, cause):
    team = Team({"bob": str})

    with pytest.raises(ClawError, match=cause):
        team.delegate(*arguments)
    assert team.tasks.all() == []


async def test_two_teams_on_one_store_run_a_task_once():
    bob = Slow()
    handle = Team({"bob": bob}).delegate("ann", "bob", "Go.")
    await bob.started.wait()
    [other] = Team({"bob": bob}, Supervisor()).resume()
    await asyncio.sleep(0.05)
    bob.go.set()

    assert ((await handle).output, (await other).output, bob.runs) == ("Done.", "Done.", 1)


@pytest.mark.parametrize("wrote", [False, True])
async def test_after_a_restart_a_task_runs_again_unless_it_wrote(granted, wrote):
    toolbox, slow = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER), Slow()

    async def bob(text):
        await toolbox.acall(*(("Gmail.SendEmail", MAIL) if wrote else ("Gmail.ListEmails",)))
        return await slow.respond(text, "")

    handle = Team({"bob": bob}).delegate("ann", "bob", "Go.")
    await slow.started.wait()
    await handle.pause()
    slow.go.set()
    [task] = await asyncio.gather(*Team({"bob": bob}, Supervisor()).resume())

    assert (task.state, len(granted.executions)) == (("failed", 1) if wrote else ("completed", 2))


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


@pytest.mark.parametrize("is_remote", [False, True])
async def test_working_data_arrives_unchanged_and_keys_do_not(network, granted, claw, capsys, is_remote):
    granted.arcade()
    data, heard = "\n".join([*WORKING_DATA, 'password="purple walrus"']), []
    text = "\n".join([data, PEM, JWT, granted.api_key])

    def bob(prompt):
        heard.append(prompt)
        return text

    channel = Channel(as_participant("bob", bob), network.client("bob"))
    async with network.client("ann") as ann, running(channel.run()):
        task = await Team({"bob": RemoteAgent(ann, "bob") if is_remote else bob}).delegate("ann", "bob", text)

    assert data in heard[0]
    assert task.output.startswith(data)
    assert [key for key in (*KEY_LINES, JWT, granted.api_key) if key in heard[0] + task.output] == []
    assert "walrus" not in capsys.readouterr().err + claw("trace", "export", f"task:{task.id}").out
