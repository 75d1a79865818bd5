import asyncio
import threading
import time

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt

from claw_core import ClawError, Supervisor
from claw_langchain import SupervisionHandler
from claw_langchain.testing import ScriptedModel
from support.catalogs import MAIL, USER
from support.harness import call
from support.langchain_agents import (
    APPROVE,
    REJECT,
    REQUEST,
    SEND,
    THREAD,
    TRASH,
    agent_of,
    one_tool_node,
    results,
    supervised,
)


def test_the_interrupt_has_the_per_call_shape(invoke, tools):
    state = invoke(supervised(agent_of(tools, call(TRASH, id="a", email_id="msg-1"))), REQUEST)

    theirs = HumanInTheLoopMiddleware({TRASH: True}, interrupt_mode="per_call")
    reference = invoke(agent_of(tools, call(TRASH, id="a", email_id="msg-1"), middleware=[theirs]), REQUEST)
    (ours,), (expected,) = state["__interrupt__"], reference["__interrupt__"]
    assert ours.value.items() >= {**expected.value, "description": ours.value["description"]}.items()
    assert "destructive" in ours.value["description"]
    assert set(ours.response_schema["discriminator"]["mapping"]) == {"approve", "reject", "edit"}


@pytest.mark.parametrize(
    ("blocked", "allowed"),
    [
        (call("delete_page", page=1), ["approve", "reject"]),
        (call(TRASH, email_id="msg-1"), ["approve", "edit", "reject"]),
    ],
)
def test_the_interrupt_has_the_batched_shape_too(invoke, tools, blocked, allowed):
    supervisor = Supervisor()
    ours = invoke(supervised(agent_of(tools, blocked), supervisor), REQUEST)["__interrupt__"][0].value

    asking = {"allowed_decisions": allowed, "description": ours["description"]}
    theirs = HumanInTheLoopMiddleware({blocked.name: asking}, interrupt_mode="batched")
    expected = invoke(agent_of(tools, blocked, middleware=[theirs]), REQUEST)["__interrupt__"][0].value
    assert ours.items() >= expected.items()
    assert [approval.id for approval in supervisor.pending()] == [ours["approval_id"]]


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize(
    ("decision", "trashed"),
    [
        (APPROVE, ["msg-1"]),
        ({"type": "edit", "edited_action": {"name": TRASH, "args": {"email_id": "msg-2"}}}, ["msg-2"]),
        ({**REJECT, "message": "Keep it."}, []),
    ],
)
def test_a_list_of_decisions_is_an_answer(invoke, tools, granted, decision, trashed, by_id):
    agent = supervised(agent_of(tools, call(TRASH, id="a", email_id="msg-1")))
    (question,) = invoke(agent, REQUEST)["__interrupt__"]
    answer = {"decisions": [decision]}

    for _ in range(2):
        state = invoke(agent, Command(resume={question.id: answer} if by_id else answer))

    assert [run.arguments["email_id"] for run in granted.executions] == trashed
    assert trashed or "Keep it." in results(state)["a"].text


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"decisions": []}, "exactly one"),
        ({"decisions": [APPROVE, REJECT]}, "exactly one"),
        ({"decisions": APPROVE}, "exactly one"),
        ({**REJECT, "decisions": [APPROVE]}, "no other answer"),
        ({"decisions": [{"type": "respond"}]}, '"type"'),
        ({"type": "edit", "edited_action": {"name": TRASH}}, "edited_action.args"),
    ],
)
def test_a_malformed_answer_is_explained_and_no_tool_node_swallows_it(invoke, tools, granted, wrong, cause):
    graph = one_tool_node(tools, call(TRASH, email_id="msg-1"), handle_tool_errors=True)
    (question,) = invoke(graph, REQUEST)["__interrupt__"]

    with pytest.raises(ClawError, match=cause):
        invoke(graph, Command(resume={question.id: wrong}))
    assert (graph.get_state(THREAD).interrupts, granted.executions) == ((question,), [])

    invoke(graph, Command(resume={question.id: APPROVE}))
    assert len(granted.executions) == 1


@pytest.mark.parametrize("stale", [APPROVE, REJECT])
def test_an_answer_for_another_approval_is_not_taken(invoke, tools, done, stale):
    agent = supervised(agent_of(tools, call("delete_page", page=1)))
    approval_id = invoke(agent, REQUEST)["__interrupt__"][0].value["approval_id"]

    again = invoke(agent, Command(resume={"decisions": [stale], "approval_id": "another"}))
    assert (again["__interrupt__"][0].value["approval_id"], done) == (approval_id, [])

    invoke(agent, Command(resume={**APPROVE, "approval_id": approval_id}))
    assert done == [1]


@pytest.mark.parametrize("blocked", [call("delete_page", page=1), call(TRASH, email_id="msg-1")])
@pytest.mark.parametrize("wrong", ["yes", True, {"type": "aprove"}])
def test_an_answer_of_the_wrong_shape_approves_nothing(invoke, tools, done, granted, blocked, wrong):
    agent = supervised(agent_of(tools, blocked))
    invoke(agent, REQUEST)

    with pytest.raises(ClawError, match="The call still waits"):
        invoke(agent, Command(resume=wrong))
    assert done + granted.executions == []

    invoke(agent, Command(resume=APPROVE))
    assert len(done + granted.executions) == 1


def test_an_answer_for_another_call_is_not_taken(invoke, tools, done):
    agent = supervised(agent_of(tools, call("delete_page", id="a", page=1)))
    invoke(agent, REQUEST)

    again = invoke(agent, Command(resume={**APPROVE, "tool_call_id": "b"}))
    assert (again["__interrupt__"][0].value["tool_call_id"], done) == ("a", [])

    invoke(agent, Command(resume={**APPROVE, "tool_call_id": "a"}))
    assert done == [1]


@pytest.mark.parametrize("store", [None, "memory"])
def test_a_claw_tool_stays_rejected_when_the_resume_omits_the_handler(invoke, tools, granted, store):
    agent = agent_of(tools, call(TRASH, email_id="msg-1"))
    invoke(agent, REQUEST, {**THREAD, "callbacks": [SupervisionHandler(Supervisor(store=store))]})

    invoke(agent, Command(resume=REJECT))

    assert granted.executions == []


def test_one_tool_node_does_not_repeat_finished_siblings(invoke, tools, done, granted):
    calls = (
        call(SEND, id="a", **MAIL),
        call("add_note", id="b", text="hello"),
        call("delete_page", id="c", page=1),
    )

    finished = threading.Semaphore(0)

    def wait_for_siblings(request):
        if request.tool_call["id"] == "c":
            assert finished.acquire(timeout=30) and finished.acquire(timeout=30)

    def c_last(request, proceed):
        wait_for_siblings(request)
        result = proceed(request)
        finished.release()
        return result

    async def ac_last(request, proceed):
        await asyncio.to_thread(wait_for_siblings, request)
        result = await proceed(request)
        finished.release()
        return result

    graph = one_tool_node(tools, *calls, wrap_tool_call=c_last, awrap_tool_call=ac_last)
    invoke(graph, REQUEST)
    graph.update_state(THREAD, {"messages": []}, as_node="model")  # This gives the task a new name.
    invoke(graph, None)
    state = invoke(graph, Command(resume=APPROVE))

    assert (len(granted.mailbox(USER).sent), done) == (1, ["hello", 1])
    assert results(state)["a"].status == "success"
    assert "Noted as 17." in results(state)["b"].text


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("approve_first", [True, False])
@pytest.mark.parametrize("name", ["delete_page", TRASH])
def test_in_one_tool_node_an_answer_goes_to_the_call_that_was_shown(
    invoke, tools, done, granted, name, approve_first, by_id
):
    key = "page" if name == "delete_page" else "email_id"
    targets = {"a": 1, "b": 2} if name == "delete_page" else {"a": "msg-1", "b": "msg-2"}
    late = ["b"]

    def in_order(request, proceed):
        time.sleep(0.1 * (request.tool_call["id"] in late))
        return proceed(request)

    async def ain_order(request, proceed):
        await asyncio.sleep(0.4 * (request.tool_call["id"] in late))
        return await proceed(request)

    calls = [call(name, id=id, **{key: target}) for id, target in targets.items()]
    graph = one_tool_node(tools, *calls, wrap_tool_call=in_order, awrap_tool_call=ain_order)
    state, approved = invoke(graph, REQUEST), []
    for approve in (approve_first, not approve_first):
        (shown,) = state["__interrupt__"]
        late[:] = [shown.value["tool_call_id"]]  # The other call now reaches the answer first.
        approved += [shown.value["args"][key]] * approve
        answer = APPROVE if approve else REJECT
        state = invoke(graph, Command(resume={shown.id: answer} if by_id else answer))

    assert "__interrupt__" not in state
    assert done + [run.arguments[key] for run in granted.executions] == approved


def test_a_tool_s_own_interrupt_after_approval_gets_its_own_answer(invoke):
    heard = []

    @tool
    def delete_account() -> str:
        """Delete the account."""
        heard.append(interrupt("Why?"))
        return "Gone."

    agent = supervised(agent_of([delete_account], call("delete_account")))
    invoke(agent, REQUEST)

    assert invoke(agent, Command(resume=APPROVE))["__interrupt__"][0].value == "Why?"
    invoke(agent, Command(resume="Moving house."))
    assert heard == ["Moving house."]


def test_a_pause_survives_a_restart(tools, done, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads")) as saver:
        supervised(agent_of(tools, call("delete_page", page=1), checkpointer=saver), Supervisor()).invoke(
            REQUEST, THREAD
        )

    with SqliteSaver.from_conn_string(str(tmp_path / "threads")) as saver:
        agent = supervised(create_agent(ScriptedModel(["Over."]), tools, checkpointer=saver), Supervisor())
        agent.invoke(Command(resume=APPROVE), THREAD)

    assert done == [1]


def test_an_own_tool_cannot_be_edited(invoke, tools, done):
    agent = supervised(agent_of(tools, call("delete_page", page=1)))
    invoke(agent, REQUEST)

    with pytest.raises(ClawError, match="that this call takes"):
        invoke(
            agent,
            Command(resume={"type": "edit", "edited_action": {"name": "delete_page", "args": {"page": 2}}}),
        )

    assert done == []


def test_an_agent_of_claws_tools_alone_may_pause_unbound_and_then_asks_for_each_write(invoke, tools, granted):
    model = ScriptedModel(
        [call(TRASH, email_id="msg-1"), call("arcade_gmail_list_emails"), call(SEND, **MAIL)]
    )
    agent = create_agent(model, tools[2:], checkpointer=InMemorySaver())
    invoke(agent, {"messages": "Delete msg-1."}, {**THREAD, "callbacks": [SupervisionHandler()]})

    (question,) = invoke(agent, Command(resume=APPROVE))["__interrupt__"]

    assert "without its SupervisionHandler" in question.value["description"]
    assert [run.tool for run in granted.executions] == ["Gmail.TrashEmail", "Gmail.ListEmails"]
