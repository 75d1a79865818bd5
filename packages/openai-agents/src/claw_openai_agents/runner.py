"""The SDK's Runner, which also tells claw what only the caller knows: the session, and who said what."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import agents
from agents import Agent, ItemHelpers, RunConfig, RunContextWrapper, RunResult, RunResultStreaming, RunState

from claw_core import ClawError
from claw_core.adapter import Run, Turn, in_thread
from claw_openai_agents import _compat
from claw_openai_agents.intent_model import intent_function
from claw_openai_agents.model import SupervisedProvider, supervised_model
from claw_openai_agents.restoring import restore
from claw_openai_agents.runs import (
    OuterCall,
    SupervisedRun,
    Supervision,
    current_run,
    inside,
    note_sub_agent,
    outer_call,
    user_in,
)
from claw_openai_agents.saved_run import SavedRun
from claw_openai_agents.supervision import supervision_of


class Runner(agents.Runner):
    """Takes the place of the SDK's Runner, with the same methods and arguments. A supervised agent needs it."""

    if not TYPE_CHECKING:  # So that a type checker sees the SDK's own signatures.

        @classmethod
        async def run(cls, starting_agent, input, **options):
            with _supervised(starting_agent, input, options) as run:
                return await _noting_failure(run, starting_agent, input, options)

        @classmethod
        def run_sync(cls, starting_agent, input, **options):
            with _supervised(starting_agent, input, options) as run:
                try:
                    return super().run_sync(starting_agent, input, **options)
                except BaseException:
                    if run:
                        run.turn.note_failure()
                    raise

        @classmethod
        def run_streamed(cls, starting_agent, input, *values, **options):
            names = list(signature(super().run_streamed).parameters)[2:]
            options |= zip(names, values, strict=False)
            with _supervised(starting_agent, input, options) as run:
                result = super().run_streamed(starting_agent, input, **options)
            return _stream_noting_failure(run, result) if run else result


async def run_unattended(
    agent: Agent[Any], given: Any, supervision: Supervision, session_id: str, options: dict[str, Any]
) -> RunResult:
    """Run a conversation of its own, even from inside another run. Nobody is there to resume it."""
    options = dict(options)
    run = _new_run(replace(supervision, pause=False), given, options, session_id=session_id)
    with inside(run, None):
        result = await _noting_failure(run, agent, given, options)
    if result.interruptions:
        raise ClawError(
            f"The agent paused in {session_id!r} on a tool's `needs_approval`, and nobody can resume it."
        )
    return result


async def _noting_failure(
    run: SupervisedRun | None, agent: Agent[Any], given: Any, options: dict[str, Any]
) -> RunResult:
    try:
        return await agents.Runner.run(agent, given, **options)
    except BaseException:  # A run that timed out is cancelled, and is as likely to be tried again.
        if run:
            await in_thread(run.turn.note_failure)
        raise


def _stream_noting_failure(run: SupervisedRun, result: RunResultStreaming) -> RunResultStreaming:
    own_events: Callable[[], Any] = result.stream_events

    async def stream_events() -> AsyncIterator[Any]:
        is_finished = False
        try:
            async with aclosing(own_events()) as events:
                async for event in events:
                    yield event
            # A stream that is cancelled ends without an error.
            is_finished = result.final_output is not None or bool(result.interruptions)
        finally:
            if not is_finished:
                await in_thread(run.turn.note_failure)

    vars(result)["stream_events"] = stream_events
    return result


@contextmanager
def _supervised(agent: Agent[Any], given: Any, options: dict[str, Any]) -> Iterator[SupervisedRun | None]:
    """Prepares the options. It gives None for an agent that is not supervised, and for a sub-agent."""
    supervision, current = supervision_of(agent), current_run.get()
    parent = current if outer_call.get() else None
    note_sub_agent()
    if supervision is None and current and not parent:
        # A guardrail or a hook runs it, maybe on the supervised agent's model. Its prompt is not the conversation.
        with inside(current, OuterCall(uuid4().hex, may_pause=False)):
            yield None
    elif supervision is None:
        yield None
    elif parent and _belongs_to(parent.turn, supervision, options):
        _watch_models(options)
        yield None
    else:
        run = _new_run(supervision, given, options, source="agent" if parent else None)
        with inside(run, None):
            yield run


def _belongs_to(turn: Turn, supervision: Supervision, options: dict[str, Any]) -> bool:
    """A sub-agent that names no user has the outer run's."""
    user_id = user_in(_context_in(options))
    return turn.is_shared_by(
        Run(turn.user_id if user_id is None else user_id, supervisor=supervision.supervisor)
    )


def _context_in(options: dict[str, Any]) -> RunContextWrapper[Any]:
    given = options.get("context")
    return given if isinstance(given, RunContextWrapper) else RunContextWrapper(given)


def _watch_models(options: dict[str, Any]) -> RunConfig:
    """Gives the application's own config, which is left as it was."""
    given = options.get("run_config") or {}
    config = RunConfig(**given) if isinstance(given, Mapping) else given
    provider = SupervisedProvider(config.model_provider)
    options["run_config"] = replace(config, model=supervised_model(config.model), model_provider=provider)
    return config


def _new_run(
    supervision: Supervision,
    given: Any,
    options: dict[str, Any],
    *,
    session_id: str | None = None,
    source: str | None = None,
) -> SupervisedRun:
    config, named, session = _watch_models(options), _context_in(options), options.get("session")
    session_id = session_id or _id_of(session)
    if isinstance(given, RunState):
        context, passed_in = _compat.context_of(given), given.pending_input
        saved, user_id = SavedRun.read(context), user_in(context if named.context is None else named)
    else:
        context, passed_in = named, ItemHelpers.input_to_new_input_list(given)
        saved, user_id, options["context"] = _new_conversation(session_id, options), user_in(named), named
        saved.write(context)  # A stream can be saved before its first step.
    calling = Run(
        user_id,
        saved.session_id,
        supervisor=supervision.supervisor,
        source=source,
        intent_model=intent_function(supervision.intent_model, config.model_provider),
    )
    turn = Turn(calling, position=saved.position)
    if turn.user_id is None and saved.user_id:
        # A state does not save `acting_as`, nor every kind of context.
        turn = Turn(replace(calling, user_id=saved.user_id), position=saved.position)
    saved.user_id = turn.user_id
    run = SupervisedRun(turn, context, saved, supervision.pause, passed_in)
    if isinstance(given, RunState):
        run.prepare = partial(restore, run, given)
    elif session is not None and session_id is None:
        run.prepare = partial(_take_sessions_id, run, calling, session)
    return run


def _new_conversation(session_id: str | None, options: dict[str, Any]) -> SavedRun:
    has_hidden_past = bool(options.get("conversation_id") or options.get("previous_response_id"))
    return SavedRun(
        session_id or options.get("conversation_id") or options["run_config"].group_id or uuid4().hex,
        is_on_server=has_hidden_past or bool(options.get("auto_previous_response_id")),
        has_hidden_past=has_hidden_past,
    )


def _id_of(session: Any) -> str | None:
    try:
        return getattr(session, "session_id", None)
    except ValueError:  # A new OpenAIConversationsSession has no id until the SDK has read it.
        return None


async def _take_sessions_id(run: SupervisedRun, calling: Run, session: Any) -> None:
    run.saved.session_id = _id_of(session) or run.saved.session_id
    run.turn = Turn(replace(calling, session_id=run.saved.session_id))
