import asyncio

import pytest
from pydantic_ai import Agent, CallDeferred, ConversationTypeAdapter

from claw_core import ClawError, Supervisor
from claw_pydantic_ai import resume
from claw_pydantic_ai.testing import ScriptedModel
from support.catalogs import USER
from support.harness import call
from support.pydantic_ai_agents import DELETE, KIM, READ, TO_KIM, answer


async def test_a_saved_conversation_goes_on_once_when_all_its_calls_are_answered(office):
    step = [TO_KIM, DELETE, call("delete_page", page=1), call("delete_page", page=2)]
    paused = await office.agent([step]).run(f"Email {KIM}, and delete the pages.", user_id=USER)
    saved, supervisor = ConversationTypeAdapter.dump_json(paused.conversation), Supervisor()
    ids = {approval.arguments["page"]: approval.id for approval in supervisor.pending()}

    def worker():
        return resume(office.agent(["Over."]), ConversationTypeAdapter.validate_json(saved))

    supervisor.approve(ids[9])
    supervisor.reject(ids[1])
    assert await worker() is None
    supervisor.approve(ids[2], arguments={"page": "3"})
    results = await asyncio.gather(worker(), worker())

    assert [result.output for result in results if result] == ["Over."]
    assert sorted(office.ran, key=str) == [3, 9, KIM]


@pytest.mark.parametrize("given", [True, False])
async def test_a_run_that_was_answered_directly_is_not_resumed_again(office, given):
    agent = office.agent([DELETE, "Over."])
    paused = await agent.run("Delete page 9.")
    result = await answer(agent, paused, given)

    assert [await resume(agent, run.all_messages()) for run in (paused, result)] == [None, None]


async def test_an_edit_from_the_console_is_validated(office):
    agent = office.agent([DELETE, "I could not."])
    paused = await agent.run("Delete page 9.")
    Supervisor().approve(Supervisor().pending()[0].id, arguments={"page": "nine"})

    await resume(agent, paused.all_messages())

    assert ("valid integer" in agent.model.prompts[-1][-1].text, office.ran) == (True, [])


async def test_mistakes_are_named(office):
    def read_page() -> str:
        """Read the page."""
        raise CallDeferred

    agent = office.agent([[READ, DELETE]], tools=[read_page])
    paused = await agent.run("Read the page, and delete page 9.")

    with pytest.raises(ClawError, match="did not defer"):
        await resume(agent, paused.all_messages())
    with pytest.raises(ClawError, match="AgentRunResult is neither"):
        await resume(agent, paused)
    with pytest.raises(ClawError, match="among its capabilities"):
        await resume(Agent(ScriptedModel([])), paused.all_messages())


async def test_an_override_that_drops_claw_resumes_nothing(office):
    agent = office.agent([DELETE, "Over."])
    paused = await agent.run("Delete page 9.")
    Supervisor().reject(Supervisor().pending()[0].id)

    with agent.override(capabilities=[]), pytest.raises(ClawError, match="among its capabilities"):
        await resume(agent, paused.all_messages())


async def test_the_runs_own_user_may_be_named_again_and_another_leaves_the_run_paused(office):
    agent = office.agent([DELETE, "Over."])
    history = (await agent.run("Delete page 9.", user_id="ann")).all_messages()
    Supervisor().approve(Supervisor().pending()[0].id)

    with pytest.raises(ClawError, match="Leave user_id out"):
        await resume(agent, history, user_id="bob")

    assert ((await resume(agent, history, user_id="ann")).output, office.ran) == ("Over.", [9])
