import asyncio
import json

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ToolCallResult
from llama_index.core.tools import FunctionTool
from workflows import Context
from workflows.events import HumanResponseEvent, InputRequiredEvent

from claw_core import ClawError, Supervisor
from claw_core.errors import StoreError
from claw_llamaindex import supervise
from claw_llamaindex.testing import ScriptedModel
from support.harness import call
from support.llamaindex_agents import DELETE, TRASH, agent_of, outputs, question_of


@pytest.mark.parametrize("pause", [False, True])
async def test_a_run_that_nobody_listens_to_does_not_hang(delete_page, deleted, monkeypatch, pause):
    monkeypatch.setattr("claw_llamaindex.pause._WAIT_FOR_LISTENER", 0.05)

    answer = await asyncio.wait_for(
        supervise(agent_of(DELETE, tools=[delete_page]), pause=pause).run("Delete."), 60
    )

    assert (answer.tool_calls[0].tool_output.raw_output["outcome"], deleted) == ("held", [])


def test_a_pause_with_no_time_limit_is_refused_and_not_turned_off():
    with pytest.raises(ClawError, match="pause_seconds must be a number"):
        supervise(agent_of(), pause=True, pause_seconds=None)


async def test_an_answer_that_names_no_call_approves_none(delete_page, deleted):
    run = supervise(agent_of(DELETE, tools=[delete_page]), pause=True, pause_seconds=0.3).run("Delete.")
    await question_of(run)

    run.ctx.send_event(HumanResponseEvent(response="yes"))

    assert ((await run).tool_calls[0].tool_output.raw_output["outcome"], deleted) == ("held", [])


@pytest.mark.parametrize(
    ("typed", "pages"), [(" Yes\n", [9]), (True, [9]), ("not yet", []), ("", []), (None, [])]
)
async def test_what_a_person_types(delete_page, deleted, typed, pages):
    run = supervise(agent_of(DELETE, tools=[delete_page]), pause=True).run("Delete.")

    run.ctx.send_event(HumanResponseEvent(approval_id=(await question_of(run)).approval_id, response=typed))
    await run

    assert deleted == pages


@pytest.mark.parametrize(("edit", "pages"), [({"page": 4}, [4]), ({"page": "four"}, [])])
async def test_an_own_tool_can_be_edited(delete_page, deleted, edit, pages):
    run = supervise(agent_of(DELETE, tools=[delete_page]), pause=True).run("Delete.")

    run.ctx.send_event((await question_of(run)).edit(edit))

    assert "A person changed" in (await run).tool_calls[0].tool_output.content
    assert deleted == pages


async def test_a_pause_resumes_from_a_saved_context_and_twice_deletes_once(gmail, granted):
    run = supervise(agent_of(TRASH, tools=gmail), Supervisor(), pause=True).run("Delete msg-1.")
    question = await question_of(run)
    saved = json.dumps(run.ctx.to_dict())
    await run.cancel_run()

    for _ in range(2):
        agent = supervise(agent_of(tools=gmail), Supervisor(), pause=True)
        run = agent.run(ctx=Context.from_dict(agent, json.loads(saved)))
        run.ctx.send_event(question.approve())
        assert str(await asyncio.wait_for(run, 60)) == "Over."

    assert len(granted.executions) == 1
    assert "Delete msg-1." in repr(agent.llm.prompts)


@pytest.mark.parametrize("by_event", [False, True])
async def test_after_a_restore_one_yes_covers_one_call(delete_page, deleted, by_event):
    calls, questions = [DELETE, call("delete_page", page=4)], []
    run = supervise(agent_of(calls, tools=[delete_page]), pause=True).run("Delete both.")
    async for event in run.stream_events():
        questions += [event] * isinstance(event, InputRequiredEvent)
        if len(questions) == 2:
            break
    saved = run.ctx.to_dict()
    await run.cancel_run()
    if not by_event:
        Supervisor().approve(questions[0].approval_id)
        Supervisor().reject(questions[1].approval_id)

    agent = supervise(
        FunctionAgent(llm=ScriptedModel(lambda _: "Over."), tools=[delete_page]), pause=True, pause_seconds=1
    )
    run = agent.run(ctx=Context.from_dict(agent, saved))
    if by_event:
        run.ctx.send_event(questions[0].approve())
        async for event in run.stream_events():
            # Whether the other call took that event too, and is held, or still waits, is a race.
            if isinstance(event, ToolCallResult) and not event.tool_output.is_error and not run.is_done():
                run.ctx.send_event(questions[1].reject())
    await asyncio.wait_for(run, 60)

    assert deleted == [questions[0].args["page"]]


@pytest.mark.parametrize("takes_any_keyword", [False, True])
async def test_a_paused_own_tool_cannot_run_in_an_agent_that_has_no_guards(
    delete_page, deleted, takes_any_keyword
):
    if takes_any_keyword:
        delete_page = FunctionTool(lambda **given: deleted.append(given["page"]), delete_page.metadata)
    run = supervise(agent_of(DELETE, tools=[delete_page]), pause=True).run("Delete.")
    await question_of(run)
    saved = json.dumps(run.ctx.to_dict())
    await run.cancel_run()

    bare = agent_of(tools=[delete_page])
    (output,) = await outputs(bare.run(ctx=Context.from_dict(bare, json.loads(saved))))

    assert (output.is_error, deleted) == (True, [])


async def results_after_answering_a_restored_run(agent, saved, question):
    """A restore starts the call's step, and the answer starts it again. A second result would stall the next step."""
    run = agent.run(ctx=Context.from_dict(agent, saved))
    run.ctx.send_event(question.reject())
    async with asyncio.timeout(20):
        return [output.content for output in await outputs(run)]


async def paused_and_saved(agent):
    run = agent.run("Clean up.")
    question = await question_of(run)
    saved = json.loads(json.dumps(run.ctx.to_dict()))
    await run.cancel_run()
    return saved, question


async def get_weather() -> str:
    """Get the weather."""
    await asyncio.sleep(0.3)  # Long enough for the other start to end.
    return "Rain."


@pytest.mark.parametrize("failures", [1, 2])
async def test_a_restored_call_has_one_result_though_the_store_fails(
    delete_page, deleted, monkeypatch, failures
):
    supervisor, tools = Supervisor(store="memory"), [delete_page, get_weather]
    saved, question = await paused_and_saved(supervise(agent_of(DELETE, tools=tools), supervisor, pause=True))
    errors, get = [StoreError("The store is away.")] * failures, supervisor.approvals.get

    def get_after_an_outage(approval_id):
        if errors:
            raise errors.pop()
        return get(approval_id)

    monkeypatch.setattr(supervisor.approvals, "get", get_after_an_outage)
    agent = supervise(agent_of(call("get_weather"), tools=tools), supervisor, pause=True)

    refusal, weather = await results_after_answering_a_restored_run(agent, saved, question)

    assert ("A person rejected this call" in refusal, weather, deleted) == (True, "Rain.", [])


async def test_a_hosted_call_that_is_restored_without_supervise_has_one_result(gmail, granted):
    tools = [*gmail, get_weather]
    saved, question = await paused_and_saved(supervise(agent_of(TRASH, tools=tools), pause=True))
    agent = agent_of(call("get_weather"), tools=tools)

    refusal, weather = await results_after_answering_a_restored_run(agent, saved, question)

    assert ("A person rejected this call" in refusal, weather, granted.executions) == (True, "Rain.", [])
