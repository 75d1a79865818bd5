import json

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from claw_core import Toolbox
from claw_langchain import ClawToolkit, SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel
from support.catalogs import USER
from support.harness import call
from support.mirror import WAV, encoded, media, png, result, text
from support.openai_server import openai_server

IMAGE = png()
THREAD = {"configurable": {"thread_id": "1"}}
NOWHERE = {"base_url": "http://127.0.0.1:9", "api_key": "none"}


@pytest.fixture
def tools(mirror):
    return ClawToolkit(Toolbox(mirror.over("stdio"), user_id=USER)).get_tools()


def test_an_image_is_a_content_block_that_a_checkpoint_keeps(tools):
    answer = result(text("The chart."), media(IMAGE), media(WAV, "audio", "audio/wav"))
    model = ScriptedModel([call("mcp_mirror_get_result", **answer), "Seen."])
    agent = create_agent(model, tools, middleware=[SupervisionMiddleware()], checkpointer=InMemorySaver())

    agent.invoke({"messages": "Get the chart."}, THREAD)

    history = agent.get_state(THREAD).values["messages"]
    message = history[2]
    assert message.content[1:] == [{"type": "image", "base64": encoded(IMAGE), "mime_type": "image/png"}]
    assert message.artifact[0] == "The chart."
    assert message.response_metadata["claw_content"][2]["base64"] == encoded(WAV)

    history[1].tool_calls[0]["args"] = {}  # The mirror's arguments hold the media too.
    for client, kind in [
        (ChatAnthropic(model="claude-sonnet-4-5", **NOWHERE), '"type": "image"'),
        (ChatOpenAI(model="gpt-5", use_responses_api=True, **NOWHERE), '"type": "input_image"'),
    ]:
        sent = json.dumps(client._get_request_payload(history[:3]))
        assert kind in sent and sent.count(encoded(IMAGE)) == 1 and encoded(WAV) not in sent


@pytest.mark.parametrize("streaming", [False, True])
def test_chat_completions_gets_no_image_in_a_tools_message(tools, streaming):
    with openai_server([call("mcp_mirror_get_result", **result(media(IMAGE))), "Not seen."]) as (url, bodies):
        model = ChatOpenAI(model="scripted", base_url=url, api_key="none", max_retries=0, streaming=streaming)
        agent = create_agent(model, tools).with_config(callbacks=[SupervisionHandler()])
        state = agent.invoke({"messages": "Get the chart."})

    assert "you cannot be given images here" in bodies[1]["messages"][-1]["content"]
    assert state["messages"][2].response_metadata["claw_content"][0]["base64"] == encoded(IMAGE)


def test_the_middleware_shows_chat_completions_the_images_after_the_results(tools):
    calls = [call("mcp_mirror_get_result", **result(media(png(seed=seed)))) for seed in range(2)]
    with openai_server([calls, "Seen."]) as (url, bodies):
        model = ChatOpenAI(model="gpt-4o", base_url=url, api_key="none", max_retries=0)
        agent = create_agent(model, tools, middleware=[SupervisionMiddleware()])
        state = agent.with_config(callbacks=[SupervisionHandler()]).invoke({"messages": "Get both charts."})

    *_, first, second, images = bodies[1]["messages"]
    assert first["content"].startswith("[Image 1:") and (second["role"], images["role"]) == ("tool", "user")
    assert [part["image_url"]["url"].partition(",")[2] for part in images["content"][1:]] == [
        encoded(png(seed=seed)) for seed in range(2)
    ]
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "tool", "ai"]
