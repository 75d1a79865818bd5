"""A mail agent for LangGraph Server. Each call is made as the user whom auth.py signed in.

With no settings it needs no key: Arcade is a local sandbox, and the model follows a script.
With ARCADE_API_KEY and MODEL (such as openai:gpt-5), it works on your users' real Gmail.
"""

import os

from langchain.agents import create_agent

from claw_core import Arcade, Toolbox, ToolCall
from claw_core.testing import Sandbox
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_langchain.testing import ScriptedModel


def sandboxed_arcade():
    sandbox = Sandbox()
    sandbox.start()
    for user_id in ("alice@example.com", "bob@example.com"):
        sandbox.grant(user_id, "gmail")
        sandbox.mailbox(user_id).deliver(
            sender="hr@example.org", subject=f"For {user_id} only", body="Hello."
        )
    return sandbox.arcade()


def script(prompt):
    """Deletes the newsletter if told to delete, or else lists the mail. Then it repeats the result."""
    last = prompt[-1]
    if last.role == "tool":
        return last.text
    if "delete" in last.text.lower():
        return ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"})
    return ToolCall(name="arcade_gmail_list_emails")


model = os.environ.get("MODEL")
arcade = Arcade() if model else sandboxed_arcade()

# The toolbox names no user and the agent has no checkpointer: the server supplies both.
tools = ClawToolkit(Toolbox(arcade, allow=["Gmail.*"])).get_tools()
agent = create_agent(model or ScriptedModel(script), tools)
agent = agent.with_config(callbacks=[SupervisionHandler(intent_model=model)])
