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

from claw_core.adapter import Run, Turn, in_thread
from claw_openai_agents import _compat
from claw_openai_agents.intent_model import intent_function
from claw_openai_agents.model import SupervisedProvider, supervised_model
from claw_openai_agents.restoring import restore
from claw_openai_agents.runs import SupervisedRun, Supervision, current_run, inside, outer_call, user_in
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
                except Exception:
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
    run = _new_run(replace(supervision, pause=False), given, options, session_id=session_id)
    with inside(run, None):
        return await _noting_failure(run, agent, given, options)


async def _noting_failure(
    run: SupervisedRun | None, agent: Agent[Any], given: Any, options: dict[str, Any]
) -> RunResult:
    try:
        return await agents.Runner.run(agent, given, **options)
    except Exception:
        if run:
            await in_thread(run.turn.note_failure)
        raise


def _stream_noting_failure(run: SupervisedRun, result: RunResultStreaming) -> RunResultStreaming:
    own_events: Callable[[], Any] = result.stream_events

    async def stream_events() -> AsyncIterator[Any]:
        try:
            async with aclosing(own_events()) as events:
                async for event in events:
                    yield event
        except Exception:
            await in_thread(run.turn.note_failure)
            raise

    vars(result)["stream_events"] = stream_events
    return result


@contextmanager
def _supervised(agent: Agent[Any], given: Any, options: dict[str, Any]) -> Iterator[SupervisedRun | None]:
    """Prepares the options. It gives None for an agent that is not supervised, and for a sub-agent."""
    supervision, parent = supervision_of(agent), current_run.get() if outer_call.get() else None
    if supervision is None:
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
    config, named = _watch_models(options), _context_in(options)
    if isinstance(given, RunState):
        context, passed_in = _compat.context_of(given), given.pending_input
        saved, user_id = SavedRun.read(context), user_in(context if named.context is None else named)
    else:
        context, passed_in = named, ItemHelpers.input_to_new_input_list(given)
        saved, user_id, options["context"] = None, user_in(named), named
    if saved is None:
        session_id = session_id or getattr(options.get("session"), "session_id", None)
        saved = SavedRun(session_id or options.get("conversation_id") or config.group_id or uuid4().hex)
        saved.has_hidden_past = bool(options.get("conversation_id") or options.get("previous_response_id"))
        saved.is_on_server = saved.has_hidden_past or bool(options.get("auto_previous_response_id"))
    intent_model = intent_function(supervision.intent_model, config.model_provider)
    turn = Turn(
        Run(
            user_id,
            saved.session_id,
            supervisor=supervision.supervisor,
            source=source,
            intent_model=intent_model,
        ),
        position=saved.position,
    )
    run = SupervisedRun(turn, context, saved, supervision.pause, passed_in)
    if isinstance(given, RunState):
        run.restore = partial(restore, run, given)
    return run
