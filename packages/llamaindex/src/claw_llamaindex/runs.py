"""Which supervisor and session a LlamaIndex run has, and which call a tool is serving."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from uuid import uuid4

from llama_index.core.agent.workflow import ToolCall
from workflows import Context
from workflows.errors import WorkflowRuntimeError
from workflows.runtime.types.results import StepWorkerStateContextVar

from claw_core import Supervisor
from claw_core.auth.identity import agreed_user
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.conversation.source import current_source
from claw_core.toolbox.run import Run
from claw_llamaindex.conversation import catch_up_unguarded
from claw_llamaindex.pausing import Pauser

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


async def start_step(context: Context) -> None:
    """Name the model's next turn before it makes its calls, so that every saved Context has the name."""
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
        is_named = current_supervision.get() is not None
        event[_STEP_KEY] = (is_named and await context.store.get(_STEP_KEY, default=None)) or uuid4().hex
    supervision = current_supervision.get()
    if supervision is None:
        return Run(session_id=await _session_id_of(context), step=event[_STEP_KEY]), event.tool_id
    session = await session_of(context, supervision.supervisor)
    if not (supervision.is_guarded or parent_session(supervision.supervisor)):
        await catch_up_unguarded(session, context, source_of_run())
    pause = None
    if supervision.pause_seconds is not None:
        pause = Pauser(context, event, supervision.pause_seconds)
        await pause.take_answer(session)
    return Run(None, session.id, event[_STEP_KEY], session, pause), event.tool_id
