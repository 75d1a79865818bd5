"""The OpenAI Agents SDK. Its saved state is a `RunState` if the run has paused, and else the list of its items."""

import json
from collections.abc import Mapping
from contextlib import nullcontext

import agents

from claw_core import Decision, Event, acting_as
from claw_openai_agents import ClawToolkit, Runner, approval_id, run_on_event, supervise
from claw_openai_agents.testing import ScriptedModel

from . import Setup, Stop, Thread

agents.set_tracing_disabled(True)


class Driver:
    def __init__(self, setup: Setup) -> None:
        self.model = ScriptedModel(setup.turns)
        self._console = setup.console
        self._agent = agents.Agent("mail", model=self.model, tools=ClawToolkit(setup.toolbox).get_tools())
        self._runner = Runner if setup.is_guarded else agents.Runner
        if setup.is_guarded:
            supervise(self._agent, setup.supervisor, pause=True)

    async def say(self, thread: Thread, text: str) -> Stop:
        return await self._run(
            thread, [*json.loads(thread.saved or b"[]"), {"role": "user", "content": text}]
        )

    async def resume(self, thread: Thread, answers: Mapping[str, Decision]) -> Stop:
        state = await agents.RunState.from_string(self._agent, thread.saved.decode())
        for item in state.get_interruptions():
            if answer := answers.get(item.call_id):
                if answer.remember:  # The SDK's own answer cannot carry it.
                    self._console.approve(approval_id(state, item), remember=answer.remember)
                (state.approve if answer.approved else state.reject)(item)
        return await self._run(thread, state)

    async def edit(self, thread: Thread, old: str, new: str) -> bytes:
        items = [
            {**item, "content": new} if item.get("content") == old else item
            for item in json.loads(thread.saved)
        ]
        return json.dumps(items).encode()

    async def on_event(self, instruction: str, event: Event) -> None:
        await run_on_event(self._agent, instruction, event)

    async def _run(self, thread: Thread, start: object) -> Stop:
        with acting_as(thread.user) if thread.user else nullcontext():
            result = await self._runner.run(
                self._agent, start, run_config=agents.RunConfig(group_id=thread.id)
            )
        if not result.interruptions:
            return Stop(json.dumps(result.to_input_list()).encode())
        questions = {item.call_id: json.loads(item.arguments) for item in result.interruptions}
        return Stop(result.to_state().to_string().encode(), questions)
