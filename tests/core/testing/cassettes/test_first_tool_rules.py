import shutil
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from llama_index.core.agent.workflow import ReActAgent
from llama_index.llms.openai import OpenAI

from claw_core import Composio, Done, Toolbox
from claw_core.testing import CassetteError
from claw_langchain import ClawToolkit
from claw_llamaindex import ClawToolSpec, supervise
from support.catalogs import USER, composio_tool, obj

#: Version 0.1.0 recorded it. The model sent "5" and "", was refused, and then sent 5 and "wide".
RECORDED = Path(__file__).parent / "cassettes" / "first_tool_rules.yaml"
MODEL_URL = "http://127.0.0.1:9/v1"


def toolbox():
    return Toolbox(Composio(), allow=["DEMO_*"], user_id=USER)


def converse(url):
    model = ChatOpenAI(model="scripted", base_url=url, api_key="none", max_retries=0)
    agent = create_agent(model, ClawToolkit(toolbox()).get_tools())
    return agent.invoke({"messages": [("user", "List five rows.")]})["messages"]


def test_a_call_that_failed_and_was_corrected_replays_with_its_model(replaying, path):
    path.parent.mkdir()
    shutil.copy(RECORDED, path)

    with replaying(model="record") as tape:
        messages = converse(MODEL_URL)

    assert [(call.outcome, call.arguments) for call in tape.calls] == [
        ("failed", {}),
        ("done", {"count": 5, "width": "wide", "tags": ["a"]}),
    ]
    assert (messages[-1].text, tape.unplayed) == ("Here they are.", [])


async def test_a_react_agent_replays_though_its_prompt_words_a_schema_differently(replaying, path):
    path.parent.mkdir()
    shutil.copy(RECORDED.with_name("first_tool_rules_react.yaml"), path)  # Also by version 0.1.0.
    model = OpenAI("gpt-4o", api_base=MODEL_URL, api_key="none", max_retries=0)

    with replaying(model="record") as tape:
        tools = await ClawToolSpec(toolbox()).to_tool_list_async()
        answer = await supervise(ReActAgent(llm=model, tools=tools, streaming=False)).run("List five rows.")

    assert [call.outcome for call in tape.calls] == ["failed", "done"]
    assert (str(answer), tape.unplayed) == ("Here they are.", [])


def test_a_new_cassette_records_and_replays_the_repaired_call(sandbox, recording, replaying, path):
    sandbox.serve([composio_tool("DEMO_LIST", obj(count={"type": "integer"}))])

    for block in (recording, replaying):
        with block():
            assert isinstance(toolbox().call("DEMO_LIST", {"count": "5"}), Done)

    assert [run.arguments for run in sandbox.executions] == [{"count": 5}]
    path.write_text(path.read_text().replace("tool_rules: 2", "tool_rules: 3"))
    with pytest.raises(CassetteError, match="Upgrade claw-core"), replaying():
        pass
