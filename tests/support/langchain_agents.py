"""Small LangChain agents and graphs, and what their tests say to them."""

import threading

from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from claw_langchain import SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "1"}}
APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}
TRASH, SEND = "arcade_gmail_trash_email", "arcade_gmail_send_email"
REQUEST = {"messages": [("user", "Send billing@example.org a mail, add a note, and delete the rest.")]}


def supervised(graph, supervisor=None):
    return graph.with_config(callbacks=[SupervisionHandler(supervisor)])


def agent_of(tools, *calls, **options):
    options.setdefault("checkpointer", InMemorySaver())
    return create_agent(ScriptedModel([list(calls), "Over."]), tools, **options)


def _unwrapped(request, proceed):
    return proceed(request)


def one_tool_node(tools, *calls, wrap_tool_call=_unwrapped, awrap_tool_call=_unwrapped, **options):
    """A hand-built graph, in which all of a step's calls share one task."""
    started = threading.Barrier(len(calls))

    def together(request, proceed):
        """When a call pauses, a sync ToolNode cancels those whose threads have not yet started."""
        started.wait(30)
        return wrap_tool_call(request, proceed)

    node = ToolNode(tools, wrap_tool_call=together, awrap_tool_call=awrap_tool_call, **options)
    model = ScriptedModel([list(calls)])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", node)
    graph.add_edge(START, "model").add_edge("model", "tools")
    return supervised(graph.compile(checkpointer=InMemorySaver()))


def results(state):
    return {
        message.tool_call_id: message for message in state["messages"] if isinstance(message, ToolMessage)
    }


def list_emails() -> str:
    """List mails."""
    return "Lunch is at noon."


def send_email(to: str) -> str:
    """Send a mail."""
    return "Sent."


def mail_agent(*turns, **options):
    tools = [list_emails, send_email]
    return create_agent(ScriptedModel(turns), tools, middleware=[SupervisionMiddleware()], **options)
