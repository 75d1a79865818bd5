"""LangChain's `create_agent`. It runs sync, which none of the other drivers does."""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Mapping

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from claw_core import Decision, Event
from claw_langchain import ClawToolkit, SupervisionHandler, run_on_event
from claw_langchain.testing import ScriptedModel

from . import Setup, Stop, Thread


class Driver:
    def __init__(self, setup: Setup) -> None:
        self.model = ScriptedModel(setup.turns)
        self._supervisor, self._saver = setup.supervisor, InMemorySaver()
        self._callbacks = [SupervisionHandler(setup.supervisor)] if setup.is_guarded else []
        tools = ClawToolkit(setup.toolbox).get_tools()
        self._agent = create_agent(self.model, tools, checkpointer=self._saver)
        self._job = create_agent(self.model, tools)

    async def say(self, thread: Thread, text: str) -> Stop:
        return await asyncio.to_thread(self._run, thread, {"messages": [HumanMessage(text)]})

    async def resume(self, thread: Thread, answers: Mapping[str, Decision]) -> Stop:
        resume = {
            handle: {"type": "approve", "remember": answer.remember}
            if answer.approved
            else {"type": "reject"}
            for handle, answer in answers.items()
        }
        return await asyncio.to_thread(self._run, thread, Command(resume=resume) if resume else None)

    async def edit(self, thread: Thread, old: str, new: str) -> bytes:
        config = self._load(thread)
        messages = self._agent.get_state(config).values["messages"]
        edited = [HumanMessage(new, id=message.id) for message in messages if message.text == old]
        self._agent.update_state(config, {"messages": edited}, as_node="model")
        return self._saved(thread)

    async def on_event(self, instruction: str, event: Event) -> None:
        await asyncio.to_thread(run_on_event, self._job, instruction, event, supervisor=self._supervisor)

    def _run(self, thread: Thread, start: object) -> Stop:
        config = {**self._load(thread), "callbacks": self._callbacks}
        questions = {}
        modes, durability = (["updates", "values"], "sync") if thread.checkpoint else (["updates"], "exit")
        for mode, part in self._agent.stream(start, config, stream_mode=modes, durability=durability):
            if mode == "updates":
                questions |= {asked.id: asked.value["args"] for asked in part.get("__interrupt__", ())}
            elif getattr(part["messages"][-1], "tool_calls", None):
                thread.checkpoint(self._saved(thread))
        return Stop(self._saved(thread), questions)

    def _load(self, thread: Thread) -> dict:
        """Leave only this thread in the checkpointer, and give its config."""
        storage, writes, blobs = pickle.loads(thread.saved) if thread.saved else ({}, {}, {})
        self._saver.storage.clear()
        self._saver.storage[thread.id].update(storage)
        self._saver.writes, self._saver.blobs = defaultdict(dict, writes), blobs
        return {"configurable": {"thread_id": thread.id, **({"user_id": thread.user} if thread.user else {})}}

    def _saved(self, thread: Thread) -> bytes:
        return pickle.dumps((self._saver.storage[thread.id], self._saver.writes, self._saver.blobs))
