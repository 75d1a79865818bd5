"""Which supervisor and session a LlamaIndex run has, and which call a tool is serving."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from uuid import uuid4

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.errors import WorkflowRuntimeError
from workflows.runtime.types.results import StepWorkerStateContextVar

from claw_core import Supervisor
from claw_core.toolbox.run import Run
from claw_llamaindex.conversation import catch_up
from claw_llamaindex.pausing import Pauser

_SESSION_KEY = "claw_session"
_STEP_KEY = "claw_step"


@dataclass(frozen=True, slots=True)
class Supervision:
    supervisor: Supervisor
    #: How long a call that asks may pause the run. None if it may not.
    pause_seconds: float | None = None


#: Set around a tool, by its guard or by the handler.
current_supervision: ContextVar[Supervision | None] = ContextVar("claw_supervision", default=None)
#: Set around a tool of the user's own, for the claw tools that it calls.
outer_run: ContextVar[Run | None] = ContextVar("claw_outer_run", default=None)


def enclosing_run() -> Run:
    """For a call that no agent made directly. It cannot pause, as it could not be resumed."""
    if run := outer_run.get():
        return replace(run, pause=None)
    supervision = current_supervision.get()
    return Run(supervisor=supervision.supervisor if supervision else None)


async def session_id_of(context: Context) -> str:
    """It is kept in the Context, so it lasts over runs and through serialisation."""
    if not await context.store.get(_SESSION_KEY, default=None):
        await context.store.set(_SESSION_KEY, uuid4().hex)
    return str(await context.store.get(_SESSION_KEY))


async def start_step(context: Context) -> None:
    """Name the model's next turn before it makes its calls, so that every saved Context has the name."""
    await session_id_of(context)
    await context.store.set(_STEP_KEY, uuid4().hex)


async def run_of_call(tool_name: str) -> tuple[Run, str | None]:
    """The run and the id of the call. LlamaIndex hands neither to a tool, but its running step holds both."""
    try:
        context, event = Context.get_step_context(), StepWorkerStateContextVar.get().event
    except (WorkflowRuntimeError, LookupError):
        return enclosing_run(), None
    if not (isinstance(event, ToolCall) and event.tool_name == tool_name):
        return enclosing_run(), None
    if _STEP_KEY not in event:  # The event is saved with the Context, and comes back on a replay.
        named = current_supervision.get() and await context.store.get(_STEP_KEY, default=None)
        event[_STEP_KEY] = named or uuid4().hex
    run = Run(session_id=await session_id_of(context), step=event[_STEP_KEY])
    if supervision := current_supervision.get():
        session = supervision.supervisor.session(run.session_id)
        await catch_up(session, context)
        pause = None
        if supervision.pause_seconds is not None:
            pause = Pauser(context, event, supervision.pause_seconds)
            await pause.take_answer(session)
        run = replace(run, supervisor=supervision.supervisor, pause=pause)
    return run, event.tool_id
