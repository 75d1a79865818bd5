import pytest
from pydantic_ai import Agent, RunContext, Tool

from claw_core import ClawError, Event, Supervisor
from claw_pydantic_ai import AgentParticipant, run_on_event
from claw_pydantic_ai.testing import ScriptedModel
from support.catalogs import USER
from support.harness import call
from support.pydantic_ai_agents import DELETE, READ


async def test_the_system_prompt_outlasts_the_first_turn():
    agent = Agent(ScriptedModel(lambda prompt: "Yes."), system_prompt="Be brief.")
    participant = AgentParticipant(agent, Supervisor("off"))

    for number in range(22):
        await participant.respond(f"Question {number}", "ann")

    told = [message.text for message in agent.model.prompts[-1]]
    assert told[:2] == ["Be brief.", "Question 1"]


async def test_a_participant_has_its_dependencies_and_answers_in_json():
    def read_page(ctx: RunContext[str]) -> str:
        """Read the page."""
        return ctx.deps

    script = [READ, lambda prompt: call("final_result", response=[prompt[-1].text])]
    agent = Agent(ScriptedModel(script), tools=[read_page], deps_type=str, output_type=list[str])

    assert await AgentParticipant(agent, deps="Rain").respond("Read.", "ann") == '["Rain"]'


async def test_an_events_call_is_held_although_the_agent_can_pause(office):
    result = await run_on_event(
        office.agent([DELETE, "It waits."]), "Tidy up.", Event(id="1", user_id=USER, data={})
    )

    assert (result.output, [approval.waits for approval in Supervisor().pending()]) == ("It waits.", ["held"])


async def test_an_event_stays_open_if_a_tool_defers_by_itself(office):
    event = Event(id="1", user_id=USER, data={})
    agent = office.agent([READ, "Over."], tools=[Tool(office.read_page, requires_approval=True)])

    with pytest.raises(ClawError, match="nobody can resume"):
        await run_on_event(agent, "Read the page.", event)

    assert (await run_on_event(agent, "Read the page.", event)).output == "Over."
