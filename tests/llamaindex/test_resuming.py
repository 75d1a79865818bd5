import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from llama_index.core.agent.workflow import ToolCallResult
from llama_index.core.memory import Memory
from workflows import Context

from claw_core import ClawError, Supervisor, acting_as
from claw_llamaindex import ApprovalRequiredEvent, resume, supervise
from support.catalogs import USER
from support.harness import call
from support.llamaindex_agents import DELETE, TRASH, agent_of, question_of

BOTH = [call("delete_page", page=1), call("delete_page", page=2)]


@pytest.fixture
def supervisor():
    return Supervisor(store="memory")


async def take(events, kind, count=1):
    found = []
    while len(found) < count:
        if isinstance(event := await anext(events), kind):
            found.append(event)
    return found


async def saved_after(run, questions):
    """The questions in the order of their arguments, and the run as an application would store it."""
    asked = await take(run.stream_events(), ApprovalRequiredEvent, questions)
    saved = json.loads(json.dumps(run.ctx.to_dict()))
    await run.cancel_run()
    return sorted(asked, key=lambda event: str(event.args)), saved


async def test_in_a_run_that_waits_here_each_answered_call_goes_on(supervisor, delete_page, deleted):
    agent = supervise(agent_of(BOTH, tools=[delete_page]), supervisor, pause=True)
    run = agent.run("Delete both.")
    events = run.stream_events()
    first, second = sorted(await take(events, ApprovalRequiredEvent, 2), key=lambda event: event.args["page"])
    assert await resume(agent, run) is None

    supervisor.approve(second.approval_id, arguments={"page": 7})
    assert await asyncio.gather(resume(agent, run), resume(agent, run)) in ([run, None], [None, run])
    await take(events, ToolCallResult)
    assert (deleted, [approval.id for approval in supervisor.pending()]) == ([7], [first.approval_id])

    supervisor.reject(first.approval_id, "Keep the first.")
    assert str(await (await resume(agent, run))) == "Over."
    assert "Keep the first." in repr(agent.llm.prompts[-1])
    assert (await resume(agent, run), deleted) == (None, [7])


async def test_a_saved_run_is_restored_once_when_all_its_calls_are_answered(supervisor, delete_page, deleted):
    with acting_as(USER):
        run = supervise(agent_of(BOTH, tools=[delete_page]), supervisor, pause=True).run("Delete both.")
    (first, second), saved = await saved_after(run, 2)
    agent = supervise(agent_of(tools=[delete_page]), supervisor, pause=True)

    supervisor.approve(first.approval_id)
    assert await resume(agent, saved) is None
    supervisor.reject(second.approval_id)
    (restored,) = filter(None, await asyncio.gather(*(resume(agent, saved) for _ in range(3))))

    assert (str(await restored), deleted, len(agent.llm.prompts)) == ("Over.", [1], 1)
    assert await resume(agent, saved) is None


async def test_a_run_whose_toolbox_names_the_user_keeps_its_session(supervisor, gmail, granted):
    run = supervise(agent_of(TRASH, tools=gmail), supervisor, pause=True).run("Delete msg-1.")
    (question,), saved = await saved_after(run, 1)
    supervisor.approve(question.approval_id)

    await (await resume(supervise(agent_of(tools=gmail), supervisor, pause=True), saved))

    assert len(granted.executions) == 1
    assert len({session.key for session in supervisor.trace.sessions()}) == 1


async def test_the_saved_copy_of_a_run_that_was_answered_by_event_is_not_restored(supervisor, delete_page):
    agent = supervise(agent_of(DELETE, tools=[delete_page]), supervisor, pause=True)
    run = agent.run("Delete.")
    question = await question_of(run)
    saved = run.ctx.to_dict()
    run.ctx.send_event(question.reject())
    await run

    assert await resume(agent, saved) is None


async def test_a_wrong_set_up_is_named(supervisor, delete_page):
    agent = supervise(agent_of(DELETE, tools=[delete_page]), supervisor, pause=True)
    _, saved = await saved_after(agent.run("Delete."), 1)

    with pytest.raises(ClawError, match="supervise"):
        await resume(agent_of(), saved)
    with pytest.raises(ClawError, match="This str is neither"):
        await resume(agent, json.dumps(saved))
    with pytest.raises(ClawError, match="same store"):
        await resume(supervise(agent_of(), Supervisor(store="memory")), saved)


@pytest.mark.filterwarnings("ignore:Skipping serialization")
async def test_a_run_that_was_saved_without_its_memory_is_refused_with_a_fix(
    supervisor, delete_page, deleted
):
    agent = supervise(agent_of(DELETE, tools=[delete_page]), supervisor, pause=True)
    memory = Memory.from_defaults()
    (question,), saved = await saved_after(agent.run("Delete.", memory=memory), 1)
    supervisor.approve(question.approval_id)

    with pytest.raises(ClawError, match="could not save this run's memory"):
        await resume(agent, saved)
    assert deleted == []

    run = agent.run(ctx=Context.from_dict(agent, saved))
    await run.ctx.store.set("memory", memory)
    assert (str(await run), deleted) == ("Over.", [9])
    assert "Delete." in repr(agent.llm.prompts[-1])


WITH_AN_IMAGE = """
import asyncio, json
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from claw_core import Supervisor, ToolCall
from claw_llamaindex import ApprovalRequiredEvent, resume, supervise
from claw_llamaindex.testing import ScriptedModel

def delete_page() -> str:
    return "Gone."

async def main():
    image = ImageBlock(image=b"not text: \\xff", image_mimetype="image/png")
    run = agent.run(ChatMessage(blocks=[TextBlock(text="Delete this page."), image]))
    async for event in run.stream_events():
        if isinstance(event, ApprovalRequiredEvent):
            break
    saved = json.loads(json.dumps(run.ctx.to_dict()))
    await run.cancel_run()
    supervisor.approve(event.approval_id)
    print(await (await resume(agent, saved)))

supervisor, model = Supervisor(store="memory"), ScriptedModel([ToolCall(name="delete_page"), "Over."])
agent = supervise(FunctionAgent(llm=model, tools=[delete_page]), supervisor, pause=True)
asyncio.run(main())
"""


def test_a_run_whose_user_sent_an_image_can_be_saved_and_resumed(preloaded_python):
    """It needs a process of its own, because the memory is mended once for each."""
    command = [*preloaded_python("claw_llamaindex.testing"), "-c", WITH_AN_IMAGE]

    assert subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout == "Over.\n"


RESUMER = """
import asyncio, json, pathlib
from llama_index.core.agent.workflow import FunctionAgent
from claw_core import Arcade, Toolbox
from claw_llamaindex import ClawToolSpec, resume, supervise
from claw_llamaindex.testing import ScriptedModel

async def main():
    run = await resume(agent, json.loads(pathlib.Path("saved.json").read_text()))
    print(run and await run)

tools = ClawToolSpec(Toolbox(Arcade(), allow=["Gmail.*"])).to_tool_list()
agent = supervise(FunctionAgent(llm=ScriptedModel(["Over."]), tools=tools), pause=True)
asyncio.run(main())
"""


def test_of_two_other_processes_one_restores_the_run(gmail, granted, configured, preloaded_python):
    async def pause():
        with acting_as(USER):
            return await saved_after(agent.run("Delete msg-1."), 1)

    agent = supervise(agent_of(TRASH, tools=gmail), pause=True)
    (question,), saved = asyncio.run(pause())
    Path("saved.json").write_text(json.dumps(saved), encoding="utf-8")
    Supervisor().approve(question.approval_id)

    command = [*preloaded_python("claw_llamaindex.testing"), "-c", RESUMER]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]

    assert sorted(worker.communicate()[0].strip() for worker in workers) == ["None", "Over."]
    assert len(granted.executions) == 1


@pytest.mark.parametrize("is_answered", [True, False])
async def test_a_call_that_was_saved_just_before_it_began_to_wait_goes_on(
    supervisor, delete_page, deleted, is_answered
):
    """An application that saves at the first event often catches a parallel call at this moment."""
    agent = supervise(agent_of(BOTH, tools=[delete_page]), supervisor, pause=True)
    asked, saved = await saved_after(agent.run("Delete both."), 2)
    steps = saved["workers"]["call_tool"]
    early = steps["collected_waiters"].pop()
    steps["queue"].append({"event": early["event"]})
    for question in asked:
        if is_answered or question.approval_id not in early["waiter_id"]:
            supervisor.approve(question.approval_id)

    run = await resume(agent, saved)
    async with asyncio.timeout(20):
        asked_again = []
        async for event in run.stream_events():
            if isinstance(event, ApprovalRequiredEvent):
                asked_again.append(event.approval_id)
                run.ctx.send_event(event.approve())

    assert (str(await run), sorted(deleted)) == ("Over.", [1, 2])
    assert asked_again == ([] if is_answered else [early["waiter_id"].partition(":")[0]])
