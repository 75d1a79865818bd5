from langchain.agents import create_agent
from langchain_anthropic.chat_models import convert_to_anthropic_tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from claw_core import Toolbox
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_langchain.schema import restated
from support.catalogs import MAIL, USER, composio_tool, obj
from support.harness import call
from support.openai_server import openai_server


def test_chat_openai_sends_mail_and_moves_on_from_a_pause(granted):
    script = [
        call("arcade_gmail_send_email", **MAIL),
        call("arcade_gmail_trash_email", email_id="msg-1"),
        "Kept.",
    ]
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*", "Slack.SendMessage"], user_id=USER)
    thread = {"configurable": {"thread_id": "1"}}

    with openai_server(script) as (url, bodies):
        model = ChatOpenAI(model="scripted", base_url=url, api_key="none", max_retries=0)
        agent = create_agent(model, ClawToolkit(toolbox).get_tools(), checkpointer=InMemorySaver())
        agent = agent.with_config(callbacks=[SupervisionHandler()])
        paused = agent.invoke(
            {"messages": [("user", "Mail billing@example.org, then delete msg-1.")]}, thread
        )
        state = agent.invoke({"messages": [("user", "No, keep it.")]}, thread)

    assert paused["__interrupt__"][0].value["name"] == "arcade_gmail_trash_email"
    assert state["messages"][-1].text == "Kept."
    assert [run.arguments for run in granted.executions] == [MAIL]
    assert [tool["function"]["parameters"] for tool in bodies[0]["tools"]] == [
        restated(s.parameters) for s in toolbox.tools()
    ]
    assert granted.api_key not in repr(bodies)


def test_bind_tools_makes_nothing_strict_or_nullable(sandbox):
    optional = obj(**{f"field_{number}": {"type": "string"} for number in range(9)})
    sandbox.serve([composio_tool(f"DEMO_SAVE_{number}", optional) for number in range(3)])
    tools = ClawToolkit(Toolbox(sandbox.composio(), allow=["DEMO_*"])).get_tools()

    with openai_server(["Hello."]) as (url, bodies):
        ChatOpenAI(model="scripted", base_url=url, api_key="none").bind_tools(tools).invoke("Hello.")

    expected = {"type": "object", "properties": optional["properties"]}
    assert [(t["function"]["parameters"], t["function"].get("strict")) for t in bodies[0]["tools"]] == [
        (expected, None)
    ] * 3
    assert [convert_to_anthropic_tool(tool)["input_schema"] for tool in tools] == [expected] * 3
