import asyncio
import time

import pytest

from claw_core import ClawError, Decision, Supervisor, Toolbox
from support.catalogs import USER
from support.harness import call

TRASH = "arcade_gmail_trash_email"


def trash(mail="msg-1", id=None):
    return call(TRASH, id=id, email_id=mail)


def trashed(sandbox):
    return sorted(run.arguments["email_id"] for run in sandbox.executions)


@pytest.mark.parametrize("supervised", [True, False])
async def test_with_nobody_to_ask_a_deletion_is_held(framework, gmail, granted, caplog, supervised):
    turn = await framework.agent(gmail, [trash(), "It waits."], supervised=supervised).say("Delete msg-1.")

    assert turn.results[0].is_error
    assert "Held" in turn.results[0].text
    assert turn.answer == "It waits."
    assert "approver=" in caplog.text
    assert granted.executions == []


async def test_the_agent_s_own_tool_is_held_too(framework, delete_page, deleted):
    turn = await framework.agent(None, [call("delete_page", page=9), "It waits."], own=[delete_page]).say(
        "Delete 9."
    )

    assert turn.results[0].is_error
    assert "Held" in turn.results[0].text
    assert deleted == []


async def test_an_own_async_tool_is_held_and_a_harmless_one_runs(framework, deleted):
    async def wipe_disk() -> str:
        """Wipe it."""
        deleted.append("disk")
        return "Wiped."

    async def get_weather(city: str) -> str:
        """Tell the weather."""
        return f"Rain in {city}."

    if not framework.use_async:
        pytest.skip("LangChain cannot invoke an async tool from a sync run")
    script = [call("wipe_disk"), call("get_weather", city="Oslo"), "Over."]
    turn = await framework.agent(None, script, own=[wipe_disk, get_weather]).say(
        "Wipe it, and tell the weather."
    )

    assert [result.is_error for result in turn.results] == [True, False]
    assert turn.results[1].text == "Rain in Oslo."
    assert deleted == []


async def test_the_approver_is_asked_once_for_each_call(framework, gmail, granted, delete_page, deleted):
    asked = []
    supervisor = Supervisor(approver=lambda call, verdict: asked.append((call.name, verdict.tier)) or True)
    script = [trash(), call("delete_page", page=9), "Over."]

    await framework.agent(gmail, script, own=[delete_page], supervisor=supervisor).say("Delete both.")

    assert asked == [(TRASH, "destructive"), ("delete_page", "destructive")]
    assert (trashed(granted), deleted) == (["msg-1"], [9])


async def test_an_async_approver_can_wait_on_the_application_s_loop(
    framework, gmail, granted, delete_page, deleted
):
    loop = asyncio.get_running_loop()
    on_loop = []

    async def approver(call, verdict):
        on_loop.append(asyncio.get_running_loop() is loop)
        return True

    script = [trash(), call("delete_page", page=9), "Over."]
    await framework.agent(gmail, script, own=[delete_page], supervisor=Supervisor(approver=approver)).say(
        "Delete."
    )

    assert (trashed(granted), deleted) == (["msg-1"], [9])
    assert on_loop == [framework.use_async] * 2


@pytest.mark.parametrize("fault", [KeyError("x"), NotImplementedError(), "yes", None])
async def test_an_approver_that_fails_refuses_the_call(
    framework, gmail, granted, delete_page, deleted, fault
):
    def approver(call, verdict):
        if isinstance(fault, Exception):
            raise fault
        return fault

    script = [trash(), call("delete_page", page=9), "I could not."]
    agent = framework.agent(gmail, script, own=[delete_page], supervisor=Supervisor(approver=approver))
    turn = await agent.say("Delete both.")

    assert ["approver failed" in result.text for result in turn.results] == [True, True]
    assert (granted.executions, deleted) == ([], [])


async def test_a_store_that_fails_refuses_the_call(framework, gmail, granted, delete_page, deleted, tmp_path):
    (tmp_path / "store").write_bytes(b"not a database" * 100)
    supervisor = Supervisor(store=tmp_path / "store", approver=lambda call, verdict: True)
    script = [trash(), call("delete_page", page=9), "I could not."]

    turn = await framework.agent(gmail, script, own=[delete_page], supervisor=supervisor).say("Delete both.")

    # An adapter that can stop the message does so before any call is made.
    told = [result.text for result in turn.results] or [turn.answer] * 2
    assert ["CLAW_STORE" in text for text in told] == [True, True]
    assert (granted.executions, deleted) == ([], [])


async def test_a_refusal_is_final_for_the_turn_only(framework, delete_page, deleted):
    answers = [Decision.reject("We need that page."), True]
    supervisor = Supervisor(approver=lambda call, verdict: answers.pop(0))
    attempt = call("delete_page", page=9)
    script = [attempt, attempt, "I may not.", attempt, "Over."]
    agent = framework.agent(None, script, own=[delete_page], supervisor=supervisor)

    refused = await agent.say("Delete page 9.")

    assert all("We need that page." in result.text and "final" in result.text for result in refused.results)
    assert (answers, deleted) == ([True], [])
    await agent.say("I have changed my mind. Delete page 9.")
    assert deleted == [9]


async def test_a_held_call_runs_once_after_approval_from_outside(framework, gmail, granted):
    supervisor = Supervisor()
    agent = framework.agent(gmail, [trash(), "It waits.", trash(), trash(), "Over."], supervisor=supervisor)
    held = (await agent.say("Delete msg-1.")).results[0]

    Supervisor().approve(held.whole["approval_id"])
    turn = await agent.say("Delete it now.", session="another")

    assert [result.is_error for result in turn.results] == [False, True]
    assert trashed(granted) == ["msg-1"]


async def test_a_toolbox_s_own_supervisor_must_be_the_run_s(framework, granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=Supervisor(mode="off"))

    with pytest.raises(ClawError, match="same supervisor"):
        await framework.agent(toolbox, [trash(), "Over."]).say("Delete msg-1.")

    assert granted.executions == []


async def test_two_agents_keep_to_their_own_supervisors(framework, gmail, granted, permissive):
    lenient = framework.agent(gmail, [trash("msg-1"), "Over."], supervisor=permissive)
    strict = framework.agent(gmail, [trash("msg-2"), "It waits."], supervisor=Supervisor(store="memory"))

    await asyncio.gather(lenient.say("Delete msg-1."), strict.say("Delete msg-2."))

    assert trashed(granted) == ["msg-1"]


async def test_with_no_user_an_approval_stays_in_its_session(framework, delete_page, deleted):
    attempt, supervisor = call("delete_page", page=9), Supervisor()
    agent = framework.agent(
        None, [attempt, "It waits."] * 2 + [attempt, "Over."], own=[delete_page], supervisor=supervisor
    )
    await agent.say("Delete page 9.", session="first")
    supervisor.approve(supervisor.pending()[0].id)

    await agent.say("Delete page 9.", session="second")
    assert deleted == []
    await agent.say("Delete page 9.", session="first")
    assert deleted == [9]


async def test_a_sync_approver_gets_a_steps_questions_one_at_a_time(framework, gmail, granted):
    open_questions, most_open = [], []

    def approver(call, verdict):
        open_questions.append(call)
        time.sleep(0.1)  # A parallel call has time to come in.
        most_open.append(len(open_questions))
        open_questions.remove(call)
        return call.arguments["email_id"] == "msg-2"

    calls = [trash("msg-1"), trash("msg-2")]
    script = [calls, "Over."] if framework.parallel_calls else [*calls, "Over."]
    agent = framework.agent(gmail, script, supervisor=Supervisor(approver=approver))

    await agent.say("Delete msg-1 and msg-2.")

    assert (most_open, trashed(granted)) == ([1, 1], ["msg-2"])
