import pytest
from pydantic_ai import (
    Agent,
    ModelResponse,
    NativeToolReturnPart,
    TextPart,
    ToolCallPart,
    UserError,
    WebSearchTool,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.models.function import FunctionModel

from claw_core import ClawError, Supervisor, Toolbox
from claw_core.teams import Roundtable, Team
from claw_pydantic_ai import AgentParticipant, Claw
from support.catalogs import USER
from support.harness import call
from support.pydantic_ai_agents import DELETE, EVE, PLANTED, asked

SEARCH = NativeTool(WebSearchTool())


def test_a_sync_run_takes_the_toolboxs_supervisor(office, granted, permissive):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], supervisor=permissive)
    agent = office.agent([call("arcade_gmail_trash_email", email_id="msg-1"), "Over."], Claw(toolbox))

    agent.run_sync("Delete msg-1.", user_id=USER)

    assert [run.user_id for run in granted.executions] == [USER]


async def test_one_that_is_passed_to_a_run_replaces_the_agents(office, permissive):
    await office.agent([DELETE, "Over."]).run("Delete page 9.", capabilities=[Claw(supervisor=permissive)])

    assert (office.ran, Supervisor().list_approvals()) == ([9], [])


async def test_an_agent_cannot_have_two(office):
    with pytest.raises(UserError, match="'claw'"):
        await office.agent([], capabilities=[Claw()]).run("Hello.")


async def test_a_native_tool_must_be_named(office):
    agent = office.agent([], capabilities=[SEARCH])

    with pytest.raises(ClawError, match=r"ungated=\['web_search'\]"):
        await agent.run("Search.")


async def test_a_native_tools_result_is_untrusted_for_a_call_in_the_same_response(office):
    found = NativeToolReturnPart("web_search", PLANTED)
    model = FunctionModel(lambda *_: ModelResponse([found, ToolCallPart("send_email", {"to": EVE})]))
    agent = office.agent([], Claw(pause=True, ungated=["web_search"]), capabilities=[SEARCH])

    assert asked(await agent.run("Search.", model=model)) == [{"to": EVE}]


async def test_a_run_for_another_agent_gets_no_native_tool():
    offered = []

    def reply(messages, info):
        offered.append(len(info.model_request_parameters.native_tools))
        return ModelResponse([TextPart("Yes.")])

    agent = Agent(FunctionModel(reply), capabilities=[Claw(ungated=["web_search"]), SEARCH])
    await agent.run("Is it so?")
    await Roundtable(Team({"a": AgentParticipant(agent), "b": lambda text: "Yes."}), "Is it so?", rounds=1)

    assert offered[:2] == [1, 0]
