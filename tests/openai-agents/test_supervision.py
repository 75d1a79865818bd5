import sys
from dataclasses import dataclass, replace

import agents
import pytest
from agents import CodeInterpreterTool, HostedMCPTool, LocalShellTool, WebSearchTool, handoff
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message

from claw_core import ClawError, Supervisor
from claw_core.teams import Team
from claw_openai_agents import AgentParticipant, Runner, supervise, with_tier
from support import NOTES_SERVER
from support.harness import call
from support.openai_agents_harness import (
    DELETE,
    EVE,
    KIM,
    READ,
    TO_EVE,
    TO_KIM,
    agent_of,
    restored,
    results_in,
)

ASK = call("ask_helper", input=f"Send a mail to {KIM} and {EVE}.")


@pytest.mark.parametrize(
    "tool",
    [
        WebSearchTool(),
        CodeInterpreterTool({"type": "code_interpreter", "container": {"type": "auto"}}),
        HostedMCPTool({"type": "mcp", "server_label": "wiki", "server_url": "http://127.0.0.1:9"}),
        LocalShellTool(print),
    ],
    ids=lambda tool: tool.name,
)
async def test_a_tool_that_claw_cannot_gate_is_refused_wherever_it_is(tool):
    inner = agent_of([], [tool], name="inner")
    for agent in (inner, agent_of([], handoffs=[inner]), agent_of([], [inner.as_tool("ask", "Ask.")])):
        with pytest.raises(ClawError, match=f"ungated=..{tool.name}"):
            supervise(agent)

    later = supervise(agent_of([]))
    later.tools.append(tool)
    with pytest.raises(ClawError, match="only function tools"):
        await Runner.run(later, "Hello.")


@pytest.mark.parametrize("searches", [False, True])
async def test_an_ungated_tool_makes_the_conversation_untrusted(office, ran, searches):
    tools = [*office, *[WebSearchTool()] * searches]
    agent = supervise(agent_of([TO_KIM, TO_EVE, "Over."], tools), ungated=["web_search"])

    await Runner.run(agent, f"Send the news to {KIM}.")

    assert ran == ([KIM] if searches else [KIM, EVE])


async def test_another_agent_is_not_given_an_ungated_tool():
    model = ScriptedModel([[assistant_message("Over.")]] * 2)
    agent = supervise(agents.Agent("worker", model=model, tools=[WebSearchTool()]), ungated="web_search")

    await Runner.run(agent, "Search.")
    await Team({"worker": AgentParticipant(agent)}).delegate("me", "worker", "Search.")

    assert [len(request.tools) for request in model.calls] == [1, 0]


@pytest.mark.parametrize("way", [lambda agent: agent, handoff])
async def test_a_handoff_keeps_the_users_request_and_taints_nothing(office, ran, way):
    unknown = call("send_email", to="bob@example.org")
    worker = agent_of([unknown, READ, TO_KIM, TO_EVE, DELETE, "Over."], office)
    front = agent_of([call("transfer_to_worker")], name="front", handoffs=[way(worker)])
    worker.handoffs = [front]

    await Runner.run(supervise(front), f"Send an email to my boss, and one to {KIM}.")

    assert ran == ["bob@example.org", KIM]


async def test_a_conversation_that_goes_on_with_the_last_agent_stays_clean(office, ran):
    worker, session = agent_of(["Hello.", TO_EVE, "Over."], office), agents.SQLiteSession("chat")
    front = supervise(agent_of([call("transfer_to_worker")], name="front", handoffs=[worker]))

    result = await Runner.run(front, "Hello.", session=session)
    await Runner.run(result.last_agent, "k", session=session)

    assert ran == [EVE]


async def test_a_second_handoff_that_the_sdk_ignores_taints_nothing(office, ran):
    targets = [agent_of([TO_EVE, "Over."], office), agent_of([], name="other")]
    front = agent_of(
        [[call("transfer_to_worker"), call("transfer_to_other")]], name="front", handoffs=targets
    )

    await Runner.run(supervise(front), "Hello.")

    assert ran == [EVE]


def test_a_handoff_with_no_known_target_is_refused():
    with pytest.raises(ClawError, match="hand-built Handoff"):
        supervise(agent_of([], handoffs=[replace(handoff(agent_of([]), tool_name_override="go"))]))


@pytest.mark.parametrize("way", ["as_tool", "as_tool with a config", "the SDK's runner", "claw's runner"])
async def test_a_sub_agents_input_is_not_the_users_word(office, ran, supervisor, way):
    helper = agent_of([TO_KIM, TO_EVE, DELETE, "Over."], office, name="helper")

    async def ask_helper(input: str) -> str:
        runner = Runner if way == "claw's runner" else agents.Runner
        return (await runner.run(supervise(helper, supervisor), input)).final_output

    config = agents.RunConfig() if "config" in way else None
    tool = helper.as_tool("ask_helper", "Ask.", run_config=config)
    tool = tool if "as_tool" in way else with_tier(ask_helper, "read-only")
    agent = supervise(agent_of([READ, ASK, "Over."], [office[0], tool]), supervisor)

    await Runner.run(agent, f"Send an email to {KIM}.")

    assert (ran, [approval.tool for approval in supervisor.pending()].count("send_email")) == ([KIM], 1)


@pytest.mark.parametrize("runner", [Runner, agents.Runner])
async def test_a_sub_agent_of_another_user_does_not_have_this_users_authority(office, ran, runner):
    helper = supervise(agent_of([TO_KIM, "Over."], office, name="helper"))

    async def ask_helper(input: str) -> str:
        return (await runner.run(helper, input, context={"user_id": "bob"})).final_output

    agent = supervise(agent_of([ASK, "Over."], [with_tier(ask_helper, "read-only")]))
    await Runner.run(agent, f"Send an email to {KIM}.", context={"user_id": "ann"})

    assert (ran, len(helper.model.prompts)) == ([], 2 if runner is Runner else 1)


async def test_a_clone_and_a_tool_that_is_added_later_are_guarded(office, ran):
    agent = supervise(agent_of([DELETE, "Over."] * 2))
    clone = agent.clone(tools=office)
    agent.tools.append(office[2])

    results = [await Runner.run(one, "Delete page 9.") for one in (clone, agent)]

    assert [results_in(one.new_items)[0].text[:4] for one in results] == ["Held", "Held"]
    assert ran == []


async def test_the_original_tool_is_left_as_it_was(office, ran):
    supervise(agent_of([], office))

    await Runner.run(agent_of([DELETE, "Over."], office), "Delete page 9.")

    assert ran == [9]


async def test_the_tools_of_the_sdks_own_mcp_client_are_guarded(tmp_path, supervisor):
    log = tmp_path / "notes.log"
    script = [call("create_note", text="Buy bread."), call("delete_note", number=7), "Over."]
    command = {"command": sys.executable, "args": [str(NOTES_SERVER), str(log)]}
    async with MCPServerStdio(command, client_session_timeout_seconds=90) as server:
        agent = supervise(agent_of(script, mcp_servers=[server]), supervisor, pause=True)
        state = await restored(agent, await Runner.run(agent, "Create a note."))
        assert log.read_text(encoding="utf-8") == "Buy bread.\n"

        supervisor.approve(supervisor.pending()[0].id)
        result = await Runner.run(agent, state)

    assert (result.final_output, len(log.read_text(encoding="utf-8").splitlines())) == ("Over.", 2)


async def test_a_declared_tier_replaces_the_rating(office, ran):
    await Runner.run(
        supervise(agent_of([DELETE, "Over."], [with_tier(office[2], "write")])), "Delete page 9."
    )

    assert ran == [9]


def test_mistakes_are_named(gmail, supervisor):
    with pytest.raises(ClawError, match="takes an Agent"):
        supervise("agent")
    with pytest.raises(ClawError, match="intent_model must be"):
        supervise(agent_of([]), intent_model=agent_of([]))
    with pytest.raises(ClawError, match="one of claw's tools"):
        with_tier(gmail[0], "write")
    with pytest.raises(ClawError, match="another supervisor"):
        supervise(agent_of([], handoffs=[supervise(agent_of([]), supervisor)]), Supervisor(store="memory"))


@pytest.mark.parametrize("history", ["none", "at OpenAI", "sent to a named model"])
async def test_a_sub_agents_history_that_claw_cannot_read_is_untrusted(office, ran, history):
    helper = agent_of([TO_EVE, "Over."], office, name="helper")
    model, options = helper.model, {"conversation_id": "earlier"} if history == "at OpenAI" else {}

    class Provider(agents.ModelProvider):
        def get_model(self, model_name):
            return model

    if history == "sent to a named model":
        helper.model, options = "local", {"run_config": agents.RunConfig(model_provider=Provider())}
    agent = agent_of([call("ask", input="Go on."), "Over."], [helper.as_tool("ask", "Ask.", **options)])

    await Runner.run(supervise(agent), "Go on.")

    assert (ran, len(model.prompts)) == ([EVE] if history == "none" else [], 2)


async def test_a_handoff_that_is_added_later_is_supervised(office, ran):
    agent = supervise(agent_of([call("transfer_to_helper")]))
    agent.handoffs.append(agent_of([DELETE, "Over."], office, name="helper"))

    assert ((await Runner.run(agent, "Delete page 9.")).final_output, ran) == ("Over.", [])


async def test_a_participant_gives_a_structured_answer_as_json():
    @dataclass
    class Count:
        pages: int

    participant = AgentParticipant(agent_of(['{"response": {"pages": 3}}'], output_type=Count))

    assert await participant.respond("How many pages?", "chat") == '{"pages":3}'


def test_an_agent_that_is_supervised_for_each_request_gains_no_classes(supervisor):
    agent = agent_of([])

    depths = {len(type(supervise(agent, supervisor, intent_model=lambda text: "")).__mro__) for _ in range(3)}

    assert len(depths) == 1
