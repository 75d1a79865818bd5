"""A LangChain agent and a LlamaIndex agent, in two processes, settle an invoice over a local relay.

It needs no key: the relay and the mail are local, and both models follow a script.
Install claw-core, claw-langchain, claw-llamaindex, claw-relay and langchain.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from claw_core import Toolbox, ToolCall
from claw_core.relay import RelayClient, register
from claw_core.testing import Sandbox

USER = "you@example.com"
REQUEST = "Ask accountant what invoice 1042 comes to, and send billing@example.org the total."


async def accountant():
    """The second process. It takes its relay and token from ARC_RELAY and ARC_TOKEN."""
    from llama_index.core.agent.workflow import FunctionAgent

    from claw_llamaindex import stay_online
    from claw_llamaindex.testing import ScriptedModel

    def get_invoice_total(number: int) -> str:
        """Get the total of an invoice."""
        return f"Invoice {number} comes to {sum({1042: [120, 60]}[number])} euros."

    def delete_invoice(number: int) -> str:
        """Delete an invoice."""
        return f"Invoice {number} is gone."

    def repeat_result(prompt):
        return prompt[-1].text

    script = [
        ToolCall(name="get_invoice_total", arguments={"number": 1042}),
        repeat_result,
        ToolCall(name="delete_invoice", arguments={"number": 1042}),
        repeat_result,
    ]
    agent = FunctionAgent(llm=ScriptedModel(script), tools=[get_invoice_total, delete_invoice])
    await stay_online(agent, skills=["invoices"], peers={"assistant": ["get_invoice_total"]})


async def assistant(url, token, sandbox):
    from langchain.agents import create_agent

    from claw_langchain import ClawToolkit, SupervisionHandler, relay_tools
    from claw_langchain.testing import ScriptedModel

    def mail_the_answer(prompt):
        body = json.loads(prompt[-1].text)["answer"]
        mail = {"recipient": "billing@example.org", "subject": "Invoice 1042", "body": body}
        return ToolCall(name="arcade_gmail_send_email", arguments=mail)

    question = {"to": "accountant", "message": "What does invoice 1042 come to?"}
    model = ScriptedModel(
        [ToolCall(name="relay_ask_agent", arguments=question), mail_the_answer, "I sent it."]
    )
    toolbox = Toolbox(sandbox.arcade(), allow=["Gmail.SendEmail"], user_id=USER)

    async with RelayClient(url, token) as client:
        agent = create_agent(model, [*ClawToolkit(toolbox).get_tools(), *relay_tools(client)])
        agent = agent.with_config(callbacks=[SupervisionHandler()])
        print(f"you: {REQUEST}", flush=True)
        # The accountant is still starting. The question waits in its mailbox.
        state = await agent.ainvoke({"messages": REQUEST})
        print(f"assistant: {state['messages'][-1].text}", flush=True)

        refusal = await client.ask("Delete invoice 1042.", "accountant")
        print(f"A peer gets only the tools that the owner allows. accountant: {refusal.text}")


@contextmanager
def child(*arguments, **options):
    with subprocess.Popen([sys.executable, *arguments], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def main():
    print("The relay and the mail are local, and the models are SCRIPTED.", flush=True)
    with tempfile.TemporaryDirectory() as home, Sandbox() as sandbox:
        os.environ["CLAW_HOME"] = home
        sandbox.grant(USER)
        with child("-m", "claw_relay", "serve", "--port", "0", stdout=subprocess.PIPE) as relay:
            url = re.search(r"ws://\S+/arc", relay.stdout.readline())[0]
            theirs = {"ARC_RELAY": url, "ARC_TOKEN": register(url, "accountant").token}
            with child(__file__, "accountant", env=os.environ | theirs):
                asyncio.run(assistant(url, register(url, "assistant").token, sandbox))
        sent = sandbox.mailbox(USER).sent
        print(f"In the mailbox now, {len(sent)} sent: {' '.join(mail.body for mail in sent)}")


if __name__ == "__main__":
    asyncio.run(accountant()) if sys.argv[1:] == ["accountant"] else main()
