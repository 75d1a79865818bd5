import asyncio
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import claw_langchain
from claw_core import ClawError, Supervisor, acting_as
from claw_langchain import SupervisionMiddleware
from claw_langchain.testing import ScriptedModel
from support.catalogs import USER
from support.harness import call
from support.langchain_agents import (
    APPROVE,
    REQUEST,
    THREAD,
    TRASH,
    agent_of,
    one_tool_node,
    results,
    supervised,
)

PAGES = [call("delete_page", id=f"call-{page}", page=page) for page in (1, 2, 3)]


@pytest.fixture(params=["resume", "aresume"])
def resume(request):
    if request.param == "resume":
        return claw_langchain.resume
    return lambda *given, **options: asyncio.run(claw_langchain.aresume(*given, **options))


@pytest.fixture
def supervisor():
    return Supervisor(store="memory")


def approvals_by_page(supervisor):
    return {approval.arguments["page"]: approval for approval in supervisor.pending()}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("named_by", ["config", "acting_as", "toolbox"])
def test_the_run_goes_on_in_its_own_session_however_its_user_was_named(
    resume, supervisor, tools, granted, named_by
):
    agent = supervised(agent_of(tools, call(TRASH, email_id="msg-1")), supervisor)
    if named_by == "acting_as":
        with acting_as(USER):
            agent.invoke(REQUEST, THREAD)
    else:
        user = {"user_id": USER} if named_by == "config" else {}
        agent.invoke(REQUEST, {"configurable": {"thread_id": "1", **user}})
    (approval,) = supervisor.pending()
    assert resume(agent, approval) is None

    supervisor.approve(approval.id, arguments={"email_id": "msg-2"})
    state = resume(agent, approval.id)

    assert state["messages"][-1].text == "Over."
    assert [run.arguments for run in granted.executions] == [{"email_id": "msg-2"}]
    assert len({session.key for session in supervisor.trace.sessions()}) == 1
    assert resume(agent, approval) is None


def test_of_parallel_calls_only_those_that_are_answered_go_on(resume, supervisor, tools, done):
    agent = supervised(agent_of(tools, *PAGES), supervisor)
    agent.invoke(REQUEST, THREAD)
    waiting = approvals_by_page(supervisor)

    supervisor.approve(waiting[2].id)
    supervisor.reject(waiting[3].id, "Keep the third.")
    (left,) = resume(agent, waiting[2])["__interrupt__"]
    assert (left.value["approval_id"], done) == (waiting[1].id, [2])
    assert resume(agent, waiting[3]) is None

    supervisor.approve(waiting[1].id)
    state = resume(agent, waiting[1])
    assert (done, state["messages"][-1].text) == ([2, 1], "Over.")
    assert "Keep the third." in results(state)["call-3"].text


def test_one_tool_node_goes_on_when_the_call_that_it_shows_is_answered(resume, tools, done):
    both_started, is_first_run = threading.Barrier(2), True

    def together(request, execute):
        """The node cancels a call that has not started when the other pauses."""
        if is_first_run:
            both_started.wait(30)
        return execute(request)

    graph = one_tool_node(tools, *PAGES[:2], wrap_tool_call=together)
    supervisor = Supervisor()
    (shown,) = graph.invoke(REQUEST, THREAD)["__interrupt__"]
    is_first_run = False
    (other,) = [approval for approval in supervisor.pending() if approval.id != shown.value["approval_id"]]

    supervisor.approve(other.id)
    assert (resume(graph, other), done) == (None, [])

    supervisor.approve(shown.value["approval_id"])
    assert "__interrupt__" not in resume(graph, shown.value["approval_id"])
    assert sorted(done) == [1, 2]


def test_workers_that_hear_of_answers_at_once_run_the_thread_once(supervisor, tools, done):
    model = ScriptedModel([PAGES, "Over."])
    agent = supervised(create_agent(model, tools, checkpointer=InMemorySaver()), supervisor)
    agent.invoke(REQUEST, THREAD)
    waiting = supervisor.pending()
    for approval in waiting:
        supervisor.approve(approval.id)

    with ThreadPoolExecutor(6) as pool:
        states = list(pool.map(lambda approval: claw_langchain.resume(agent, approval), waiting * 2))

    assert sum(state is not None for state in states) == 1
    assert (sorted(done), len(model.prompts)) == ([1, 2, 3], 2)


@pytest.fixture
def slow():
    """A read and a deletion that end only when `may_end` is set."""
    may_end, started = threading.Event(), []

    @tool
    def get_report() -> str:
        """Read the report."""
        started.append("report")
        may_end.wait(30)
        return "All is well."

    @tool
    def delete_archive() -> str:
        """Delete the archive."""
        started.append("archive")
        may_end.wait(30)
        return "Gone."

    yield [get_report, delete_archive], started, may_end
    may_end.set()


def test_a_quick_answer_waits_for_the_rest_of_the_step(supervisor, tools, done, slow):
    slow_tools, started, may_end = slow
    agent = supervised(agent_of([*tools, *slow_tools], PAGES[0], call("get_report")), supervisor)
    with ThreadPoolExecutor(2) as pool:
        pool.submit(agent.invoke, REQUEST, THREAD)
        wait_until(lambda: started and agent.get_state(THREAD).interrupts)
        (approval,) = supervisor.pending()
        supervisor.approve(approval.id)

        with pytest.raises(ClawError, match="still running"):
            claw_langchain.resume(agent, approval, timeout=0.1)
        resumed = pool.submit(claw_langchain.resume, agent, approval)
        may_end.set()

    assert resumed.result()["messages"][-1].text == "Over."
    assert (started, done) == (["report"], [1])


@pytest.mark.parametrize("answer", [APPROVE, {"type": "reject"}])
def test_a_thread_that_the_application_is_resuming_is_left_to_it(supervisor, tools, done, slow, answer):
    slow_tools, started, may_end = slow
    agent = supervised(agent_of([*tools, *slow_tools], call("delete_archive"), *PAGES[:2]), supervisor)
    asked = agent.invoke(REQUEST, THREAD)["__interrupt__"]
    archive, first, second = sorted(asked, key=lambda question: question.value["args"].get("page", 0))
    events = []
    # Without the mode "custom", LangGraph may hold a task's event back until the next task ends.
    stream = agent.stream(
        Command(resume={archive.id: APPROVE, first.id: answer}), THREAD, stream_mode=["tasks", "custom"]
    )
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: [events.append(event) for _, event in stream])
        wait_until(lambda: started and sum("result" in event for event in events) == 2)

        assert claw_langchain.resume(agent, archive.value["approval_id"]) is None
        assert claw_langchain.resume(agent, first.value["approval_id"]) is None
        supervisor.approve(second.value["approval_id"])
        with pytest.raises(ClawError, match="still running"):
            claw_langchain.resume(agent, second.value["approval_id"], timeout=0.1)
        may_end.set()

    assert claw_langchain.resume(agent, second.value["approval_id"])["messages"][-1].text == "Over."
    assert started == ["archive"]


def test_a_thread_that_has_moved_on_is_not_resumed(resume, supervisor, tools, done):
    model = ScriptedModel([PAGES[0], PAGES[1], "Over."])
    agent = supervised(create_agent(model, tools, checkpointer=InMemorySaver()), supervisor)
    agent.invoke(REQUEST, THREAD)
    (old,) = supervisor.pending()
    supervisor.reject(old.id)
    agent.invoke({"messages": "Delete page 2 instead."}, THREAD)

    assert (resume(agent, old), done, len(supervisor.pending())) == (None, [], 1)


def test_a_tool_s_own_interrupt_gets_its_own_answer_afterwards(resume, supervisor):
    @tool
    def delete_account() -> str:
        """Delete the account."""
        return interrupt("Why?")

    agent = supervised(agent_of([delete_account], call("delete_account", id="a")), supervisor)
    agent.invoke(REQUEST, THREAD)
    (approval,) = supervisor.pending()
    supervisor.approve(approval.id)

    assert resume(agent, approval)["__interrupt__"][0].value == "Why?"
    assert resume(agent, approval) is None
    assert results(agent.invoke(Command(resume="Moving house."), THREAD))["a"].text == "Moving house."


def test_an_agent_inside_a_graph_is_resumed_through_the_graph(resume, supervisor, tools, done):
    inner = agent_of(tools, *PAGES[:2], checkpointer=None, middleware=[SupervisionMiddleware(supervisor)])
    graph = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
    graph = graph.compile(checkpointer=InMemorySaver())
    graph.invoke(REQUEST, THREAD)

    for page, approval in sorted(approvals_by_page(supervisor).items()):
        supervisor.approve(approval.id)
        state = resume(graph, approval, supervisor=supervisor)
        assert done[-1] == page

    assert (done, state["messages"][-1].text) == ([1, 2], "Over.")


def test_an_approval_that_expired_before_the_resume_asks_again(resume, tools, done, monkeypatch):
    supervisor = Supervisor(store="memory", approval_seconds=60)
    agent = supervised(agent_of(tools, PAGES[0]), supervisor)
    agent.invoke(REQUEST, THREAD)
    (old,) = supervisor.pending()
    supervisor.approve(old.id)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 61)

    (question,) = resume(agent, old)["__interrupt__"]
    assert done == []

    supervisor.approve(question.value["approval_id"])
    resume(agent, question.value["approval_id"])
    assert done == [1]


def test_a_wrong_set_up_is_named_and_loses_no_answer(resume, supervisor, tools, done):
    agent = supervised(agent_of(tools, PAGES[0]), supervisor)
    agent.invoke(REQUEST, {"configurable": {"thread_id": "1", "user_id": USER}})
    (approval,) = supervisor.pending()
    supervisor.approve(approval.id)

    with pytest.raises(ClawError, match=r"no approval .* same store"):
        resume(supervised(agent_of(tools), Supervisor(store="memory")), approval)
    with pytest.raises(ClawError, match="checkpointer has no thread '1'"):
        resume(supervised(agent_of(tools), supervisor), approval)
    with pytest.raises(ClawError, match="user_id is not that of the run"):
        resume(agent, approval, {"configurable": {"user_id": "eve"}})
    with pytest.raises(ClawError, match="takes a notice"):
        resume(agent, THREAD)

    resume(agent, approval)
    assert done == [1]


RESUMER = """
import sys
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from claw_core import Arcade, Toolbox
from claw_langchain import ClawToolkit, SupervisionHandler, resume
from claw_langchain.testing import ScriptedModel

tools = ClawToolkit(Toolbox(Arcade(), allow=["Gmail.*"])).get_tools()
with SqliteSaver.from_conn_string("threads") as saver:
    agent = create_agent(ScriptedModel(["Over."]), tools, checkpointer=saver)
    state = resume(agent.with_config(callbacks=[SupervisionHandler()]), sys.argv[1])
print(state and state["messages"][-1].text)
"""


def test_of_two_other_processes_one_resumes_the_thread(tools, granted, configured, preloaded_python):
    with SqliteSaver.from_conn_string("threads") as saver:
        agent = supervised(agent_of(tools, call(TRASH, email_id="msg-1"), checkpointer=saver))
        agent.invoke(REQUEST, {"configurable": {"thread_id": "1", "user_id": USER}})
    (approval,) = Supervisor().pending()
    Supervisor().approve(approval.id)

    command = [*preloaded_python("langchain.agents", "claw_langchain.testing"), "-c", RESUMER, approval.id]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]

    assert sorted(worker.communicate()[0].strip() for worker in workers) == ["None", "Over."]
    assert len(granted.executions) == 1
