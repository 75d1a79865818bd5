import asyncio

import pytest

from claw_core import ClawError
from claw_core.relay import Channel
from claw_core.teams import Plan, RemoteAgent, Team, run_plan
from claw_core.teams.members import as_participant
from support.network import running
from support.secret_samples import JWT, KEY_LINES, PEM, WORKING_DATA
from support.teams import PLAN


async def test_a_task_runs_and_is_in_the_store_and_the_trace(claw):
    task = await Team({"Bob": lambda text: {"heard": text.split("\n")[0]}}).delegate("ann", " BOB", "Count.")

    assert (task.state, task.output) == ("completed", '{"heard": "[ARC] ann: Count."}')
    assert claw("tasks", "show", task.id, "--json").json["state"] == "completed"
    assert task.id in claw("tasks", "list").out
    assert "said by bob (completed)" in claw("trace", "show", f"task:{task.id}").out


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


async def test_a_cancelled_task_does_not_wait_for_a_slot():
    async def bob(text):
        await asyncio.Event().wait()

    team = Team({"bob": bob}, max_parallel=1)
    first, second = (team.delegate("ann", "bob", "Go.") for _ in range(2))
    await asyncio.sleep(0.05)
    second.cancel()

    assert (await asyncio.wait_for(second, 30)).state == "cancelled"
    await first.pause()


async def test_resume_leaves_a_plans_tasks_to_the_plan_whatever_its_name():
    started = asyncio.Event()

    async def bob(text):
        started.set()
        await asyncio.Event().wait()

    team = Team({"bob": bob, "judge": str})
    async with running(run_plan(team, Plan("task_list", PLAN.tasks, PLAN.verifiers))):
        await started.wait()

    assert team.resume() == []
