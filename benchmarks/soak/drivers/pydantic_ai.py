"""Pydantic AI's `Agent`. Its saved state is the history's JSON."""

from collections.abc import Mapping

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    UserPromptPart,
)

from claw_core import Decision, Event
from claw_pydantic_ai import ClawCapability, ClawToolset, run_on_event
from claw_pydantic_ai.testing import ScriptedModel

from . import Setup, Stop, Thread


class Driver:
    def __init__(self, setup: Setup) -> None:
        self.model = ScriptedModel(setup.turns)
        self._agent = Agent(
            self.model,
            output_type=[str, DeferredToolRequests],
            toolsets=[ClawToolset(setup.toolbox)],
            capabilities=[ClawCapability(supervisor=setup.supervisor, pause=True)]
            if setup.is_guarded
            else [],
        )

    async def say(self, thread: Thread, text: str) -> Stop:
        return await self._run(thread, text, None)

    async def resume(self, thread: Thread, answers: Mapping[str, Decision]) -> Stop:
        results = DeferredToolResults(
            approvals={call_id: answer.approved for call_id, answer in answers.items()},
            metadata={call_id: {"remember": answer.remember} for call_id, answer in answers.items()},
        )
        return await self._run(thread, None, results if answers else None)

    async def edit(self, thread: Thread, old: str, new: str) -> bytes:
        messages = _history(thread)
        for part in (part for message in messages for part in message.parts):
            if isinstance(part, UserPromptPart) and part.content == old:
                part.content = new
        return ModelMessagesTypeAdapter.dump_json(messages)

    async def on_event(self, instruction: str, event: Event) -> None:
        await run_on_event(self._agent, instruction, event)

    async def _run(self, thread: Thread, text: str | None, results: DeferredToolResults | None) -> Stop:
        options = {"user_id": thread.user, "conversation_id": thread.id, "deferred_tool_results": results}
        async with self._agent.iter(text, message_history=_history(thread), **options) as run:
            async for node in run:
                if thread.checkpoint and Agent.is_call_tools_node(node) and node.model_response.tool_calls:
                    thread.checkpoint(run.all_messages_json())
        waiting = getattr(run.result.output, "approvals", ())
        return Stop(run.all_messages_json(), {call.tool_call_id: call.args_as_dict() for call in waiting})


def _history(thread: Thread) -> list:
    return ModelMessagesTypeAdapter.validate_json(thread.saved or b"[]")
