import pytest
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import ToolMetadata
from llama_index.llms.openai import OpenAI

from claw_core import Toolbox
from claw_llamaindex import ClawToolSpec, supervise
from claw_llamaindex.testing import ScriptedModel
from support.catalogs import MAIL, USER, composio_tool, obj
from support.harness import call
from support.openai_server import openai_server


@pytest.mark.parametrize("streaming", [True, False])
async def test_the_real_openai_class_drives_an_agent(granted, streaming):
    tools = await ClawToolSpec(
        Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)
    ).to_tool_list_async()

    with openai_server([call("arcade_gmail_send_email", **MAIL), "Sent."]) as (url, _):
        model = OpenAI("gpt-4o", api_key="none", api_base=url, max_retries=0)
        answer = await supervise(FunctionAgent(llm=model, tools=tools, streaming=streaming)).run(
            "Mail billing@example.org."
        )

    assert (str(answer), [run.arguments for run in granted.executions]) == ("Sent.", [MAIL])
    assert isinstance(tools[0].metadata, ToolMetadata)


@pytest.mark.parametrize("use_async", [False, True])
@pytest.mark.parametrize("arguments", [{"self": {"a": 1}}, {"self": "text"}, {}])
async def test_predict_and_call_passes_a_lone_argument_under_its_name(sandbox, use_async, arguments):
    sandbox.serve([composio_tool("DEMO_SAVE", obj(self={}))])
    tools = ClawToolSpec(Toolbox(sandbox.composio(), allow=["DEMO_*"], user_id=USER)).to_tool_list()
    model = ScriptedModel([call("composio_demo_save", **arguments)])

    reply = (
        await model.apredict_and_call(tools, "Save.") if use_async else model.predict_and_call(tools, "Save.")
    )

    assert [run.arguments for run in sandbox.executions] == [arguments]
    assert reply.sources[0].raw_output == {"tool": "DEMO_SAVE", "arguments": arguments}


def test_predict_and_call_holds_a_deletion(granted):
    tools = ClawToolSpec(Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)).to_tool_list()

    reply = ScriptedModel([call("arcade_gmail_trash_email", email_id="msg-1")]).predict_and_call(
        tools, "Delete."
    )

    assert (reply.sources[0].is_error, reply.sources[0].raw_output["outcome"], granted.executions) == (
        True,
        "held",
        [],
    )
