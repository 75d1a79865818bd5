"""Which supervisor and turn a LlamaIndex run has, and which call a tool is serving."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from llama_index.core.agent.workflow import AgentOutput
from llama_index.core.llms import ImageBlock, TextBlock
from llama_index.core.tools import ToolOutput
from pydantic import Field
from workflows import Context

from claw_core import Done, Outcome, Supervisor
from claw_core.adapter import IntentModel, ModelContent, Permit, Run, Turn, in_thread, outcome_as_data
from claw_llamaindex._compat import running_call
from claw_llamaindex.conversation import catch_up
from claw_llamaindex.messages import escaped_blocks
from claw_llamaindex.pause import Disarm, EventPause, was_paused

_SESSION_KEY = "claw_session"
_STEP_KEY = "claw_step"
_CALLS_KEY = "claw_step_calls"


@dataclass(frozen=True, slots=True)
class Supervision:
    supervisor: Supervisor
    #: How long a call that asks may pause the run. None if it may not.
    pause_seconds: float | None = None
    #: False if only a handler watches, so that nobody has told the supervisor of the conversation.
    is_guarded: bool = True
    intent_model: IntentModel | None = None

    def or_intent_model_of(self, other: "Supervision | None") -> "Supervision":
        """`other` is that of a handler, of the agent round this one, or of an earlier call of `supervise`."""
        if self.intent_model or other is None or other.supervisor is not self.supervisor:
            return self
        return replace(self, intent_model=other.intent_model)

    def __deepcopy__(self, memo: object) -> "Supervision":
        return self  # A copy of an agent answers to the same supervisor.


class FullToolOutput(ToolOutput):
    """The output of a tool that returned more than its value."""

    #: All of `Done.content`, as plain data.
    claw_content: list[dict[str, Any]] = Field(default_factory=list, repr=False)


@dataclass(frozen=True, slots=True)
class ServedCall:
    """The call that a tool is serving. It has no turn if nothing supervises its agent."""

    arguments: dict[str, Any]
    run: Run
    turn: Turn | None = None
    id: str | None = None
    #: The permits of the own tools that are running: this call's, and those of the tools round it.
    permits: tuple[Permit, ...] = ()

    def running(self, permit: Permit) -> "ServedCall":
        outer = outer_call.get()
        return replace(self, permits=(permit, *(outer.permits if outer else ())))

    @asynccontextmanager
    async def noting_cancellation(self) -> AsyncIterator[None]:
        """A run that times out in a tool may be tried again, like one that raised."""
        try:
            yield
        except asyncio.CancelledError:
            if self.turn:
                await in_thread(self.turn.note_failure)
            raise

    def output(self, name: str, outcome: Outcome, content: ModelContent) -> ToolOutput:
        data, is_done = outcome_as_data(outcome), isinstance(outcome, Done)
        images = [ImageBlock(image=image.data, image_mimetype=image.mime_type) for image in content.images]
        output = (FullToolOutput if "content" in data else ToolOutput)(
            tool_name=name,
            blocks=[TextBlock(text=content.text), *images],
            raw_input=self.arguments,
            raw_output=data["value"] if is_done else data,
            is_error=not is_done,
        )
        if isinstance(output, FullToolOutput):
            output.claw_content = data["content"]
        return self.shown(output)

    def shown(self, output: ToolOutput) -> ToolOutput:
        """The call's output as the model is to get it."""
        supervision = current_supervision.get()
        if self.turn and supervision and supervision.is_guarded:
            output.blocks = escaped_blocks(output.blocks, self.turn)
        if self.turn and self.id:
            self.turn.note_result(self.id, output.content)
        return output


#: Set around a tool, by its guard or by the handler.
current_supervision: ContextVar[Supervision | None] = ContextVar("claw_supervision", default=None)
#: Set around a tool of the user's own, for the claw tools and the agents that it calls.
outer_call: ContextVar[ServedCall | None] = ContextVar("claw_outer_call", default=None)


def direct_call(arguments: dict[str, Any]) -> ServedCall:
    """A call that no agent made directly. It cannot pause, as it could not be resumed."""
    outer, supervision = outer_call.get(), current_supervision.get()
    if outer and outer.turn and (supervision is None or supervision.supervisor is outer.turn.supervisor):
        return ServedCall(arguments, replace(outer.run, pause=None, siblings={}), outer.turn)
    if supervision is None:
        return ServedCall(arguments, Run())
    turn = Turn(Run(supervisor=supervision.supervisor), has_history=False)
    return ServedCall(arguments, turn.run(), turn)


async def agents_call(tool_name: str, arguments: dict[str, Any], disarm: Disarm | None = None) -> ServedCall:
    """The call that the running step makes, with the model's own arguments."""
    running = running_call()
    if running is None or running[1].tool_name != tool_name:
        return direct_call(arguments)
    context, event = running
    note_sub_agent()
    supervision = current_supervision.get()
    if _STEP_KEY not in event:  # The event is saved with the Context, and comes back on a replay.
        named = await context.store.get(_STEP_KEY, default=None) if supervision else None
        event[_STEP_KEY] = named or uuid4().hex
    pause, seconds = None, supervision.pause_seconds if supervision else None
    if was_paused(event) or seconds is not None:
        pause = EventPause(context, event, seconds, disarm)
        await pause.take_answer(supervision.supervisor if supervision else None)
    if supervision is None:
        run = Run(session_id=await _session_id_of(context), step=event[_STEP_KEY], pause=pause)
        return ServedCall(arguments, run, id=event.tool_id)

    if pause:
        arguments = pause.rearm(arguments)
    turn = parent_turn(supervision.supervisor)
    if turn is None:
        run = await run_of(context, supervision.supervisor)
        turn, _ = await catch_up(context, run, is_guarded=supervision.is_guarded)
    turn.offer_intent_model(supervision.intent_model)
    calls = await context.store.get(_CALLS_KEY, default=[])
    siblings = {call_id: sent for call_id, name, sent in calls if name == tool_name}
    run = replace(turn.run(step=event[_STEP_KEY], pause=pause), siblings=siblings)
    return ServedCall(arguments, run, turn, event.tool_id)


def note_sub_agent() -> None:
    """An agent is at work. Tell the tools, if any, inside which it runs."""
    if outer := outer_call.get():
        for permit in outer.permits:
            permit.note_sub_agent()


def parent_turn(supervisor: Supervisor) -> Turn | None:
    """The turn of the agent in whose tool this one runs, if this one belongs to it."""
    outer = outer_call.get()
    return (
        outer.turn if outer and outer.turn and outer.turn.is_shared_by(Run(supervisor=supervisor)) else None
    )


async def run_of(context: Context, supervisor: Supervisor) -> Run:
    source = "agent" if outer_call.get() else None
    return Run(session_id=await _session_id_of(context), supervisor=supervisor, source=source)


async def start_step(context: Context) -> str:
    """Name the model's next turn before it makes its calls, so that every saved Context has the name."""
    step = uuid4().hex
    await context.store.set(_STEP_KEY, step)
    return step


async def note_calls(context: Context, output: AgentOutput) -> None:
    """Each call runs in a step of its own, which does not see the others."""
    calls = [[call.tool_id, call.tool_name, call.tool_kwargs] for call in output.tool_calls]
    await context.store.set(_CALLS_KEY, calls)


async def name_session(context: Context, session_id: str) -> None:
    await context.store.set(_SESSION_KEY, session_id)


async def _session_id_of(context: Context) -> str:
    """It is kept in the Context, so it lasts over runs and through serialisation."""
    if not await context.store.get(_SESSION_KEY, default=None):
        await context.store.set(_SESSION_KEY, uuid4().hex)
    return str(await context.store.get(_SESSION_KEY))
