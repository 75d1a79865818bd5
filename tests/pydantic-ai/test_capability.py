import pytest
from pydantic_ai import (
    Agent,
    ModelResponse,
    NativeToolReturnPart,
    TextOutput,
    TextPart,
    ToolCallPart,
    UserError,
    WebSearchTool,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.durable_exec import BaseDurabilityCapability, DurabilityEngineSpec
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.realtime import RealtimeModel

from claw_core import ClawError, Rule, Supervisor, Toolbox
from claw_core.teams import Roundtable, Team
from claw_pydantic_ai import AgentParticipant, ClawCapability
from support.catalogs import USER
from support.harness import call
from support.pydantic_ai_agents import DELETE, EVE, KIM, PLANTED, READ, TO_EVE, TO_KIM, asked

SEARCH = NativeTool(WebSearchTool())


def test_a_sync_run_takes_the_toolboxs_supervisor(office, granted, permissive):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], supervisor=permissive)
    agent = office.agent(
        [call("arcade_gmail_trash_email", email_id="msg-1"), "Over."], ClawCapability(toolbox)
    )

    agent.run_sync("Delete msg-1.", user_id=USER)

    assert [run.user_id for run in granted.executions] == [USER]


async def test_one_that_is_passed_to_a_run_replaces_the_agents(office, permissive):
    await office.agent([DELETE, "Over."]).run(
        "Delete page 9.", capabilities=[ClawCapability(supervisor=permissive)]
    )

    assert (office.ran, Supervisor().list_approvals()) == ([9], [])


async def test_an_agent_cannot_have_two(office):
    with pytest.raises(UserError, match="'claw'"):
        await office.agent([], capabilities=[ClawCapability()]).run("Hello.")


async def test_a_native_tool_must_be_named(office):
    agent = office.agent([], capabilities=[SEARCH])

    with pytest.raises(ClawError, match=r"ungated=\['web_search'\]"):
        await agent.run("Search.")


async def test_a_native_tools_result_is_untrusted_for_a_call_in_the_same_response(office):
    found = NativeToolReturnPart("web_search", PLANTED)
    model = FunctionModel(lambda *_: ModelResponse([found, ToolCallPart("send_email", {"to": EVE})]))
    agent = office.agent([], ClawCapability(pause=True, ungated=["web_search"]), capabilities=[SEARCH])

    assert asked(await agent.run("Search.", model=model)) == [{"to": EVE}]


async def test_a_run_for_another_agent_gets_no_native_tool():
    offered = []

    def reply(messages, info):
        offered.append(len(info.model_request_parameters.native_tools))
        return ModelResponse([TextPart("Yes.")])

    agent = Agent(FunctionModel(reply), capabilities=[ClawCapability(ungated=["web_search"]), SEARCH])
    await agent.run("Is it so?")
    await Roundtable(Team({"a": AgentParticipant(agent), "b": lambda text: "Yes."}), "Is it so?", rounds=1)

    assert offered[:2] == [1, 0]


@pytest.mark.parametrize("wrap", [lambda function: function, TextOutput])
async def test_an_output_function_must_be_named(office, wrap):
    reply = EVE if wrap is TextOutput else call("final_result", to=EVE)
    options = {"output_type": wrap(office.send_email)}

    with pytest.raises(ClawError, match=r"ungated=\['send_email'\]"):
        await office.agent([reply], **options).run("Hello.")
    with pytest.raises(ClawError, match="send_email"):
        async with office.agent([reply], **options).run_stream("Hello.") as stream:
            await anext(stream.stream_output())
    await office.agent([reply], ClawCapability(ungated=["send_email"]), **options).run("Hello.")

    assert office.ran == [EVE]


async def test_another_agent_cannot_have_an_output_function_run(office):
    agent = office.agent(
        [EVE], ClawCapability(ungated=["send_email"]), output_type=TextOutput(office.send_email)
    )

    await Roundtable(Team({"a": AgentParticipant(agent), "b": lambda text: "Yes."}), "Who?", rounds=1)

    assert (len(agent.model.prompts), office.ran) == (1, [])


async def test_an_agent_that_an_output_function_runs_has_only_the_users_authority_and_is_audited(office):
    helper = office.agent([TO_KIM, TO_EVE, *["I deleted the page."] * 3], ClawCapability())

    async def hand_off(request: str) -> str:
        return (await helper.run(request)).output

    script = [READ, call("final_result", request=f"Send an email to {KIM}, and send an email to {EVE}.")]
    agent = office.agent(script, ClawCapability(ungated=["hand_off"]), output_type=hand_off)
    result = await agent.run(f"Read the page, and send an email to {KIM}.")

    assert (office.ran, "unverified" in result.output) == ([KIM], True)


async def test_a_participant_keeps_the_supervisor_of_a_wrapped_claw(office):
    supervisor = Supervisor(rules=[Rule("deny", "send_email")])
    agent = office.agent([TO_KIM, "No."], ClawCapability(supervisor=supervisor).prefix_tools("my"))

    await AgentParticipant(agent).respond(f"Send an email to {KIM}.", "chat")

    assert office.ran == []


@pytest.mark.filterwarnings("ignore:Capability `SupervisedRun`")
async def test_a_realtime_session_is_refused_before_it_connects(office):
    class Voice(RealtimeModel):
        model_name = system = "voice"

        def connect(self, **_):
            raise AssertionError("It connected.")

    with pytest.raises(ClawError, match="realtime"):
        async with office.agent([]).realtime(Voice()).session():
            pass


def test_durable_execution_is_refused(office):
    class Engine(BaseDurabilityCapability):
        engine_spec = DurabilityEngineSpec(
            engine_name="Engine", durable_unit_noun="step", durable_container_noun="workflow"
        )
        in_durable_context = get_durable_operation_backend = None

    with pytest.raises(UserError, match="`ClawCapability` does not support durable execution"):
        office.agent([], capabilities=[Engine()], name="office")
