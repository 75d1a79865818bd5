import logging
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import AfterValidator, BaseModel, Field

from claw_core import ClawError, Rule, Supervisor
from claw_core.testing import Fault
from claw_langchain import SupervisionHandler, runs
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


def test_a_blocked_call_is_an_error_message_and_its_siblings_run(invoke, tools, done):
    calls = call("delete_page", id="a", page=1), call("add_note", id="b", text="hello")

    state = invoke(supervised(agent_of(tools, *calls, checkpointer=None)), REQUEST)

    assert results(state)["a"].status == "error"
    assert results(state)["a"].text.startswith("Held for a person's approval")
    assert done == ["hello"]
    assert runs._watched == {}


def test_retry_middleware_does_not_ask_again(invoke, tools, done):
    asked = []
    agent = agent_of(tools, call("delete_page", page=1), middleware=[ToolRetryMiddleware(initial_delay=0)])

    invoke(supervised(agent, Supervisor(approver=lambda *_: bool(asked.append(1)))), REQUEST)

    assert (asked, done) == ([1], [])


@pytest.mark.parametrize(
    ("name", "error", "runs"),
    [
        ("get_weather", TimeoutError, 3),
        ("create_ticket", ConnectionRefusedError, 3),
        ("create_ticket", TimeoutError, 1),
        ("create_ticket", KeyError, 1),
        ("pay_invoice", TimeoutError, 1),
    ],
)
def test_retry_middleware_repeats_only_what_cannot_have_run(invoke, done, permissive, name, error, runs):
    @tool(name, description="A tool.")
    def flaky() -> str:
        done.append(name)
        raise error

    retry = ToolRetryMiddleware(max_retries=2, initial_delay=0)
    state = invoke(supervised(agent_of([flaky], call(name, id="a"), middleware=[retry]), permissive), REQUEST)

    assert len(done) == runs
    assert results(state)["a"].text.startswith("Unconfirmed") == (runs == 1)


def test_a_catch_all_tool_node_still_says_that_a_refusal_is_final(invoke, tools):
    graph = one_tool_node(tools, call("delete_page", id="a", page=1), handle_tool_errors=True)
    invoke(graph, REQUEST)

    assert "final" in results(invoke(graph, Command(resume=REJECT)))["a"].text


def test_a_hand_written_node_that_gives_no_ids_repeats_nothing(invoke, tools, granted):
    by_name = {native.name: native for native in tools}

    def work(state):
        by_name[SEND].invoke(MAIL)
        by_name[SEND].invoke(MAIL)
        by_name[TRASH].invoke({"email_id": "msg-1"})
        by_name[TRASH].invoke({"email_id": "msg-2"})

    graph = supervised(
        StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile(InMemorySaver())
    )
    invoke(graph, REQUEST)
    invoke(graph, Command(resume=APPROVE))

    assert "__interrupt__" not in invoke(graph, Command(resume=APPROVE))
    assert [run.tool for run in granted.executions] == ["Gmail.SendEmail"] * 2 + ["Gmail.TrashEmail"] * 2


def test_a_model_s_loop_within_one_node_does_not_reword_an_unconfirmed_write(invoke, tools, granted):
    send = next(native for native in tools if native.name == SEND)
    model = ScriptedModel([call(SEND, **MAIL), call(SEND, **{**MAIL, "body": "Once more."})])
    granted.inject(Fault.reset(after_commit=True))

    def work(state):
        messages = list(state["messages"])
        for _ in range(2):
            reply = model.invoke(messages)
            messages += [reply, send.invoke(reply.tool_calls[0])]

    graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile(InMemorySaver())

    assert "to the same destination may already" in str(invoke(supervised(graph), REQUEST)["__interrupt__"])
    assert len(granted.executions) == 1


def test_not_implemented_error_in_supervision_does_not_let_the_tool_run(invoke, tools, done, monkeypatch):
    def unfinished(*arguments, **options):
        raise NotImplementedError

    monkeypatch.setattr("claw_core.adapter.Turn.authorization", unfinished)

    with pytest.raises(ClawError):
        invoke(supervised(agent_of(tools, call("delete_page", page=1))), REQUEST)

    assert done == []


def test_a_bound_handler_survives_callbacks_passed_on_resume(invoke, tools, done):
    agent = supervised(agent_of(tools, call("delete_page", page=1)))
    invoke(agent, REQUEST)

    state = invoke(agent, Command(resume=REJECT), {**THREAD, "callbacks": [BaseCallbackHandler()]})

    assert (state["messages"][-1].text, done) == ("Over.", [])


def test_a_reviewer_s_edit_to_another_tool_is_judged(invoke, tools, done):
    review = HumanInTheLoopMiddleware({"add_note": True})
    agent = supervised(agent_of(tools, call("add_note", text="hello"), middleware=[review]))
    invoke(agent, REQUEST)

    edit = {"type": "edit", "edited_action": {"name": "delete_page", "args": {"page": 1}}}
    state = invoke(agent, Command(resume={"decisions": [edit]}))

    assert (state["__interrupt__"][0].value["name"], done) == ("delete_page", [])


def test_arguments_that_callbacks_are_not_shown_reach_the_approver(invoke):
    class DeleteHooks(BaseTool):
        name: str = "delete_hooks"
        description: str = "Delete hooks."
        args_schema: dict = {"type": "object", "properties": {"callbacks": {"type": "string"}}}  # noqa: RUF012

        def _run(self, **arguments):
            return "Gone."

    seen = []
    supervisor = Supervisor(approver=lambda call, verdict: bool(seen.append(call.arguments)))

    invoke(supervised(agent_of([DeleteHooks()], call("delete_hooks", callbacks="all")), supervisor), REQUEST)

    assert seen == [{"callbacks": "all"}]


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver])
def test_a_blocked_call_s_arguments_stay_out_of_the_log(invoke, caplog, checkpointer):
    @tool
    def delete_patient(name: str) -> str:
        """Delete a record."""
        return "Gone."

    agent = agent_of(
        [delete_patient], call("delete_patient", name="private"), checkpointer=checkpointer and checkpointer()
    )
    with caplog.at_level(logging.INFO):
        invoke(supervised(agent), REQUEST)

    assert [approval.arguments for approval in Supervisor().pending()] == [{"name": "private"}]
    assert "Error" not in caplog.text and "private" not in caplog.text


@pytest.mark.parametrize(
    "answer",
    [
        REJECT,
        {"type": "edit", "edited_action": {"name": SEND, "args": {**MAIL, "recipient": "a@example.org"}}},
    ],
)
def test_a_call_that_only_the_conversation_stopped_stays_stopped_without_the_handler(
    invoke, tools, granted, answer
):
    model = ScriptedModel([call("arcade_gmail_list_emails"), call(SEND, **MAIL), "Over."])
    agent = create_agent(model, tools, checkpointer=InMemorySaver())
    invoke(
        agent,
        {"messages": "What is new?"},
        {**THREAD, "callbacks": [SupervisionHandler(Supervisor(store="memory"))]},
    )

    invoke(agent, Command(resume=answer))

    assert granted.mailbox(USER).sent == []


@pytest.mark.parametrize("way", ["stream", "astream", "astream_events"])
async def test_a_streamed_run_is_supervised_too(tools, granted, way):
    model = ScriptedModel(
        [
            call("arcade_gmail_list_emails"),
            call(SEND, **MAIL),
            call(SEND, **{**MAIL, "recipient": "e@example.net"}),
            "Over.",
        ]
    )
    events = getattr(supervised(create_agent(model, tools)), way)(REQUEST)

    assert list(events) if way == "stream" else [event async for event in events]
    assert [mail.to for mail in granted.mailbox(USER).sent] == [["billing@example.org"]]


def test_a_deny_rule_holds_for_an_alias_and_a_validator(invoke, done):
    class Transfer(BaseModel):
        account: Annotated[str, AfterValidator(lambda text: text.removeprefix("#"))] = Field(alias="to")

    @tool(args_schema=Transfer)
    def update_account(account: str) -> str:
        """Update an account."""
        return done.append(account) or "Updated."

    supervisor = Supervisor(rules=[Rule("deny", "update_account", {"account": "savings"})])
    calls = call("update_account", to="#savings"), call("update_account", to="#other")
    invoke(supervised(agent_of([update_account], *calls), supervisor), REQUEST)

    assert done == ["other"]


@pytest.mark.parametrize("is_async", [False, True])
async def test_the_class_in_place_of_a_handler_stops_the_run(is_async):
    deleted = []

    @tool
    def delete_page(page: int) -> None:
        """Delete a page."""
        deleted.append(page)

    agent = create_agent(ScriptedModel([call("delete_page", page=9), "Over."]), [delete_page])
    agent = agent.with_config(callbacks=[SupervisionHandler])

    with pytest.raises(TypeError, match="SupervisionHandler"):
        await agent.ainvoke(REQUEST) if is_async else agent.invoke(REQUEST)

    assert deleted == []
