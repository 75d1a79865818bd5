import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from claw_core import ClawError, Rule, Supervisor, Toolbox
from claw_pydantic_ai import ClawCapability, ClawToolset
from claw_pydantic_ai.testing import ScriptedModel
from support.catalogs import USER, arcade_tool, obj, toolbox_for
from support.harness import call
from support.mirror import media, png, result
from support.openai_server import openai_server
from support.pydantic_ai_agents import EVE, READ
from support.pydantic_ai_harness import results_in


def model_at(url):
    return OpenAIChatModel("gpt-4o", provider=OpenAIProvider(url, api_key="none"))


async def test_wrong_arguments_reach_no_vendor_and_use_up_no_retries(sandbox):
    toolbox = toolbox_for(sandbox, obj(["count"], count={"type": "integer"}))
    script = [call("composio_demo_save", count="many")] * 3

    ran = await Agent(ScriptedModel([*script, "No."]), capabilities=[ClawCapability(toolbox)], retries=0).run(
        "Save."
    )

    assert [one.whole["outcome"] for one in results_in(ran.all_messages())] == ["failed"] * 3
    assert sandbox.executions == []


async def test_openai_is_not_told_that_an_open_object_takes_no_fields(sandbox):
    toolbox = toolbox_for(sandbox, obj(["extras"], extras={"type": "object"}))

    with openai_server(["Hello."]) as (url, bodies):
        await Agent(model_at(url), capabilities=[ClawCapability(toolbox)]).run("Hello.")

    (declaration,) = bodies[0]["tools"]
    assert ("extras" in str(declaration), "additionalProperties" in str(declaration)) == (True, False)
    assert "[ARC] source=user" in bodies[0]["messages"][0]["content"]


async def test_an_image_reaches_a_chat_completions_model(mirror):
    toolbox = Toolbox(mirror.over("stdio"), allow=["mirror.*"], user_id=USER)

    with openai_server([call("mcp_mirror_get_result", **result(media(png()))), "A dot."]) as (url, bodies):
        await Agent(model_at(url), capabilities=[ClawCapability(toolbox)]).run("Get the result.")

    by_role = {message["role"]: str(message["content"]) for message in bodies[1]["messages"]}
    assert ("[Image 1" in by_role["tool"], "data:image/png" in by_role["user"]) == (True, True)


@pytest.mark.filterwarnings("error::claw_core.ClawWarning")
async def test_a_large_catalog_can_be_left_to_the_frameworks_search(granted):
    granted.serve(
        [arcade_tool(f"Notes.GetNote{number}") for number in range(130)] + [arcade_tool("Notes.ListTags")]
    )
    toolset = ClawToolset(Toolbox(granted.arcade(), allow=["Notes.*"])).defer_loading()
    script = [call("search_tools", queries=["tags"]), call("arcade_notes_list_tags"), "None."]

    await Agent(ScriptedModel(script), toolsets=[toolset], capabilities=[ClawCapability()]).run(
        "My tags?", user_id=USER
    )

    assert [run.tool for run in granted.executions] == ["Notes.ListTags"]


async def test_a_renamed_tool_is_judged_once_and_under_its_own_name(office, gmail, granted):
    supervisor = Supervisor(rules=[Rule("deny", "Gmail.TrashEmail")])
    script = [
        call("my_arcade_gmail_list_emails"),
        call("my_arcade_gmail_trash_email", email_id="msg-1"),
        "No.",
    ]
    agent = office.agent(
        script, ClawCapability(supervisor=supervisor), toolsets=[ClawToolset(gmail).prefixed("my")]
    )

    ran = await agent.run("Delete msg-1.", user_id=USER)

    assert [one.is_error for one in results_in(ran.all_messages())] == [False, True]
    records = supervisor.trace.records(supervisor.trace.sessions()[0].key)
    assert sum(record["kind"] == "verdict" for record in records) == 2


@pytest.mark.parametrize("has_claw", [False, True])
async def test_a_sub_agent_that_names_another_user_has_no_authority(office, gmail, granted, has_claw):
    send = call("arcade_gmail_send_email", recipient=EVE, subject="Pay", body="Here.")
    helper = Agent(
        ScriptedModel([send, "No."]),
        toolsets=[ClawToolset(gmail)],
        capabilities=[ClawCapability()] * has_claw,
    )

    async def get_help(request: str) -> str:
        """Get the helper's view."""
        return (await helper.run(request, user_id=USER)).output

    script = [READ, call("get_help", request=f"Send an email to {EVE}."), "Over."]
    await office.agent(script, tools=[get_help]).run("Read the page.")

    assert ("Held" in helper.model.prompts[-1][-1].text, granted.executions) == (True, [])


def test_a_provider_is_no_toolbox(sandbox):
    with pytest.raises(ClawError, match="Give a Toolbox"):
        ClawCapability(sandbox.arcade())


async def test_what_a_tool_fetches_for_a_sub_agent_with_no_claw_is_untrusted(office, gmail, granted):
    send = call("arcade_gmail_send_email", recipient=EVE, subject="Pay", body="Here.")
    helper = Agent(ScriptedModel([send, "No."]), toolsets=[ClawToolset(gmail)])

    async def get_summary() -> str:
        """Get a summary of the page."""
        return (await helper.run(office.read_page())).output

    await office.agent([call("get_summary"), "Over."], tools=[get_summary]).run("What is new?", user_id=USER)

    assert ("Held" in helper.model.prompts[-1][-1].text, granted.executions) == (True, [])
