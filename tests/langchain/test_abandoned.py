import asyncio
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from claw_core import Supervisor
from claw_langchain import SupervisionMiddleware
from claw_langchain.abandoned import repaired
from claw_langchain.testing import ScriptedModel
from support.catalogs import MAIL
from support.harness import call
from support.langchain_agents import REQUEST, SEND, THREAD, TRASH, results, supervised


@pytest.mark.parametrize("as_model", [False, True])
def test_an_abandoned_pause_is_mended_in_any_graph_that_has_messages(invoke, tools, as_model):
    class State(BaseModel):
        messages: Annotated[list, add_messages]

    model = ScriptedModel([call(TRASH, email_id="msg-1"), "Fine.", "Yes."])

    def think(state):
        messages = state.messages if as_model else state["messages"]
        return {"messages": [*messages, model.invoke(messages)]}

    graph = StateGraph(State if as_model else MessagesState).add_node(think).add_node(ToolNode(tools))
    graph = supervised(
        graph.add_edge(START, "think")
        .add_conditional_edges("think", tools_condition)
        .compile(InMemorySaver())
    )
    for text in ("Delete msg-1.", "Never mind.", "Still there?"):
        invoke(graph, {"messages": [("user", text)]})

    assert [message.role for message in model.prompts[-1]] == [
        "user",
        "assistant",
        "tool",
        "user",
        "assistant",
        "user",
    ]


@pytest.mark.parametrize(
    "blocked", [call("delete_page", id="b", page=1), call(TRASH, id="b", email_id="msg-1")]
)
def test_a_new_message_in_place_of_a_resume(invoke, tools, done, granted, blocked):
    class Recorder(ScriptedModel):
        def _generate(self, messages, *arguments, **options):
            histories.append(messages)
            return super()._generate(messages, *arguments, **options)

    histories, supervisor = [], Supervisor()
    model = Recorder([[call(SEND, id="a", **MAIL), blocked], "Fine.", "Yes."])
    agent = supervised(create_agent(model, tools, checkpointer=InMemorySaver()), supervisor)
    invoke(agent, REQUEST)

    state = invoke(agent, {"messages": [("user", "Never mind.")]})
    invoke(agent, {"messages": [("user", "Still there?")]})

    assert state["messages"][-1].text == "Fine."
    assert (done, [run.tool for run in granted.executions], supervisor.pending()) == (
        [],
        ["Gmail.SendEmail"],
        [],
    )
    for history in histories[1:]:
        # Model vendors refuse a history in which a call is not followed at once by its result.
        answered = results({"messages": history[2:4]})
        assert (answered["a"].status, answered["b"].text[:7]) == ("success", "Not run")


@pytest.mark.parametrize("with_middleware", [False, True])
async def test_a_thread_goes_on_after_a_run_was_cancelled_in_a_call(with_middleware):
    has_begun = asyncio.Event()

    async def add_note() -> str:
        """Add a note."""
        has_begun.set()
        return await asyncio.Future()

    model = ScriptedModel([call("add_note"), "Fine.", "Yes."])
    middleware = [SupervisionMiddleware()] if with_middleware else []
    agent = create_agent(model, [add_note], middleware=middleware, checkpointer=InMemorySaver())
    agent = agent if with_middleware else supervised(agent)
    run = asyncio.create_task(agent.ainvoke({"messages": "Add a note."}, THREAD))
    await has_begun.wait()
    run.cancel()
    await asyncio.wait([run])

    for text in ("Never mind.", "Still there?"):
        await agent.ainvoke({"messages": text}, THREAD)

        (result,) = (message for message in model.prompts[-1] if message.role == "tool")
        assert "may or may not have been made" in result.text
        assert model.prompts[-1][model.prompts[-1].index(result) + 1].text == "Never mind."


@pytest.mark.parametrize(
    "later", [[SystemMessage("Checked.")], [HumanMessage("Go on."), ToolMessage("Noted.", tool_call_id="a")]]
)
def test_a_graphs_own_message_between_a_call_and_its_result_is_no_cut(later):
    history = [AIMessage("", tool_calls=[{"id": "a", "name": "add_note", "args": {}}]), *later]

    assert repaired(history, Supervisor(store="memory")) is history
