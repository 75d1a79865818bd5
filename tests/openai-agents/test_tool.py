"""claw's tools in an agent that is not supervised, with the SDK's own Runner."""

import base64
from types import SimpleNamespace

import pytest
from agents import Runner, RunState

from claw_core import ClawError, Toolbox
from claw_openai_agents import ClawToolkit, supervise
from claw_openai_agents import Runner as ClawRunner
from support.catalogs import MAIL, USER, obj, toolbox_for
from support.harness import call
from support.mirror import Mirror, media, png, result
from support.openai_agents_harness import EVE, PLANTED, agent_of

LIST = call("arcade_gmail_list_emails")


def test_optional_parameters_stay_optional_and_an_open_object_stays_open(sandbox):
    toolbox = toolbox_for(sandbox, obj(["title"], title={"type": "string"}, extras={"type": "object"}))

    (tool,) = ClawToolkit(toolbox).get_tools()

    assert (tool.strict_json_schema, tool.params_json_schema["required"]) == (False, ["title"])
    assert tool.params_json_schema["properties"]["extras"].get("additionalProperties") is not False


@pytest.mark.parametrize("context", [{"user_id": USER}, SimpleNamespace(user_id=USER)])
async def test_the_context_names_the_user(granted, context):
    tools = await ClawToolkit(Toolbox(granted.arcade(), allow=["Gmail.*"])).aget_tools()

    await Runner.run(agent_of([LIST, "Over."], tools), "List.", context=context)

    assert [run.user_id for run in granted.executions] == [USER]


async def test_a_mistake_of_the_applications_is_raised_as_a_claw_error(granted):
    tools = await ClawToolkit(Toolbox(granted.arcade(), allow=["Gmail.*"])).aget_tools()

    with pytest.raises(ClawError, match="No user_id"):
        await Runner.run(agent_of([LIST], tools), "List.")


async def test_a_state_that_is_resumed_twice_sends_once(granted, gmail):
    (send,) = [tool for tool in gmail if tool.name == "arcade_gmail_send_email"]
    send.needs_approval = True
    agent = agent_of([call(send.name, **MAIL), "Over.", "Over."], [send])
    paused = (await Runner.run(agent, "Send it.")).to_state()
    paused.approve(*paused.get_interruptions())

    for _ in range(2):
        await Runner.run(agent, await RunState.from_string(agent, paused.to_string()))

    assert len(granted.mailbox(USER).sent) == 1


async def test_an_image_reaches_the_model_as_an_image(tmp_path, preloaded_python):
    with Mirror(tmp_path, preloaded_python) as mirror:
        tools = await ClawToolkit(
            Toolbox(mirror.over("stdio"), allow=["mirror.*"], user_id=USER)
        ).aget_tools()
        agent = supervise(agent_of([call("mcp_mirror_get_result", **result(media(png()))), "Over."], tools))

        items = (await ClawRunner.run(agent, "Get it.")).to_input_list()

    text, image = items[-2]["output"]
    assert "[Image 1: image/png" in text["text"]
    assert image["image_url"] == f"data:image/png;base64,{base64.b64encode(png()).decode()}"


async def test_inside_a_supervised_run_a_prompt_that_claw_cannot_see_is_untrusted(granted, gmail, supervisor):
    helper = agent_of([call("arcade_gmail_send_email", **MAIL | {"recipient": EVE}), "Over."], gmail)

    async def get_help() -> str:
        return (await Runner.run(helper, PLANTED)).final_output

    await ClawRunner.run(supervise(agent_of([call("get_help"), "Over."], [get_help]), supervisor), "Hello.")

    assert (len(supervisor.pending()), granted.executions) == (1, [])
