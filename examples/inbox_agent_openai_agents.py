"""An agent of the OpenAI Agents SDK works through an inbox. Its run pauses for consent, and again before it deletes.

It needs no key: Arcade is a local sandbox, and the model follows a script.
"""

import asyncio
import os
import tempfile

from agents import Agent, RunState, SQLiteSession, set_tracing_disabled

from claw_core import Supervisor, Toolbox, ToolCall
from claw_core.testing import Sandbox
from claw_openai_agents import ClawToolkit, Runner, approval_id, supervise
from claw_openai_agents.testing import ScriptedModel

set_tracing_disabled(True)  # By default, the SDK sends each run to OpenAI, with the mail that it has read.

USER = "you@example.com"
REQUEST = "Reply to the mail from billing that we will confirm by Friday, then delete the newsletter."
SCRIPT = [
    ToolCall(name="arcade_gmail_list_emails"),
    ToolCall(
        name="arcade_gmail_reply_to_email",
        arguments={"reply_to_message_id": "msg-4", "body": "We will confirm by Friday."},
    ),
    ToolCall(name="arcade_gmail_trash_email", arguments={"email_id": "msg-1"}),
    "I replied to billing. The newsletter is not deleted, as you want to keep it.",
]


async def work(sandbox):
    supervisor = Supervisor(store="memory")
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.*"], pause_for_consent=True)
    agent = Agent("Assistant", model=ScriptedModel(SCRIPT), tools=await ClawToolkit(toolbox).aget_tools())
    agent = supervise(agent, supervisor, pause=True)

    print(f"you    {REQUEST}")
    session = SQLiteSession("inbox")
    result = await Runner.run(agent, REQUEST, context={"user_id": USER}, session=session)
    while result.interruptions:
        # A server would store this text, and go on in another request.
        state = await RunState.from_string(agent, result.to_state().to_string())
        for interruption in state.get_interruptions():
            approval = supervisor.approval(approval_id(state, interruption))
            print(f"claw   PAUSED: {approval.summary}")
            if approval.consent_links:
                print("you    (open the link and press Allow)")
                sandbox.consent(approval.consent_links[-1]["url"])
                state.approve(interruption)
            else:
                print("you    No, keep it.")
                state.reject(interruption, rejection_message="The user wants to keep it.")
        result = await Runner.run(agent, state, session=session)
    print(f"agent  {result.final_output}")


if __name__ == "__main__":
    print("Arcade is a local sandbox here, and the model is SCRIPTED: no key, no network, no real mail.\n")
    with tempfile.TemporaryDirectory() as home, Sandbox() as sandbox:
        os.environ["CLAW_HOME"] = home
        asyncio.run(work(sandbox))
        mailbox = sandbox.mailbox(USER)
        print(f"\nIn the mailbox now: {len(mailbox.sent)} sent, {len(mailbox.trash)} deleted.")
