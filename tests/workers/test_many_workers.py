"""Real processes that share a store."""

import json
import subprocess

import pytest

from claw_core import Done, Held, Supervisor, Toolbox, Unconfirmed
from support.catalogs import MAIL, USER
from support.stores import store_location
from support.workers import forks, race

LANGCHAIN = """
import json, sys
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from claw_core import Arcade, Toolbox, ToolCall
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_langchain.testing import ScriptedModel

resumes = sys.argv[2] == "resume"
trash = ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"})
tools = ClawToolkit(Toolbox(Arcade(), allow=["Gmail.*"])).get_tools()
config = {"configurable": {"thread_id": "1", "user_id": sys.argv[1]}, "callbacks": [SupervisionHandler()]}
with SqliteSaver.from_conn_string("checkpoints") as saver:
    agent = create_agent(ScriptedModel(["Over." if resumes else trash]), tools, checkpointer=saver)
    state = agent.invoke(None if resumes else {"messages": "Delete msg-1."}, config)
print(json.dumps({"paused": "__interrupt__" in state, "last": state["messages"][-1].text}))
"""
LLAMAINDEX = """
import asyncio, json, sys
from pathlib import Path
from llama_index.core.agent.workflow import FunctionAgent
from workflows import Context
from claw_core import Arcade, Toolbox, ToolCall, acting_as
from claw_llamaindex import ApprovalRequiredEvent, ClawToolSpec, supervise
from claw_llamaindex.testing import ScriptedModel

resumes, saved = sys.argv[2] == "resume", Path("context")
trash = ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"})
tools = ClawToolSpec(Toolbox(Arcade(), allow=["Gmail.*"])).to_tool_list()
agent = supervise(FunctionAgent(llm=ScriptedModel(["Over." if resumes else trash]), tools=tools), pause=True)

async def main():
    with acting_as(sys.argv[1]):
        if resumes:
            run = agent.run(ctx=Context.from_dict(agent, json.loads(saved.read_bytes())))
        else:
            run = agent.run("Delete msg-1.")
    async for event in run.stream_events():
        if isinstance(event, ApprovalRequiredEvent):
            saved.write_bytes(json.dumps(run.ctx.to_dict()).encode())
            await run.cancel_run()
            return {"paused": True}
    return {"paused": False, "last": str(await run)}

print(json.dumps(asyncio.run(main())))
"""
ANSWER = """
from claw_core import Supervisor
supervisor = Supervisor()
(approval,) = supervisor.pending()
supervisor.approve(approval.id)
"""
pytestmark = pytest.mark.filterwarnings("ignore:This process")


@pytest.fixture(params=["sqlite", "redis", "postgres", "pgbouncer"], autouse=True)
def shared_store(request, monkeypatch):
    with store_location(request.param, request) as location:
        monkeypatch.setenv("CLAW_STORE", location)
        yield


@pytest.fixture
def python(preloaded_python):
    command = preloaded_python(
        "langchain.agents", "claw_langchain.testing", "claw_llamaindex.testing", "redis"
    )
    return lambda *arguments: subprocess.check_output([*command, "-c", *arguments])


@pytest.fixture
def toolbox(granted):
    """It has used its store and its connections, as a server has before it forks."""
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER, supervisor=Supervisor())
    assert isinstance(toolbox.call("Gmail.ListEmails", {}, session_id="earlier"), Done)
    granted.executions.clear()
    return toolbox


@pytest.mark.parametrize(
    ("agent", "shared_store"),
    [
        (LANGCHAIN, "sqlite"),
        (LANGCHAIN, "redis"),
        (LLAMAINDEX, "redis"),
        (LANGCHAIN, "postgres"),
        (LLAMAINDEX, "pgbouncer"),
    ],
    ids=[
        "langchain-sqlite",
        "langchain-redis",
        "llamaindex-redis",
        "langchain-postgres",
        "llamaindex-pgbouncer",
    ],
    indirect=["shared_store"],
)
def test_one_worker_asks_a_second_answers_and_a_third_resumes(configured, granted, python, agent):
    assert json.loads(python(agent, USER, "start"))["paused"]
    python(ANSWER)
    assert granted.executions == []

    assert json.loads(python(agent, USER, "resume")) == {"paused": False, "last": "Over."}
    assert [(run.user_id, run.arguments) for run in granted.executions] == [(USER, {"email_id": "msg-1"})]


@forks
def test_eight_forked_workers_racing_on_one_call_id_send_one_write(toolbox, granted):
    outcomes = race(lambda _: toolbox.call("Gmail.SendEmail", MAIL, call_id="1"))

    replay = toolbox.call("Gmail.SendEmail", MAIL, call_id="1")  # The parent works on, too.
    assert len(granted.executions) == 1
    assert isinstance(replay, Done)
    assert all(outcome == replay or isinstance(outcome, Unconfirmed) for outcome in outcomes)


@forks
def test_of_eight_workers_one_spends_an_approval(toolbox, granted):
    trash = "Gmail.TrashEmail", {"email_id": "msg-1"}
    toolbox.supervisor.approve(toolbox.call(*trash).approval_id)

    outcomes = race(lambda number: toolbox.call(*trash, call_id=str(number)))

    assert len(granted.executions) == 1
    assert sum(isinstance(outcome, Held) for outcome in outcomes) == 7
