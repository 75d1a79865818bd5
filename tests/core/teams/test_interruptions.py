"""Tasks that are cut off, refused or left waiting, here and over the relay."""

import asyncio
import subprocess
import sys
import threading
import time

import pytest

from claw_core import ClawError, Failed, Rule, Supervisor, Toolbox, Unconfirmed
from claw_core.relay import Channel, RelayError
from claw_core.teams import Plan, RemoteAgent, Roundtable, Step, Team, run_plan
from claw_core.teams.members import as_participant
from claw_core.teams.tools import delegation_tool
from claw_core.toolbox.run import Run
from support.catalogs import MAIL, USER
from support.forked_relay import ForkedRelay
from support.network import Network, PlainRelay, running

ASK = "Send billing@example.org a mail."
PLAN = Plan("p", [Step("a", "bob", ASK)], ["judge"])


@pytest.fixture
def toolbox(granted):
    return Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)


def online(network, function, **options):
    bob = as_participant("bob", function)
    return running(
        Channel(bob, network.client("bob"), peers={"ann": ["Gmail.*"]}, notify=str, **options).run()
    )


@pytest.mark.parametrize(
    ("vote", "passes"),
    [
        ("APPROVE", True),
        ("**Approved.** No faults.", True),
        ("APPROVE: it rejects bad input, as asked.", True),
        ("Approve\n\nIt is brief.", True),
        ("Approved? No.", False),
        ("APPROVE: no", False),
        ("**Approved:** false", False),
        ("APPROVE or REJECT: I cannot tell.", False),
        ("~~APPROVE~~", False),
        ("Approve only once the tests pass.", False),
        ("APPROVE, if you add a date.", False),
        ("APPROVE\nOn second thought, REJECT: it is wrong.", False),
    ],
)
async def test_only_a_plain_approval_passes_the_gate(vote, passes):
    progress = await run_plan(Team({"bob": str, "judge": lambda text: vote}), PLAN)

    assert progress.state == ("completed" if passes else "waiting")


@pytest.mark.parametrize(("ending", "runs"), [("fails", 1), ("stalls", 1), ("fails at once", 2)])
async def test_a_plan_does_not_repeat_a_remote_write(network, granted, toolbox, ending, runs):
    heard = []

    async def bob(text):
        heard.append(text)
        if ending != "fails at once":
            await toolbox.acall("Gmail.SendEmail", MAIL)
        if ending == "stalls":
            await asyncio.Event().wait()
        raise ValueError

    async with network.client("ann") as ann, online(network, bob):
        team = Team(
            {"bob": RemoteAgent(ann, "bob"), "judge": str}, task_seconds=2 if ending == "stalls" else 30
        )
        progress = await run_plan(team, PLAN)

    assert (progress.state, len(heard)) == ("waiting", runs)


async def test_a_workers_question_goes_to_a_person(granted, toolbox):
    async def bob(text):
        await toolbox.acall("Gmail.SendEmail", MAIL)
        return "INPUT REQUIRED: Anyone else?"

    team = Team({"bob": bob, "judge": str})
    for _ in range(2):
        assert "Anyone else?" in (await run_plan(team, PLAN)).tasks["a"]["detail"]

    assert ([task.state for task in team.tasks.all()], len(granted.executions)) == (["cancelled"], 1)


async def test_a_write_before_a_question_counts_after_a_restart(granted, toolbox):
    answered, prompts = asyncio.Event(), []

    async def bob(text):
        prompts.append(text)
        if len(prompts) == 2:
            answered.set()
            await asyncio.Event().wait()
        await toolbox.acall("Gmail.SendEmail", MAIL)
        return "INPUT REQUIRED: Anyone else?"

    await (handle := Team({"bob": bob}).delegate("ann", "bob", ASK))
    handle.provide_input("No.")
    await answered.wait()
    await handle.pause()
    [task] = await asyncio.gather(*Team({"bob": bob}).resume())

    assert (task.state, len(granted.executions)) == ("failed", 1)
    assert "Do not repeat" in prompts[1]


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
        team = Team({"bob": RemoteAgent(ann, "bob")}, task_seconds=5)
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


async def test_a_speakers_thread_cannot_write_after_its_turn(granted, toolbox):
    go, ended = threading.Event(), threading.Event()

    def bob(text):
        go.wait(20)
        toolbox.call("Gmail.SendEmail", MAIL)
        ended.set()

    await Roundtable(Team({"eve": str, "bob": bob}), ASK, rounds=1, tools=["Gmail.*"], turn_seconds=0.2)
    go.set()

    assert await asyncio.to_thread(ended.wait, 20)
    assert granted.executions == []


async def test_a_remote_agents_thread_cannot_write_after_its_turn(network, granted, toolbox):
    go, ended = threading.Event(), threading.Event()

    def bob(text):
        go.wait(20)
        toolbox.call("Gmail.SendEmail", MAIL)
        ended.set()

    async with network.client("ann") as ann, online(network, bob, turn_seconds=0.2):
        await Team({"bob": RemoteAgent(ann, "bob")}).delegate("ann", "bob", ASK)
        go.set()
        assert await asyncio.to_thread(ended.wait, 20)

    assert granted.executions == []


async def test_a_cancelled_task_does_not_wait_for_a_slot():
    async def bob(text):
        await asyncio.Event().wait()

    team = Team({"bob": bob}, max_parallel=1)
    first, second = (team.delegate("ann", "bob", "Go.") for _ in range(2))
    await asyncio.sleep(0.05)
    second.cancel()

    assert (await asyncio.wait_for(second, 3)).state == "cancelled"
    await first.pause()


async def test_blocking_functions_run_side_by_side():
    together = threading.Barrier(40, timeout=5)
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

    subprocess.run([sys.executable, "-c", program], check=True, timeout=15)


async def test_resume_leaves_a_plans_tasks_to_the_plan_whatever_its_name():
    started = asyncio.Event()

    async def bob(text):
        started.set()
        await asyncio.Event().wait()

    team = Team({"bob": bob, "judge": str})
    async with running(run_plan(team, Plan("task_list", PLAN.tasks, PLAN.verifiers))):
        await started.wait()

    assert team.resume() == []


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


async def test_a_task_that_goes_on_after_a_question_repeats_no_write(granted, toolbox):
    to_kim = {**MAIL, "recipient": "kim@example.org"}

    async def bob(text):
        await toolbox.acall("Gmail.SendEmail", MAIL)
        if "Kim" not in text:
            return "INPUT REQUIRED: Anyone else?"
        await toolbox.acall("Gmail.SendEmail", to_kim)
        return "Done."

    await (handle := Team({"bob": bob}, notify=str).delegate("ann", "bob", ASK))
    await handle.provide_input("Kim.")

    assert [run.arguments for run in granted.executions] == [MAIL, to_kim]


async def test_a_later_round_repeats_no_write(granted, toolbox):
    team = Team({"bob": lambda text: str(toolbox.call("Gmail.SendEmail", MAIL)), "eve": str}, notify=str)

    await Roundtable(team, ASK, rounds=2, tools=["Gmail.*"])

    assert len(granted.executions) == 1


async def test_a_retry_may_make_the_first_write(granted, toolbox):
    def bob(text):
        return str(toolbox.call("Gmail.SendEmail", MAIL)) if "earlier attempt" in text else "Later."

    await run_plan(Team({"bob": bob, "judge": lambda text: "REJECT: unsent"}), PLAN)

    assert len(granted.executions) == 1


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


async def test_a_plan_whose_tasks_have_expired_is_not_done_again_unasked(monkeypatch):
    heard, now = [], [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    team = Team({"bob": heard.append, "judge": lambda text: "REJECT: no"})
    await run_plan(team, PLAN)
    team.supervisor.reject(team.supervisor.pending()[0].id)
    assert (await run_plan(team, PLAN)).state == "failed"

    now[0] += 31 * 86_400
    with pytest.raises(ClawError, match="--again"):
        await run_plan(team, PLAN)
    assert len(heard) == 2
    assert (await run_plan(team, PLAN, again=True)).state == "waiting"


async def test_a_finished_task_keeps_no_password(claw):
    team = Team(
        {"bob": lambda text: "Done." if "walrus" in text and "otter" in text else "INPUT REQUIRED: And?"}
    )
    await (handle := team.delegate("ann", "bob", 'Use password="purple walrus".'))
    shown = claw("tasks", "list").out + claw("tasks", "show", handle.id).out

    assert (await handle.provide_input('password="sea otter"')).output == "Done."
    assert not [
        word for word in ("walrus", "otter") if word in shown + str(team.supervisor.store.items("tasks"))
    ]


@pytest.mark.parametrize(("wrote", "kind"), [(False, Failed), (True, Unconfirmed)])
async def test_a_delegate_that_fails_after_a_write_is_unconfirmed(toolbox, wrote, kind):
    async def bob(text):
        if wrote:
            await toolbox.acall("Gmail.SendEmail", MAIL)
        raise ValueError

    tool = delegation_tool(Team({"bob": bob}), "ann")

    assert isinstance(await tool.acall(Run(), {"to": "bob", "description": ASK}, "call-1"), kind)
