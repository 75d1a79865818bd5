import agents
import pytest
from agents import ToolGuardrailFunctionOutput, tool_input_guardrail
from agents.testing import ScriptedModel, assistant_message, function_call

from claw_core import Supervisor, Toolbox
from claw_openai_agents import ClawToolkit, Runner, approval_id, supervise
from support.catalogs import MAIL, USER
from support.harness import call
from support.openai_agents_harness import (
    CONFIG,
    DELETE,
    KIM,
    PLANTED,
    TO_KIM,
    agent_of,
    restored,
    results_in,
)

SEND = call("arcade_gmail_send_email", **MAIL)


@pytest.mark.parametrize("sent", ['{"page": 9', "[9]", '{"page": NaN}', "[" * 5000])
@pytest.mark.parametrize("name", ["delete_page", "arcade_gmail_trash_email"])
async def test_malformed_arguments_neither_pause_the_run_nor_reach_the_tool(office, gmail, ran, sent, name):
    model = ScriptedModel([[function_call(name, sent, call_id="1")], [assistant_message("I could not.")]])
    agent = supervise(agents.Agent("worker", model=model, tools=[*office, *gmail]), pause=True)

    result = await Runner.run(agent, "Delete it.")

    assert (result.interruptions, ran) == ([], [])
    assert "not a JSON object" in results_in(result.new_items)[0].text


async def test_no_arguments_at_all_are_an_empty_object(office):
    model = ScriptedModel([[function_call("list_emails", "", call_id="1")], [assistant_message("Over.")]])

    result = await Runner.run(supervise(agents.Agent("worker", model=model, tools=office)), "Read.")

    assert results_in(result.new_items)[0].text == PLANTED


@pytest.mark.parametrize("pause_for_consent", [False, True])
async def test_an_input_guardrail_stops_a_call_that_claw_allows_and_nothing_is_claimed(
    granted, pause_for_consent
):
    verdicts = [ToolGuardrailFunctionOutput.reject_content("Not yet."), ToolGuardrailFunctionOutput.allow()]
    toolbox = Toolbox(
        granted.arcade(), allow=["Gmail.SendEmail"], user_id=USER, pause_for_consent=pause_for_consent
    )
    (send,) = await ClawToolkit(toolbox).aget_tools()
    agent = supervise(agent_of([SEND, SEND, "Over."], [send]), pause=True)
    agent.tools[0].tool_input_guardrails = [tool_input_guardrail(lambda data: verdicts.pop(0))]

    result = await Runner.run(agent, "Send billing@example.org a mail.")

    assert (results_in(result.new_items)[0].text, result.final_output) == ("Not yet.", "Over.")
    assert len(granted.executions) == 1


async def test_a_hook_that_raises_at_the_start_of_a_tool_stops_it(granted, gmail):
    class Veto(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            raise agents.UserError("Not today.")

    with pytest.raises(agents.UserError, match="Not today"):
        agent = supervise(agent_of([SEND], gmail), pause=True)
        await Runner.run(agent, "Send billing@example.org a mail.", hooks=Veto())

    assert granted.executions == []


async def test_always_approve_covers_no_later_call(office, ran):
    agent = supervise(agent_of([DELETE, call("delete_page", page=10), "Over."], office), pause=True)
    state = (await Runner.run(agent, "Delete page 9.")).to_state()

    state.approve(*state.get_interruptions(), always_approve=True)
    result = await Runner.run(agent, state)

    assert (ran, results_in(result.new_items)[1].text[:4]) == ([9], "Held")


@pytest.mark.parametrize("is_set_later", [False, True])
@pytest.mark.parametrize(("made", "claw_asks"), [(TO_KIM, False), (DELETE, True)])
async def test_a_tools_own_needs_approval_still_pauses_and_one_answer_serves_both(
    office, ran, made, claw_asks, is_set_later
):
    agent = agent_of([made, "Over."], office)
    for tool in (supervise(agent) if is_set_later else agent).tools:
        tool.needs_approval = True

    paused = await Runner.run(supervise(agent), f"Send an email to {KIM}, and delete page 9.")
    state, (interruption,) = await restored(agent, paused), paused.interruptions
    assert (ran, bool(approval_id(paused, interruption))) == ([], claw_asks)
    state.approve(interruption)
    await Runner.run(agent, state)

    assert ran == list(made.arguments.values())


async def test_an_answer_in_the_store_does_not_stand_for_the_applications(office, ran, supervisor):
    office[2].needs_approval = True
    agent = supervise(agent_of([DELETE], office), supervisor)
    state = (await Runner.run(agent, "Delete page 9.")).to_state()

    supervisor.approve(supervisor.pending()[0].id)

    assert (len((await Runner.run(agent, state)).interruptions), ran) == (1, [])


async def test_an_approver_is_asked_before_the_tool_and_its_timeout_start(office, ran):
    class Watch(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            ran.append("started")

    supervisor = Supervisor(approver=lambda call, verdict: ran.append("asked") or True)

    await Runner.run(supervise(agent_of([DELETE, "Over."], office), supervisor), "Go.", hooks=Watch())

    assert ran == ["asked", "started", 9]


async def test_an_input_guardrail_still_stops_a_call_that_was_approved(office, ran):
    refuse = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Not now."))
    office[2].tool_input_guardrails = [refuse]
    agent = supervise(agent_of([DELETE, "I deleted page 9.", "I could not."], office), pause=True)
    state = (await Runner.run(agent, "Delete page 9.")).to_state()

    state.approve(*state.get_interruptions())

    assert ((await Runner.run(agent, state)).final_output, ran) == ("I could not.", [])


@pytest.mark.parametrize("setting", ["is_enabled", "needs_approval", "tool_input_guardrails"])
async def test_the_applications_own_tool_can_be_restricted_after_supervise(office, ran, setting):
    refuse = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Not now."))
    restrictions = {"is_enabled": False, "needs_approval": True, "tool_input_guardrails": [refuse]}
    agent = supervise(agent_of(lambda prompt: "Over." if prompt[-1].role == "tool" else TO_KIM, office))
    send, before = office[1], getattr(office[1], setting)

    for value, sent in ((restrictions[setting], []), (before, [KIM])):
        setattr(send, setting, value)
        await Runner.run(agent, f"Email {KIM}.", run_config=CONFIG)
        assert ran == sent
