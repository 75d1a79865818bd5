"""A browser runs its own tool as soon as the stream shows the call."""

import json

import pytest
from pydantic_ai import DeferredToolResults, ExternalToolset, FunctionToolResultEvent, ToolDefinition
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from support.harness import call
from support.pydantic_ai_agents import READ

BROWSER = ExternalToolset([ToolDefinition(name="wipe_disk"), ToolDefinition(name="get_location")])


async def chunks_of(agent, sdk_version):
    message = {"id": "1", "role": "user", "parts": [{"type": "text", "text": "Where am I?"}]}
    request = json.dumps({"trigger": "submit-message", "id": "chat", "messages": [message]})
    adapter = VercelAIAdapter(
        agent, VercelAIAdapter.build_run_input(request.encode()), sdk_version=sdk_version
    )
    return [chunk async for chunk in adapter.run_stream(toolsets=[BROWSER])]


@pytest.mark.parametrize("sdk_version", [5, 6])
async def test_a_front_end_is_shown_only_the_external_calls_that_may_run(office, sdk_version):
    agent = office.agent([[call("wipe_disk", id="held"), READ, call("get_location", id="allowed")]])

    chunks = await chunks_of(agent, sdk_version)

    def kinds(call_id):
        return [chunk.type for chunk in chunks if getattr(chunk, "tool_call_id", None) == call_id]

    available = [chunk.tool_name for chunk in chunks if chunk.type == "tool-input-available"]
    assert (available, kinds("held")) == (["read_page", "get_location"], [])
    assert kinds("allowed") == ["tool-input-start", "tool-input-delta", "tool-input-available"]


async def test_the_answer_after_a_held_call_still_streams(office):
    chunks = await chunks_of(office.agent([call("wipe_disk"), "It waits."]), 6)

    assert "".join(chunk.delta for chunk in chunks if chunk.type == "text-delta") == "It waits."
    assert not [chunk for chunk in chunks if chunk.type.startswith("tool-")]


async def test_a_result_that_the_application_brings_is_streamed(office):
    agent = office.agent([call("get_location", id="1"), "In Oslo."], toolsets=[BROWSER])
    history = (await agent.run("Where am I?")).all_messages()
    results = DeferredToolResults(calls={"1": "Oslo"})

    async with agent.run_stream_events(message_history=history, deferred_tool_results=results) as events:
        shown = [event.part.content async for event in events if isinstance(event, FunctionToolResultEvent)]

    assert shown == ["Oslo"]
