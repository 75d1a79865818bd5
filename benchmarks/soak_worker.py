"""A worker of the soak: runs each job in a real agent, and can resume one that another worker left."""

# The checkpoint must be on disk before the run goes on.
# ruff: noqa: ASYNC240

import asyncio
import gc
import json
import logging
import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from llama_index.core.agent.workflow import FunctionAgent, ToolCallResult
from llama_index.core.agent.workflow import ToolCall as ToolCallEvent
from soak_breaks import BREAKS
from soak_plan import KEY, PATIENCE, REQUEST, TIMEOUT, TOOLS, Job
from workflows import Context

import claw_langchain.testing
import claw_llamaindex.testing
from claw_core import Arcade, Composio, Supervisor, Toolbox, acting_as
from claw_core.supervision.state import journal
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_llamaindex import ClawToolSpec, supervise


def work(pipe: Connection, folder: Path, log: Path, url: str, store: str, breaks: list[str]) -> None:
    os.environ["CLAW_HOME"] = str(folder / "home")
    with log.open("ab") as file:
        os.dup2(file.fileno(), 2)
    logging.basicConfig(level=logging.INFO, force=True)
    logging.getLogger("claw").setLevel(logging.DEBUG)
    for name in breaks:
        BREAKS[name]()
    gc.freeze()  # Collections then skip the frameworks' modules.
    journal._CACHE_BYTES = 10_000_000  # So that the cache is full before the half that is judged.
    supervisor = Supervisor(store=store)
    hasty, patient = (_toolbox(url, supervisor, timeout) for timeout in (TIMEOUT, PATIENCE))
    with asyncio.Runner() as loop:
        while job := pipe.recv():
            toolbox = patient if job.is_doomed else hasty  # No timeout may come before the kill.
            if job.framework == "langchain":
                results = _in_langchain(job, toolbox, job.checkpoint(folder))
            else:
                results = loop.run(_in_llamaindex(job, toolbox, job.checkpoint(folder)))
            gc.collect()
            pipe.send((results, sys.getallocatedblocks()))


def _toolbox(url: str, supervisor: Supervisor, timeout: float) -> Toolbox:
    providers = (vendor(KEY, url, timeout=timeout, cache_seconds=0) for vendor in (Arcade, Composio))
    return Toolbox(*providers, allow=TOOLS, supervisor=supervisor)


def _in_langchain(job: Job, toolbox: Toolbox, checkpoint: Path) -> list[str]:
    resumed = checkpoint.exists()
    model = claw_langchain.testing.ScriptedModel(job.script(resumed))
    config = {
        "configurable": {"thread_id": job.name, "user_id": job.user},
        "callbacks": [SupervisionHandler(toolbox.supervisor)],
    }
    with SqliteSaver.from_conn_string(str(checkpoint)) as saver:
        saver.conn.execute("PRAGMA synchronous = OFF")  # Only processes die here, not the machine.
        agent = create_agent(model, ClawToolkit(toolbox).get_tools(), checkpointer=saver)
        state = agent.invoke(None if resumed else {"messages": REQUEST}, config, durability="sync")
    return [message.text for message in state["messages"] if message.type == "tool"]


async def _in_llamaindex(job: Job, toolbox: Toolbox, checkpoint: Path) -> list[str]:
    resumed = checkpoint.exists()
    model = claw_llamaindex.testing.ScriptedModel(job.script(resumed))
    tools = ClawToolSpec(toolbox).to_tool_list()
    agent = supervise(FunctionAgent(llm=model, tools=tools), toolbox.supervisor)
    with acting_as(job.user):
        if resumed:
            run = agent.run(ctx=Context.from_dict(agent, json.loads(checkpoint.read_bytes())))
        else:
            run = agent.run(REQUEST)
    started, results = 0, []
    async for event in run.stream_events():
        started += isinstance(event, ToolCallEvent)
        if isinstance(event, ToolCallResult):
            results.append(event.tool_output.content)
        if started == len(job.calls) and not checkpoint.exists():
            draft = checkpoint.with_suffix(".draft")
            draft.write_bytes(json.dumps(run.ctx.to_dict()).encode())
            draft.replace(checkpoint)
    await run
    return results
