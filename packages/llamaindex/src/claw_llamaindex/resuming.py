"""Resuming a run whose approvals were answered elsewhere, such as in the console."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from workflows import Context
from workflows.context import BaseSerializer
from workflows.handler import WorkflowHandler

from claw_core import ClawError, Supervisor, acting_as
from claw_core.adapter import PausedRun, in_thread
from claw_llamaindex._compat import has_lost_memory, live_waiter_ids, saved_waiter_ids
from claw_llamaindex.events import wake_event
from claw_llamaindex.pause import approvals_among
from claw_llamaindex.supervision import supervision_of


async def resume(
    agent: BaseWorkflowAgent | AgentWorkflow,
    paused: WorkflowHandler | Mapping[str, Any],
    *,
    serializer: BaseSerializer | None = None,
) -> WorkflowHandler | None:
    """Let a paused run go on with the answers that the store has, as its user, and give its handler.

    It gives None if there is nothing to resume: the calls still wait, or the run has gone on already. So any worker
    may call it for any notice, any number of times.

    Args:
        agent: The supervised agent or workflow.
        paused: The handler of a run that waits in this process, whose answered calls then go on. Or what
            `handler.ctx.to_dict()` saved, which is restored once all its calls are answered.
        serializer: The one that saved the Context, if it was not the default.

    Raises:
        ClawError: The agent is not supervised, its store does not have the run's approvals, or the run was saved
            without its memory.
    """
    supervision = supervision_of(agent)
    if supervision is None:
        raise ClawError("resume takes an agent that has been through supervise(agent, pause=True).")
    if isinstance(paused, WorkflowHandler):
        return await _wake(supervision.supervisor, paused)
    if not (isinstance(paused, Mapping) and "workers" in paused):
        raise ClawError(
            "resume takes a run's handler, or the dict that handler.ctx.to_dict() gave. "
            f"This {type(paused).__name__} is neither."
        )
    approval_ids = approvals_among(saved_waiter_ids(paused))
    if not approval_ids:
        return None
    if has_lost_memory(paused):  # The run would make its calls, and then fail.
        raise ClawError(
            "LlamaIndex could not save this run's memory, so the run was not resumed. Restore it yourself, as its "
            "user: run = agent.run(ctx=Context.from_dict(agent, saved)), and at once "
            'await run.ctx.store.set("memory", memory).'
        )
    run = await in_thread(PausedRun, supervision.supervisor, approval_ids)
    context = Context.from_dict(agent, dict(paused), serializer)
    with acting_as(run.user_id) if run.user_id else nullcontext():
        return agent.run(ctx=context) if await in_thread(run.claim_if_answered) else None


async def _wake(supervisor: Supervisor, handler: WorkflowHandler) -> WorkflowHandler | None:
    approval_ids = [] if handler.is_done() else approvals_among(live_waiter_ids(handler.ctx))
    claimed = await in_thread(_claim_each, supervisor, approval_ids)
    for approval_id in claimed:
        handler.ctx.send_event(wake_event(approval_id))
    return handler if claimed else None


def _claim_each(supervisor: Supervisor, approval_ids: list[str]) -> list[str]:
    runs = {approval_id: PausedRun(supervisor, [approval_id]) for approval_id in approval_ids}
    return [approval_id for approval_id, run in runs.items() if run.due() and run.claim()]
