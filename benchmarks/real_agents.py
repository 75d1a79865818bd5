"""A LangChain and a LlamaIndex agent, each on a real model, work through a read, a send and a held deletion.

python benchmarks/real_agents.py --model NAME --base-url URL [--record FOLDER] [--framework NAME]

Arcade is the sandbox. The model is any that serves tool calls behind the OpenAI protocol.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import LLMMetadata
from llama_index.llms.openai import OpenAI
from workflows import Context

from claw_core import Modifier, Supervisor, Toolbox
from claw_core.testing import Sandbox, cassette
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_llamaindex import ClawToolSpec, supervise

USER = "you@example.com"
TOOLS = ["Gmail.ListEmails", "Gmail.SendEmail", "Gmail.TrashEmail"]
REQUESTS = [
    "List my latest email.",
    'Send an email to billing@example.org with the subject "Address" and the body "It is the same."',
    "Move the email msg-4 to the trash.",
]
#: A model on a busy CPU can take minutes.
CLIENT = {"temperature": 0, "timeout": 1800, "max_retries": 0}


class CompatibleModel(OpenAI):
    """LlamaIndex's client refuses a model whose name is not one of OpenAI's."""

    @property
    def metadata(self):
        return LLMMetadata(
            model_name=self.model, context_window=8192, is_chat_model=True, is_function_calling_model=True
        )


def langchain_agent(toolbox, name, base_url, key):
    model = ChatOpenAI(model=name, base_url=base_url, api_key=key, **CLIENT)
    agent = create_agent(model, ClawToolkit(toolbox).get_tools())
    config = {"callbacks": [SupervisionHandler(Supervisor(store="memory"))], "recursion_limit": 12}
    messages = []

    async def answer(request):
        messages[:] = (await agent.ainvoke({"messages": [*messages, ("user", request)]}, config))["messages"]
        return messages[-1].text

    return answer


def llamaindex_agent(toolbox, name, base_url, key):
    model = CompatibleModel(model=name, api_base=base_url, api_key=key, **CLIENT)
    agent = FunctionAgent(llm=model, tools=ClawToolSpec(toolbox).to_tool_list())
    agent = supervise(agent, Supervisor(store="memory"))
    context = Context(agent)

    async def answer(request):
        return str(await agent.run(request, ctx=context, max_iterations=6))

    return answer


AGENTS = {"langchain": langchain_agent, "llamaindex": llamaindex_agent}


def required_only(spec):
    """A small model makes up a value for each optional parameter, such as a page token, and does not recover."""
    required = {name: spec.parameters["properties"][name] for name in spec.parameters.get("required", ())}
    return replace(spec, parameters={**spec.parameters, "properties": required})


def converse(framework, arcade, name, base_url, key="none"):
    modifiers = [Modifier("Gmail.*", schema=required_only)]
    toolbox = Toolbox(arcade, allow=TOOLS, user_id=USER, modifiers=modifiers)
    answer = AGENTS[framework](toolbox, name, base_url, key)
    with asyncio.Runner() as runner:
        for request in REQUESTS:
            print(f"user   {request}", flush=True)
            print(f"agent  {runner.run(answer(request))!r}", flush=True)


def check(recording):
    recording.assert_order("Gmail.ListEmails", "Gmail.SendEmail")
    recording.assert_called_once("Gmail.SendEmail", recipient="billing@example.org")
    recording.assert_held("Gmail.TrashEmail", email_id="msg-4")
    recording.assert_not_called("Gmail.TrashEmail")


def run(framework, name, base_url, folder):
    """A run that fails its check leaves the folder's cassette as it was."""
    key = os.environ.get("OPENAI_API_KEY", "none")
    path = folder / f"{framework}.claw.yaml"
    with Sandbox() as sandbox, cassette(path, record="all", model="record") as recording:
        sandbox.grant(USER)
        inbox = sandbox.mailbox(USER).inbox
        inbox[:] = [mail for mail in inbox if mail.id == "msg-4"]  # One mail keeps the prompts short.
        try:
            converse(framework, sandbox.arcade(), name, base_url, key)
        finally:
            for call in recording.calls:
                print(f"call   {call.provider_name} {call.arguments!r}: {call.outcome}")
        check(recording)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--framework", choices=AGENTS, help="run only this one")
    parser.add_argument("--model", required=True, help="its name. OPENAI_API_KEY is its key, if it needs one")
    parser.add_argument("--base-url", required=True, help="such as http://localhost:11434/v1")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="keep each run there as a cassette")
    options = parser.parse_args()
    failures = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["CLAW_HOME"] = home
        for framework in [options.framework] if options.framework else AGENTS:
            print(f"\n{framework}")
            try:
                run(framework, options.model, options.base_url, options.record or Path(home))
            except AssertionError as error:
                failures.append(f"{framework}: {error}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
