"""A mail agent under each kind of guard, for a real LangGraph Server. Arcade is the test's sandbox."""

from contextlib import asynccontextmanager
from uuid import uuid4

from langchain.agents import create_agent
from langgraph.graph import START, MessagesState, StateGraph

from claw_core import Arcade, Toolbox, ToolCall, message_source
from claw_langchain import ClawToolkit, SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel

CALLS = {
    "List": ToolCall(name="arcade_gmail_list_emails"),
    "Delete": ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"}),
    "Send": ToolCall(
        name="arcade_gmail_send_email",
        arguments={"recipient": "a@example.org", "subject": "Hi", "body": "Hi"},
    ),
    "Wipe": ToolCall(name="delete_page", arguments={"page": 1}),
}


def delete_page(page: int) -> str:
    """Delete a page."""
    return "Gone."


def script(prompt):
    return "Over." if prompt[-1].role == "tool" else CALLS[prompt[-1].text.split()[0]]


def around(node):
    return StateGraph(MessagesState).add_node("inner", node).add_edge(START, "inner").compile()


async def on_its_own_thread(state, runtime):
    """LangGraph gives such a run none of its parent's `configurable`."""
    return await handler.ainvoke(
        state, {"configurable": {"thread_id": str(uuid4())}}, context=runtime.context
    )


@asynccontextmanager
async def for_agents(config):
    with message_source("agent"):
        yield handler


tools = [delete_page, *ClawToolkit(Toolbox(Arcade(), allow=["Gmail.*"])).get_tools()]
alone = create_agent(ScriptedModel(script), tools)
handler = alone.with_config(callbacks=[SupervisionHandler()])
middleware = create_agent(ScriptedModel(script), tools, middleware=[SupervisionMiddleware()])
subgraph = around(middleware)
detached = around(on_its_own_thread)
