import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolSearchMiddleware

from claw_core import Supervisor, Toolbox
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_langchain.testing import ScriptedModel
from support.catalogs import MAIL, USER
from support.harness import call

pytestmark = pytest.mark.filterwarnings("ignore:.*beta")


@pytest.mark.parametrize("use_async", [False, True])
@pytest.mark.parametrize("loading", ["bind", "dispatch"])
async def test_a_found_tool_runs_under_supervision(granted, loading, use_async):
    toolkit, supervisor = ClawToolkit(Toolbox(granted.arcade(), allow=["*"])), Supervisor()
    calls = [call("arcade_gmail_send_email", **MAIL), call("arcade_gmail_trash_email", email_id="msg-1")]
    if loading == "dispatch":
        calls = [call("call_tool", name=c.name, arguments=c.arguments) for c in calls]
    agent = create_agent(
        ScriptedModel([call("tool_search", query="send or delete a mail"), *calls, "Over."]),
        toolkit.get_tools(defer_loading=True),
        middleware=[ToolSearchMiddleware(retriever=toolkit.get_retriever(), loading=loading)],
    ).with_config(callbacks=[SupervisionHandler(supervisor)], configurable={"user_id": USER})
    start = {"messages": "Send billing@example.org a mail."}

    state = await agent.ainvoke(start) if use_async else agent.invoke(start)

    assert "arcade_gmail_send_email" in state["messages"][2].text
    assert "arcade_github" not in state["messages"][2].text
    assert [run.arguments for run in granted.executions] == [MAIL]
    assert [approval.tool for approval in supervisor.approvals.pending()] == ["arcade_gmail_trash_email"]
