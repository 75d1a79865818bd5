from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from claw_core import Rule, ToolCall
from claw_core.web.timeline import timeline
from claw_langchain import ClawToolkit, SupervisionHandler, resume
from claw_langchain.testing import ScriptedModel
from support.console import ADMIN, ANN


def events_of(console):
    (session,) = console.supervisor.sessions()
    return timeline(console.supervisor.trace.records(session.key))


def test_a_paused_run_reads_as_one_story(console):
    calls = [ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": f"msg-{n}"}) for n in (1, 2)]
    model = ScriptedModel([calls, "I deleted one mail."])
    agent = create_agent(model, ClawToolkit(console.toolbox).get_tools(), checkpointer=InMemorySaver())
    agent = agent.with_config(callbacks=[SupervisionHandler(console.supervisor)])
    agent.invoke(
        {"messages": "Delete msg-1 and msg-2."}, {"configurable": {"thread_id": "1", "user_id": ANN}}
    )
    first, second = console.supervisor.pending()

    console.supervisor.approve(first.id, arguments={"email_id": "msg-3"}, by=ANN)
    resume(agent, first.id)
    console.supervisor.reject(second.id, "Keep it.", by=ADMIN)
    resume(agent, second.id)

    events = events_of(console)
    assert [event.headline for event in events[:-1]] == [
        "The user wrote",
        "Asked a person",
        "Asked a person",
        f"Edited and approved by {ANN}",
        "Ran",
        f"Rejected by {ADMIN}",
        "Did not run",
    ]
    assert events[-1].headline.startswith("The agent answered")
    assert (events[4].arguments[0].text, events[4].summary) == ("msg-3", "")
    assert events[6].summary == second.summary


def test_a_refusal_and_a_grant_say_why(start_console):
    console = start_console(rules=[Rule("deny", "Gmail.SendEmail", reason="People send here.")])
    console.supervisor.approve(console.trash(1, name="chat"), remember="conversation")
    conversation = console.converse("Delete msg-2.", name="chat")
    conversation.step("Gmail.TrashEmail", {"email_id": "msg-2"})
    conversation.step("Gmail.SendEmail", {"recipient": ANN, "subject": "Hi", "body": "Hello"})

    *_, ran, refused = events_of(console)

    assert (ran.headline, ran.reasons) == ("Ran", ["A remembered approval allowed it."])
    assert (refused.headline, "People send here." in refused.reasons[0]) == ("Did not run", True)
