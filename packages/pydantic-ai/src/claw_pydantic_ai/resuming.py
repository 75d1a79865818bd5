"""Resuming a run whose approvals were answered elsewhere, such as in the console."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import AgentRunResult, Conversation, ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.agent import AbstractAgent

from claw_core import ClawError
from claw_core.adapter import PausedRun, in_thread
from claw_pydantic_ai.capability import claw_of
from claw_pydantic_ai.pause import Step


async def resume(
    agent: AbstractAgent[Any, Any], paused: Conversation | Sequence[ModelMessage], **options: Any
) -> AgentRunResult[Any] | None:
    """Let a paused run go on with the answers that the store has, as its user, and give its result.

    It gives None if there is nothing to resume: a call still waits, or the run has gone on already. So any worker
    may call it for any notice, any number of times.

    Args:
        agent: The agent, with its `ClawCapability`.
        paused: The paused result's `conversation`, or its `all_messages()`.
        **options: Further arguments of `agent.run`, such as `deps`.

    Raises:
        ClawError: The agent has no `ClawCapability`, its store does not have the run's approvals, the run also
            waits on a call that claw did not defer, or `user_id` names another user.
    """
    claw = claw_of(agent)
    if claw is None:
        raise ClawError("resume takes an agent that has ClawCapability(pause=True) among its capabilities.")
    messages = paused.messages if isinstance(paused, Conversation) else paused
    if not (
        isinstance(messages, Sequence) and all(isinstance(m, ModelRequest | ModelResponse) for m in messages)
    ):
        raise ClawError(
            f"resume takes a result's conversation or its all_messages(). This {type(paused).__name__} is neither."
        )
    step = Step.ending(messages)
    waiting = step.open_ids
    approval_ids = [approval_id for call_id, approval_id in step.approval_ids.items() if call_id in waiting]
    if not approval_ids:
        return None
    if len(approval_ids) < len(waiting):
        raise ClawError(
            "The run also waits on a call that claw did not defer. Resume it with deferred_tool_results."
        )
    run = await in_thread(PausedRun, claw.supervisor, approval_ids)
    if options.pop("user_id", None) not in (None, run.user_id):
        raise ClawError(f"The run goes on as its own user, {run.user_id!r}. Leave user_id out.")
    if not await in_thread(run.claim_if_answered):
        return None
    options["conversation" if isinstance(paused, Conversation) else "message_history"] = paused
    # With no results Pydantic AI makes the open calls again, and each then goes by what the store has.
    result: AgentRunResult[Any] = await agent.run(user_id=run.user_id, **options)
    return result
