"""Which supervisor and session a LlamaIndex run has, and which call a tool is serving."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from llama_index.core.agent.workflow import ToolCall
from llama_index.core.tools import ToolOutput
from workflows import Context
from workflows.errors import WorkflowRuntimeError
from workflows.runtime.types.results import StepWorkerStateContextVar

from claw_core import Supervisor
from claw_core.auth.identity import agreed_user
from claw_core.supervision.conversation.history import expect_result
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.conversation.source import current_source
from claw_core.toolbox.run import Run
from claw_llamaindex.conversation import catch_up
from claw_llamaindex.messages import escaped_blocks
from claw_llamaindex.pausing import Disarm, Pauser, was_paused

_SESSION_KEY = "claw_session"
_STEP_KEY = "claw_step"


@dataclass(frozen=True, slots=True)
class Supervision:
    supervisor: Supervisor
    #: How long a call that asks may pause the run. None if it may not.
    pause_seconds: float | None = None
    #: False if only a handler watches, so that nobody has told the supervisor of the conversation.
    is_guarded: bool = True

    def __deepcopy__(self, memo: object) -> "Supervision":
        return self  # A copy of an agent answers to the same supervisor.


#: Set around a tool, by its guard or by the handler.
current_supervision: ContextVar[Supervision | None] = ContextVar("claw_supervision", default=None)
#: Set around a tool of the user's own, for the claw tools and the agents that it calls.
outer_run: ContextVar[Run | None] = ContextVar("claw_outer_run", default=None)


def enclosing_run() -> Run:
    """For a call that no agent made directly. It cannot pause, as it could not be resumed."""
    run, supervision = outer_run.get(), current_supervision.get()
    if run and run.session and (supervision is None or supervision.supervisor is run.session.supervisor):
        return replace(run, pause=None)
    return Run(session=Run().session_or_blind(supervision.supervisor)) if supervision else Run()


def parent_session(supervisor: Supervisor) -> Session | None:
    """The session of the agent in whose tool this one runs."""
    session = run.session if (run := outer_run.get()) else None
    return (
        session if session and session.supervisor is supervisor and session.user_id == agreed_user() else None
    )


def source_of_run() -> str:
    return "agent" if outer_run.get() else current_source() or "user"


async def _session_id_of(context: Context) -> str:
    """It is kept in the Context, so it lasts over runs and through serialisation."""
    if not await context.store.get(_SESSION_KEY, default=None):
        await context.store.set(_SESSION_KEY, uuid4().hex)
    return str(await context.store.get(_SESSION_KEY))


async def session_of(context: Context, supervisor: Supervisor) -> Session:
    return parent_session(supervisor) or supervisor.session(await _session_id_of(context))


async def start_step(context: Context) -> str:
    """Name the model's next turn before it makes its calls, so that every saved Context has the name."""
    step = uuid4().hex
    await context.store.set(_STEP_KEY, step)
    return step


async def run_of_call(
    tool_name: str, arguments: dict[str, Any], disarm: Disarm | None = None
) -> tuple[Run, str | None, dict[str, Any]]:
    """The run, the id of the call, and the model's arguments.

    LlamaIndex hands neither run nor id to a tool, but its running step holds both.
    """
    try:
        context, event = Context.get_step_context(), StepWorkerStateContextVar.get().event
    except (WorkflowRuntimeError, LookupError):
        return enclosing_run(), None, arguments
    if not (isinstance(event, ToolCall) and event.tool_name == tool_name):
        return enclosing_run(), None, arguments
    supervision = current_supervision.get()
    if _STEP_KEY not in event:  # The event is saved with the Context, and comes back on a replay.
        named = await context.store.get(_STEP_KEY, default=None) if supervision else None
        event[_STEP_KEY] = named or uuid4().hex
    pause = None
    if was_paused(event) or (supervision and supervision.pause_seconds is not None):
        pause = Pauser(context, event, supervision.pause_seconds if supervision else None, disarm)
    if supervision is None:
        return (
            Run(None, await _session_id_of(context), event[_STEP_KEY], None, pause),
            event.tool_id,
            arguments,
        )
    session = await session_of(context, supervision.supervisor)
    if pause:
        await pause.take_answer(session)
        arguments = pause.rearm(arguments)
    if not parent_session(supervision.supervisor):
        await catch_up(session, context, source_of_run(), is_guarded=supervision.is_guarded)
    return Run(None, session.id, event[_STEP_KEY], session, pause), event.tool_id, arguments


def shown(output: ToolOutput, run: Run, call_id: str | None) -> ToolOutput:
    """A call's output as the model is to get it."""
    supervision = current_supervision.get()
    if supervision and supervision.is_guarded and supervision.supervisor.speaks:
        output.blocks = escaped_blocks(output.blocks)
    if run.session and call_id:
        expect_result(run.session, call_id, output.content)
    return output
