import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from claw_core import ClawError, Supervisor
from support.harness import call
from support.langchain_agents import (
    APPROVE,
    REJECT,
    REQUEST,
    THREAD,
    TRASH,
    agent_of,
    one_tool_node,
    results,
    supervised,
)

PAGES = [call("delete_page", page=page) for page in (1, 2, 3)]
EDIT = {"type": "edit", "edited_action": {"name": TRASH, "args": {"email_id": "msg-2"}}}


def in_a_graph(tools, *calls):
    graph = StateGraph(MessagesState).add_node("inner", agent_of(tools, *calls, checkpointer=None))
    return supervised(graph.add_edge(START, "inner").compile(checkpointer=InMemorySaver()))


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({**APPROVE, "remember": "forever"}, "remember must be"),
        ({**APPROVE, "remember": True}, "remember must be"),
        ({"decisions": [{**REJECT, "remember": "always"}]}, "Leave out remember"),
        ({**EDIT, "remember": "always"}, "Leave out remember"),
        ({**EDIT, "approval_ids": []}, "an edit is for one call"),
        ({**APPROVE, "approval_ids": "ap_1"}, "approval_ids"),
        ({**APPROVE, "by": 7}, "by must name"),
    ],
)
def test_a_wrong_detail_is_explained_and_answers_nothing(invoke, tools, granted, wrong, cause):
    agent = supervised(agent_of(tools, call(TRASH, email_id="msg-1")))
    invoke(agent, REQUEST)

    with pytest.raises(ClawError, match=cause):
        invoke(agent, Command(resume=wrong))

    assert (len(Supervisor().pending()), granted.executions) == (1, [])


@pytest.mark.parametrize("build", [lambda *given: supervised(agent_of(*given)), one_tool_node, in_a_graph])
def test_a_like_call_that_the_answer_does_not_list_still_asks(tools, done, build):
    graph = build(tools, *PAGES)
    shown = graph.invoke(REQUEST, THREAD)["__interrupt__"][0]
    waiting = Supervisor().like_calls(Supervisor().approval(shown.value["approval_id"]))
    left, _ = [approval for approval in waiting if approval.id != shown.value["approval_id"]]
    listed = [approval for approval in waiting if approval != left]

    answer = {**APPROVE, "approval_ids": [approval.id for approval in listed]}
    (question,) = graph.invoke(Command(resume={shown.id: answer}), THREAD)["__interrupt__"]

    assert sorted(done) == sorted(approval.arguments["page"] for approval in listed)
    assert question.value["approval_id"] == left.id
    assert "__interrupt__" not in graph.invoke(Command(resume=APPROVE), THREAD)
    assert sorted(done) == [1, 2, 3]


def test_a_listed_call_keeps_its_answer_if_the_node_pauses_again_before_it_starts(tools, done):
    not_started = []

    def start(request, proceed):
        if request.tool_call["args"] in not_started:
            return ToolMessage("Dropped with the node's other results.", tool_call_id=request.tool_call["id"])
        return proceed(request)

    graph = one_tool_node(tools, *PAGES, wrap_tool_call=start)
    shown = graph.invoke(REQUEST, THREAD)["__interrupt__"][0]
    waiting = Supervisor().like_calls(Supervisor().approval(shown.value["approval_id"]))
    left, late = [approval for approval in waiting if approval.id != shown.value["approval_id"]]
    not_started.append(late.arguments)

    answer = {**APPROVE, "approval_ids": [shown.value["approval_id"], late.id]}
    graph.invoke(Command(resume={shown.id: answer}), THREAD)

    assert [approval.id for approval in Supervisor().pending()] == [left.id]


def test_a_list_answers_no_call_of_another_thread(invoke, tools, done):
    other = {"configurable": {"thread_id": "2"}}
    agents = [supervised(agent_of(tools, page)) for page in PAGES[:2]]
    invoke(agents[0], REQUEST)
    elsewhere = invoke(agents[1], REQUEST, other)["__interrupt__"][0].value["approval_id"]

    invoke(agents[0], Command(resume={**APPROVE, "approval_ids": [one.id for one in Supervisor().pending()]}))

    assert (done, [approval.id for approval in Supervisor().pending()]) == ([1], [elsewhere])


def test_a_listed_call_s_own_interrupt_gets_its_own_answer(invoke):
    @tool
    def delete_account(number: int) -> str:
        """Delete an account."""
        return interrupt(f"Why {number}?")

    agent = supervised(
        agent_of([delete_account], *(call("delete_account", id=f"c{n}", number=n) for n in (1, 2)))
    )
    asked = invoke(agent, REQUEST)["__interrupt__"]
    answer = {**APPROVE, "approval_ids": [one.value["approval_id"] for one in asked]}
    own = invoke(agent, Command(resume={asked[0].id: answer}))["__interrupt__"]

    state = invoke(agent, Command(resume={one.id: f"Not {one.value}" for one in own}))

    assert [results(state)[id].text for id in ("c1", "c2")] == ["Not Why 1?", "Not Why 2?"]
