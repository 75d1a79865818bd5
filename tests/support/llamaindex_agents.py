"""Small LlamaIndex agents, and ways to read their runs."""

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ToolCallResult
from workflows.events import InputRequiredEvent

from claw_llamaindex.testing import ScriptedModel
from support.harness import call

DELETE = call("delete_page", page=9)
TRASH = call("arcade_gmail_trash_email", email_id="msg-1")


def agent_of(*turns, kind=FunctionAgent, **options):
    return kind(llm=ScriptedModel([*turns, "Over."]), **options)


async def outputs(run):
    found = [event.tool_output async for event in run.stream_events() if isinstance(event, ToolCallResult)]
    await run
    return found


async def question_of(run):
    async for event in run.stream_events():
        if isinstance(event, InputRequiredEvent):
            return event
    pytest.fail("the run did not pause")
