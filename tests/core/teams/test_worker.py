import asyncio

import pytest

from claw_core import Supervisor, Toolbox
from claw_core.teams import Team
from support.catalogs import MAIL, USER
from support.teams import ASK, Slow


async def test_a_failure_and_a_timeout_are_states():
    teams = [Team({"bob": lambda text: 1 / 0}), Team({"bob": Slow()}, task_seconds=0.1)]

    tasks = [await team.delegate("ann", "bob", "Go.") for team in teams]

    assert [task.state for task in tasks] == ["failed", "failed"]
    assert "ZeroDivisionError" in tasks[0].output
    assert "within 0.1 s" in tasks[1].output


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
