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
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.agent.workflow import ToolCall as ToolCallEvent
from soak_plan import REQUEST, TIMEOUT, TOOLS, Job
from workflows import Context

import claw_langchain.testing
import claw_llamaindex.testing
from claw_core import Arcade, ClawError, Composio, Supervisor, Toolbox, acting_as
from claw_core.supervision.claims import Claim
from claw_langchain import ClawToolkit, SupervisionHandler
from claw_llamaindex import ClawToolSpec, supervise


def work(pipe: Connection, folder: Path, url: str, key: str, store: str, break_claims: bool) -> None:
    os.environ["CLAW_HOME"] = str(folder / "home")
    with (folder / "workers.log").open("ab") as log:
        os.dup2(log.fileno(), 2)
    logging.basicConfig(level=logging.INFO, force=True)
    logging.getLogger("claw").setLevel(logging.DEBUG)
    if break_claims:
        Claim._add = lambda self: True
        Claim._keep = lambda self, **record: None
    gc.freeze()  # Collections then skip the frameworks' modules.
    supervisor = Supervisor(store=store)
    options = {"timeout": TIMEOUT, "cache_seconds": 0}
    for attempts_left in reversed(range(10)):
        providers = Arcade(key, url, **options), Composio(key, url, **options)
        toolbox = Toolbox(*providers, allow=TOOLS, supervisor=supervisor)
        try:
            toolbox.tools()
            break
        except ClawError:  # A cursor looped.
            logging.exception("The tools did not load.")
            if not attempts_left:
                raise
    with asyncio.Runner() as loop:
        while job := pipe.recv():
            if job.framework == "langchain":
                _in_langchain(job, toolbox, job.checkpoint(folder))
            else:
                loop.run(_in_llamaindex(job, toolbox, job.checkpoint(folder)))
            gc.collect()
            pipe.send(sys.getallocatedblocks())


def _in_langchain(job: Job, toolbox: Toolbox, checkpoint: Path) -> None:
    resumed = checkpoint.exists()
    model = claw_langchain.testing.ScriptedModel(job.script(resumed))
    config = {
        "configurable": {"thread_id": job.name, "user_id": job.user},
        "callbacks": [SupervisionHandler(toolbox.supervisor)],
    }
    with SqliteSaver.from_conn_string(str(checkpoint)) as saver:
        saver.conn.execute("PRAGMA synchronous = OFF")  # Only processes die here, not the machine.
        agent = create_agent(model, ClawToolkit(toolbox).get_tools(), checkpointer=saver)
        agent.invoke(None if resumed else {"messages": REQUEST}, config, durability="sync")


async def _in_llamaindex(job: Job, toolbox: Toolbox, checkpoint: Path) -> None:
    resumed = checkpoint.exists()
    model = claw_llamaindex.testing.ScriptedModel(job.script(resumed))
    tools = ClawToolSpec(toolbox).to_tool_list()
    agent = supervise(FunctionAgent(llm=model, tools=tools), toolbox.supervisor)
    with acting_as(job.user):
        if resumed:
            run = agent.run(ctx=Context.from_dict(agent, json.loads(checkpoint.read_bytes())))
        else:
            run = agent.run(REQUEST)
    started = 0
    async for event in run.stream_events():
        started += isinstance(event, ToolCallEvent)
        if started == len(job.calls) and not checkpoint.exists():
            draft = checkpoint.with_suffix(".draft")
            draft.write_bytes(json.dumps(run.ctx.to_dict()).encode())
            draft.replace(checkpoint)
    await run
