from typing import Annotated

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from claw_core import Supervisor
from claw_langchain.testing import ScriptedModel
from support.catalogs import MAIL
from support.harness import call
from support.langchain_agents import REQUEST, SEND, TRASH, results, supervised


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
