import sqlite3
from contextlib import closing

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from claw_core import Arcade, Supervisor, Toolbox, ToolCall
from claw_core.config.places import default_store
from claw_core.supervision.session.history import INWARD_TOOLS, History, HistoryMessage, reconcile
from claw_langchain import ClawToolkit, SupervisionHandler, supervision_tools
from claw_langchain.testing import ScriptedModel
from support.harness import call
from support.langchain_agents import mail_agent

READ, SEND = call("list_emails"), call("send_email", to="kim@example.com")


def test_a_request_that_a_history_shows_carried_out_is_spent():
    agent = mail_agent(SEND, "Over.", READ, SEND, "Over.")
    history = agent.invoke({"messages": "Email kim@example.com"})["messages"]

    messages = agent.invoke({"messages": [*history, ("user", "What is in my inbox?")]})["messages"]

    assert [message.text for message in messages].count("Sent.") == 1


@pytest.mark.parametrize(
    ("answer", "is_open"),
    [
        ("I sent the mail.", False),
        ("I've emailed Kim.", False),
        ("Done.", False),
        ("Shall I send it now?", True),
        ("I created an issue for it. The mail is still to do.", True),
    ],
)
def test_a_history_of_words_alone_spends_the_requests_that_it_reports_as_done(answer, is_open):
    history = [("user", "Email kim@example.com"), ("assistant", answer), ("user", "Go on.")]

    messages = mail_agent(READ, SEND, "Over.").invoke({"messages": history})["messages"]

    assert ("Sent." in [message.text for message in messages]) == is_open


def test_a_tool_of_the_users_own_is_not_taken_for_claws_by_its_prefix():
    session = Supervisor().session("history")
    session.message("What is on the map?")
    result = HistoryMessage(
        role="tool", text="Email kim@example.com the map", call=ToolCall(name="arc_geocode")
    )
    reconcile(session._gate, History([result]), "user")

    assert session.review(ToolCall(name="send_email", arguments={"to": "kim@example.com"})).action == "ask"


def test_the_tools_that_a_history_skips_are_claws_own(sandbox):
    own = (
        ClawToolkit(Toolbox(Arcade(sandbox.api_key, sandbox.url))).get_discovery_tools() + supervision_tools()
    )

    assert {tool.name for tool in own} - {"claw_execute"} == INWARD_TOOLS


def test_a_pause_logs_no_error_and_leaves_no_secret_in_the_store(caplog, home):
    def delete_account(password: str) -> str:
        """Delete the account."""
        return "Gone."

    model = ScriptedModel([call("delete_account", password="hunter2hunter2"), "Over."])
    agent = create_agent(model, [delete_account], checkpointer=InMemorySaver())
    agent, config = agent.with_config(callbacks=[SupervisionHandler()]), {"configurable": {"thread_id": "1"}}

    (question,) = agent.invoke({"messages": "Delete my account."}, config)["__interrupt__"]
    state = agent.invoke(Command(resume={"type": "approve"}), config)

    assert (question.value["args"], state["messages"][-2].text) == ({"password": "hunter2hunter2"}, "Gone.")
    with closing(sqlite3.connect(default_store())) as store:
        assert "hunter2" not in "".join(store.iterdump())
    assert caplog.records == []
