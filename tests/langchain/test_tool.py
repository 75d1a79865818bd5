import asyncio
import pickle
from copy import deepcopy

import pytest
from langchain_core.load import dumps
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from claw_core import Toolbox
from claw_core.testing import Fault
from claw_langchain import ClawToolkit, SupervisionHandler
from support.catalogs import MAIL, USER
from support.harness import call
from support.langchain_agents import (
    REQUEST,
    SEND,
    THREAD,
    TRASH,
    agent_of,
    results,
    supervised,
)


def test_a_result_that_a_checkpointer_cannot_store_does_not_end_the_thread(invoke, tools, granted):
    granted.inject(
        Fault.reply(200, {"success": True, "output": {"value": {"wei": 10**20, "text": "\ud83d"}}})
    )

    state = invoke(supervised(agent_of(tools, call(SEND, id="a", **MAIL))), REQUEST)

    assert results(state)["a"].artifact == {"wei": str(10**20), "text": "?"}


def test_outside_a_graph_an_own_tool_raises_and_a_claw_tool_is_held(tools, done, granted):
    config = {"callbacks": [SupervisionHandler()]}
    trash = next(native for native in tools if native.name == TRASH)

    with pytest.raises(ToolException, match="Held"):
        tools[0].invoke({"page": 1}, config)

    assert trash.invoke({"email_id": "msg-1"}, config).startswith("Held")
    assert done + granted.executions == []


def test_the_key_reaches_no_checkpoint_or_dump(invoke, tools, granted):
    saver = InMemorySaver()
    invoke(supervised(agent_of(tools, call(SEND, **MAIL), checkpointer=saver)), REQUEST)

    assert granted.api_key not in repr([list(saver.list(THREAD)), dumps(tools[-1]), tools[-1].model_dump()])
    with pytest.raises((TypeError, AttributeError, pickle.PicklingError)):
        pickle.dumps(tools[-1])
    assert deepcopy(tools[-1]).name == tools[-1].name


def test_a_bare_tool_node_serves_the_user_of_its_run(invoke, granted):
    node = ToolNode(ClawToolkit(Toolbox(granted.arcade(), allow=["Gmail.*"])).get_tools())
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    request = AIMessage("", tool_calls=[{"name": SEND, "args": MAIL, "id": "a"}])

    state = invoke(graph, {"messages": [request]}, {"configurable": {"user_id": USER}})

    assert results(state)["a"].artifact["to"] == ["billing@example.org"]


async def test_sync_async_and_sync_inside_a_loop_agree(tools):
    read = next(native for native in tools if native.name == "arcade_gmail_get_email")
    arguments = {"email_id": "msg-1"}

    in_thread = await asyncio.to_thread(read.invoke, arguments)

    assert (
        in_thread
        == read.invoke(arguments)
        == await read.ainvoke(arguments)
        == read.invoke('{"email_id": "msg-1"}')
    )
    assert "msg-1" in in_thread
