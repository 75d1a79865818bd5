import json
from types import SimpleNamespace

import pytest

from claw_core import ClawError, Supervisor, Toolbox
from claw_langchain import ClawToolkit
from support.catalogs import MAIL, USER, arcade_tool
from support.harness import call

pytestmark = pytest.mark.kinds_take_turns


def agent_of(framework, toolbox, script, **options):
    return framework.agent(None, [*script, "Over."], own=framework.discovery_tools(toolbox), **options)


async def test_an_agent_finds_a_tool_and_calls_it(framework, granted):
    toolbox = Toolbox(granted.arcade(), allow=["*"])
    script = [
        call("claw_list_tools", query="send an email", limit=2),
        call("claw_execute", name="arcade_gmail_send_email", arguments=MAIL),
    ]

    turn = await agent_of(framework, toolbox, script).say("Send billing@example.org a mail.", user=USER)

    found = json.loads(turn.results[0].text)["tools"][0]
    assert found["name"] == "arcade_gmail_send_email"
    assert "recipient" in found["parameters"]["required"]
    assert [(run.user_id, run.arguments) for run in granted.executions] == [(USER, MAIL)]


def test_the_three_tools_are_small(framework, gmail):
    assert len(json.dumps([framework.shown(tool) for tool in framework.discovery_tools(gmail)])) < 1_600


async def test_all_three_obey_the_filter(framework, granted):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], deny=["Gmail.SendEmail"], user_id=USER)
    script = [
        call("claw_list_tools", query="Gmail.SendEmail send a slack message", limit=20),
        call("claw_authorize", name="slack"),
        call("claw_authorize", name="Gmail.SendEmail"),
        call("claw_execute", name="Gmail.SendEmail", arguments=MAIL),
    ]

    turn = await agent_of(framework, toolbox, script).say("Send billing@example.org a mail.")

    assert not {"arcade_gmail_send_email", "arcade_slack_send_message"} & {
        tool["name"] for tool in json.loads(turn.results[0].text)["tools"]
    }
    assert [result.is_error for result in turn.results] == [False, True, True, True]
    assert granted.executions == []


async def test_supervision_judges_the_inner_tool(framework, granted, gmail):
    supervisor = Supervisor()
    script = [
        call("claw_execute", name="Gmail.ListEmails"),
        call("claw_execute", name="Gmail.TrashEmail", arguments={"email_id": "msg-1"}),
    ]

    await agent_of(framework, gmail, script, supervisor=supervisor).say("What is in my inbox?")

    assert len(granted.executions) == 1
    assert [approval.tool for approval in supervisor.approvals.pending()] == ["arcade_gmail_trash_email"]


async def test_authorize_gives_the_runs_user_a_link(framework, sandbox):
    toolbox = Toolbox(sandbox.arcade(), allow=["*"])

    turn = await agent_of(framework, toolbox, [call("claw_authorize", name="gmail")]).say("Hi", user="kim")
    sandbox.consent(json.loads(turn.results[0].text)["link"])

    assert toolbox.auth.status("Gmail.SendEmail", user_id="kim").has_consent


async def test_a_removed_tool_stops_working_in_an_agent_that_holds_it(framework, granted):
    stays, goes = arcade_tool("Notes.ListNotes"), arcade_tool("Notes.GetNote")
    granted.serve([stays, goes])
    toolbox = Toolbox(granted.arcade(), allow=["Notes.*"], user_id=USER)
    agent = framework.agent(toolbox, [call("arcade_notes_get_note"), "Over."])
    await toolbox.atools()  # Some frameworks list them only when they run.
    granted.serve([stays | {"description": "Another."}, arcade_tool("Notes.FindNote")])

    changes = await toolbox.arefresh()
    turn = await agent.say("Get the note.")

    assert (changes.added, changes.changed, changes.removed) == tuple(
        (f"arcade_notes_{name}",) for name in ("find_note", "list_notes", "get_note")
    )
    assert turn.results[0].is_error
    assert granted.executions == []


@pytest.mark.filterwarnings("ignore:.*beta")
def test_langchains_retriever_asks_for_the_sessions_user(granted):
    toolbox = Toolbox(granted.arcade(), allow=["*"], user_from="session")
    toolbox.command(f"/claw whoami {USER}", session="1")
    toolkit, runtime = ClawToolkit(toolbox), SimpleNamespace(config={"configurable": {"thread_id": "1"}})

    toolkit.get_retriever().retrieve("send a message", toolkit.get_tools(), runtime)

    assert any(request.query.get("user_id") for request in granted.requests)


def test_a_provider_in_place_of_a_toolbox_is_explained(framework, sandbox):
    with pytest.raises(ClawError, match=r"Toolbox\(Arcade\(\)\)"):
        framework.tools(sandbox.arcade())
