"""Finding a paused run's approvals, and resuming it when they were answered elsewhere, such as in the console."""

from contextlib import nullcontext
from typing import Any

from agents import Agent, RunResult, RunResultStreaming, RunState, ToolApprovalItem

from claw_core import ClawError, acting_as
from claw_core.adapter import PausedRun, in_thread
from claw_openai_agents import _compat
from claw_openai_agents.runner import Runner
from claw_openai_agents.saved_run import SavedRun
from claw_openai_agents.supervision import supervision_of


def approval_id(
    paused: RunResult | RunResultStreaming | RunState[Any], interruption: ToolApprovalItem
) -> str | None:
    """Give the id of claw's approval of an interruption. It is None if only the tool's `needs_approval` asks.

    Args:
        paused: The paused run's result or state.
        interruption: One of its interruptions.

    Raises:
        ClawError: The run was not supervised, or its state was restored with `context_override`.
    """
    context = _compat.context_of(paused) if isinstance(paused, RunState) else paused.context_wrapper
    return SavedRun.read(context).approval_id(interruption.call_id)


async def resume(agent: Agent[Any], state: RunState[Any], **options: Any) -> RunResult | None:
    """Let a paused run go on with the answers that the store has, as its user, and give its result.

    It gives None if there is nothing to resume: a call still waits, or the run has gone on already. So any worker
    may call it for any notice, any number of times.

    Args:
        agent: The supervised agent with which the run started.
        state: The paused run's state.
        **options: Further arguments of `Runner.run`, such as `session`.

    Raises:
        ClawError: The agent is not supervised, or its store does not have the run's approvals.
    """
    supervision = supervision_of(agent)
    if supervision is None:
        raise ClawError("resume takes an agent that has been through supervise(agent, pause=True).")
    if not isinstance(state, RunState):
        raise ClawError(
            f"resume takes a RunState, not a {type(state).__name__}. Make one with result.to_state(), "
            "or with RunState.from_string(agent, saved)."
        )
    ids = [found for item in state.get_interruptions() if (found := approval_id(state, item))]
    if not ids:
        return None
    run = await in_thread(PausedRun, supervision.supervisor, ids)
    if not await in_thread(run.claim_if_answered):
        return None
    with acting_as(run.user_id) if run.user_id else nullcontext():
        return await Runner.run(agent, state, **options)
