"""The schema as each model integration's own converter passes it on."""

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import ToolMetadata
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.google_genai.utils import convert_schema_to_function_declaration
from llama_index.llms.openai import OpenAI

from claw_core import Toolbox
from claw_langchain import ClawToolkit
from claw_llamaindex import ClawToolSpec, supervise
from claw_llamaindex.testing import ScriptedModel
from support.catalogs import CATALOGS, MAIL, USER, composio_tool, obj, read_catalog, whole_catalog
from support.harness import call
from support.openai_server import openai_server

pytestmark = pytest.mark.filterwarnings("ignore:The toolbox holds")

NOWHERE = "http://127.0.0.1:9"


class DeveloperApi:
    """Stands for Google's client, of which the converter reads only this. It is the stricter mode."""

    vertexai = False


def from_google(schema):
    """Google's Schema, back in JSON Schema's spelling."""
    node = schema.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"properties", "items"})
    node.pop("propertyOrdering", None)
    node["type"] = node["type"].lower()
    if schema.properties is not None:
        node["properties"] = {key: from_google(child) for key, child in schema.properties.items()}
    return node | ({"items": from_google(schema.items)} if schema.items else {})


def assert_same_as_langchain(toolbox):
    tools = ClawToolSpec(toolbox).to_tool_list()
    openai = OpenAI(api_key="none", api_base=NOWHERE)._prepare_chat_with_tools(tools)["tools"]
    anthropic = Anthropic("claude-sonnet-4-5", api_key="none", base_url=NOWHERE)._prepare_chat_with_tools(
        tools
    )["tools"]
    for at, reference in enumerate(ClawToolkit(toolbox).get_tools()):
        expected = convert_to_openai_tool(reference)["function"]
        name, description, parameters = expected["name"], expected["description"], expected["parameters"]
        google = convert_schema_to_function_declaration(DeveloperApi, tools[at])

        closed = {**parameters, "additionalProperties": False}  # The OpenAI integration's own doing.
        assert openai[at]["function"] == {**expected, "parameters": closed, "strict": False}
        assert anthropic[at] == {"name": name, "description": description, "input_schema": parameters}
        assert (google.name, google.description, from_google(google.parameters)) == (
            name,
            description,
            parameters,
        )
        assert tools[at].metadata.get_parameters_dict() == parameters


def test_every_integration_shows_what_langchain_shows(sandbox):
    either = {"oneOf": [{"type": "integer"}, obj(["a"], a={"type": "string", "enum": ["x", "y"]})]}
    schema = {**obj(["id"], id=either, title={"type": "array"}), "description": "Request. Give an id."}
    sandbox.serve(
        [
            composio_tool("DEMO_SAVE", schema, description="First line.\nSecond line."),
            composio_tool("DEMO_PING"),
        ]
    )

    assert_same_as_langchain(Toolbox(sandbox.composio(), allow=["DEMO_*"]))


@pytest.mark.sampled
@pytest.mark.parametrize("catalog", CATALOGS)
def test_so_does_each_for_the_real_catalogs(corpus, sandbox, permissive, sample_of, catalog):
    assert_same_as_langchain(whole_catalog(sandbox, sample_of(read_catalog(corpus, catalog)), permissive))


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
