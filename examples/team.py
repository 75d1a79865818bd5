"""A LangChain agent and a LlamaIndex agent work together over a local relay.

They hold a roundtable, one delegates to the other, and a plan of two waves is killed and resumed.
It needs no key: the models follow scripts. Install claw-core, both adapters, claw-relay and langchain.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager

from claw_core import ToolCall
from claw_core.relay import RelayClient, register
from claw_core.teams import Plan, RemoteAgent, Roundtable, Step, Team, run_plan

PLAN = Plan(
    "post",
    [
        Step("outline", "analyst", "Step outline: plan a post on SSE."),
        Step("facts", "analyst", "Step facts: gather facts on SSE."),
        Step("post", "analyst", "Step post: write the post.", depends_on=["outline", "facts"]),
    ],
    verifiers=["checker"],
)


async def analyst():
    """A LlamaIndex agent, online in a process of its own."""
    from llama_index.core.agent.workflow import FunctionAgent

    from claw_llamaindex import stay_online
    from claw_llamaindex.testing import ScriptedModel

    runs = Counter()

    def think(prompt):
        asked = prompt[-1].text
        if step := re.search(r"Step (\w+):", asked):
            runs[step[1]] += 1
            return f"Here is the {step[1]}."
        if "How often" in asked:
            return ", ".join(f"{name} {count}" for name, count in sorted(runs.items()))
        return "SSE is one-way, so it suits only feeds." if "Roundtable" in asked else "SSE needs only HTTP."

    await stay_online(FunctionAgent(llm=ScriptedModel(think)), background=True)


def team_of(client):
    return Team({"analyst": RemoteAgent(client, "analyst"), "checker": lambda text: "APPROVE"})


async def discuss_and_delegate():
    from langchain.agents import create_agent

    from claw_langchain import AgentParticipant, SupervisionHandler, delegation_tool
    from claw_langchain.testing import ScriptedModel

    synthesis = {"summary": "Use SSE for feeds.", "key_points": ["It is one-way."], "consensus": 0.8}
    script = [
        "SSE is simpler to run.",
        json.dumps(synthesis),
        ToolCall(name="delegate_task", arguments={"to": "analyst", "description": "What does SSE need?"}),
        lambda prompt: json.loads(prompt[-1].text)["result"],
    ]
    async with RelayClient() as client:
        team = team_of(client)
        lead = create_agent(ScriptedModel(script), [delegation_tool(team, "lead")])
        lead = lead.with_config(callbacks=[SupervisionHandler()])
        team.add("lead", AgentParticipant(lead))

        message = "roundtable: WebSockets or SSE?\nagents: lead, analyst\nrounds: 1"
        async for event in Roundtable.from_message(team, message):
            if event.speech:
                print(f"{event.speaker} ({event.speech.role}): {event.speech.text}")
        print(f"{event.discussion.summary} Consensus: {event.discussion.consensus}\n")

        await lead.ainvoke({"messages": "Ask analyst what SSE needs."})
        for task in team.tasks.all():
            print(f"{task.delegator} delegated to {task.assignee}, {task.state}: {task.output}\n")


async def start_plan():
    """The process that is killed, once the second wave has begun."""

    def report(progress):
        print(progress.tasks["post"]["state"], flush=True)

    async with RelayClient() as client:
        await run_plan(team_of(client), PLAN, on_progress=report)


async def resume_plan():
    async with RelayClient() as client:
        print(f"Resumed: {(await run_plan(team_of(client), PLAN)).state}")
        print(f"The analyst's runs of each task: {(await client.ask('How often?', 'analyst')).text}")


@contextmanager
def child(*arguments, **options):
    with subprocess.Popen([sys.executable, *arguments], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def main():
    print("The relay is local, and the models are SCRIPTED.\n")
    with tempfile.TemporaryDirectory() as home:
        os.environ["CLAW_HOME"] = home
        with child("-m", "claw_relay", "serve", "--port", "0", stdout=subprocess.PIPE) as relay:
            os.environ["ARC_RELAY"] = re.search(r"ws://\S+/arc", relay.stdout.readline())[0]
            os.environ["ARC_TOKEN"] = register(agent_id="lead").token
            with child(
                __file__, "analyst", env=os.environ | {"ARC_TOKEN": register(agent_id="analyst").token}
            ):
                asyncio.run(discuss_and_delegate())
                with child(__file__, "plan", stdout=subprocess.PIPE) as runner:
                    next(line for line in runner.stdout if line.startswith("working"))
                print("The plan's process is killed in its second wave.", flush=True)
                asyncio.run(resume_plan())


if __name__ == "__main__":
    roles = {"analyst": analyst, "plan": start_plan}
    asyncio.run(roles[sys.argv[1]]()) if sys.argv[1:] else main()
