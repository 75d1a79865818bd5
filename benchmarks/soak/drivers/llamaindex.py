"""LlamaIndex's `FunctionAgent`."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import nullcontext, suppress

from llama_index.core.agent.workflow import AgentOutput, FunctionAgent, ToolCall, ToolCallResult
from llama_index.core.llms import ChatMessage
from workflows import Context
from workflows.events import HumanResponseEvent

from claw_core import AlreadyAnswered, Decision, Event, NotFound, acting_as
from claw_llamaindex import ApprovalRequiredEvent, ClawToolSpec, run_on_event, supervise
from claw_llamaindex.testing import ScriptedModel

from . import Setup, Stop, Thread

#: A restored call that still waits says nothing. It is given this long in which to run wrongly.
_SILENCE_SECONDS = 0.2

_STEPS = list(FunctionAgent._get_steps_from_class())


class _Agent(FunctionAgent):
    def _get_steps(self) -> dict:
        """LlamaIndex inspects the whole agent at each step, for a tenth of the run's CPU. Its class says as much."""
        return {name: getattr(self, name) for name in _STEPS}


class Driver:
    def __init__(self, setup: Setup) -> None:
        self.model = ScriptedModel(setup.turns)
        self._console = setup.console
        tools = ClawToolSpec(setup.toolbox).to_tool_list()
        self._agent, self._job = (_Agent(llm=self.model, tools=tools, streaming=False) for _ in "ab")
        if setup.is_guarded:
            supervise(self._agent, setup.supervisor, pause=True)
            supervise(self._job, setup.supervisor)

    async def say(self, thread: Thread, text: str) -> Stop:
        context, _, _ = self._load(thread)
        with acting_as(thread.user):
            return await self._listen(thread, self._agent.run(text, ctx=context), set(), {})

    async def resume(self, thread: Thread, answers: Mapping[str, Decision]) -> Stop:
        context, running, waiting = self._load(thread)
        events = []
        for approval_id, answer in answers.items():
            if len(waiting) == 1:  # After a restore, LlamaIndex can deliver an event only if one call waits.
                response = "yes" if answer.approved else "no"
                events += [
                    HumanResponseEvent(approval_id=approval_id, response=response, remember=answer.remember)
                ]
            else:
                with suppress(AlreadyAnswered, NotFound):  # It may have been asked on another store.
                    self._console.answer(approval_id, answer)
        with acting_as(thread.user) if thread.user else nullcontext():
            run = self._agent.run(ctx=context)
        for event in events:
            run.ctx.send_event(event)
        running |= {call_id for call_id, (approval_id, _) in waiting.items() if approval_id in answers}
        return await self._listen(thread, run, running, {i: waiting[i] for i in waiting.keys() - running})

    async def edit(self, thread: Thread, old: str, new: str) -> bytes:
        context, _, _ = self._load(thread)
        memory = await context.store.get("memory")
        await memory.aset([ChatMessage(new) if m.content == old else m for m in await memory.aget_all()])
        await context.store.set("memory", memory)
        return _saved(context, set(), {})

    async def on_event(self, instruction: str, event: Event) -> None:
        await run_on_event(self._job, instruction, event)

    async def _listen(self, thread: Thread, run, running: set[str], waiting: dict[str, tuple]) -> Stop:
        """Until the run ends, or each call that has not finished waits. Both collections are by the call's id."""
        silent, unstarted, events = set(waiting), set(), run.stream_events()
        while running or not waiting or silent:
            try:
                async with asyncio.timeout(_SILENCE_SECONDS if silent and not running else None):
                    event = await anext(events, None)
            except TimeoutError:
                break
            if event is None:
                await run
                return Stop(_saved(run.ctx, set(), {}) if thread.is_continued else None)
            if isinstance(event, AgentOutput):
                running = {call.tool_id for call in event.tool_calls}
                unstarted = set(running)
            elif isinstance(event, ToolCallResult):
                running.discard(event.tool_id)
                silent.discard(event.tool_id)
                waiting.pop(event.tool_id, None)
            elif isinstance(event, ApprovalRequiredEvent):
                running.discard(event.tool_call_id)
                silent.discard(event.tool_call_id)
                waiting[event.tool_call_id] = event.approval_id, event.args
            elif isinstance(event, ToolCall) and thread.checkpoint and unstarted:
                unstarted.discard(event.tool_id)
                if not unstarted:
                    thread.checkpoint(_saved(run.ctx, running, waiting))
        saved = _saved(run.ctx, set(), waiting)
        await run.cancel_run()
        return Stop(saved, dict(waiting.values()))

    def _load(self, thread: Thread) -> tuple[Context, set[str], dict[str, tuple]]:
        if not thread.saved:
            return Context(self._agent), set(), {}
        context, running, waiting = json.loads(thread.saved)
        return Context.from_dict(self._agent, context), set(running), waiting


def _saved(context: Context, running: set[str], waiting: dict[str, tuple]) -> bytes:
    return json.dumps([context.to_dict(), list(running), waiting]).encode()
