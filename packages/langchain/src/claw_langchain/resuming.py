"""Resuming a thread whose approvals were answered elsewhere, such as in the console."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig

from claw_core import Approval, ApprovalNotice, ClawError, Supervisor
from claw_core.adapter import Operation, PausedRun, Twins, arun_operation, run_operation
from claw_langchain.participant import handler_for

_TIMEOUT = 120.0


def resume(
    agent: Runnable[Any, Any],
    answered: ApprovalNotice | Approval | str,
    config: RunnableConfig | None = None,
    *,
    supervisor: Supervisor | None = None,
    timeout: float = _TIMEOUT,
    **options: Any,
) -> Any:
    """Resume the thread that paused on an approval, as its user, and give what `invoke` gives.

    It gives None if there is nothing to resume: the call still waits, it paused no run, or the run has gone on
    already. So any worker may call it for any notice, any number of times.

    Args:
        agent: The graph, with the checkpointer that holds the thread.
        answered: A notice, an approval or an approval's id.
        config: What else the run needs. claw adds the `thread_id` and the `user_id`.
        supervisor: The agent's supervisor. The default is its bound handler's, or else the configured one.
        timeout: How many seconds to wait, if the thread is still running.
        **options: Further arguments of `invoke`, such as `context`.

    Raises:
        ClawError: The store has no such approval, the checkpointer has no such thread, or the time ran out.
    """
    return run_operation(_resume(agent, answered, config or {}, supervisor, timeout, options))


async def aresume(
    agent: Runnable[Any, Any],
    answered: ApprovalNotice | Approval | str,
    config: RunnableConfig | None = None,
    *,
    supervisor: Supervisor | None = None,
    timeout: float = _TIMEOUT,
    **options: Any,
) -> Any:
    """Do the same as `resume`, through `ainvoke`.

    Args:
        agent: The graph, with the checkpointer that holds the thread.
        answered: A notice, an approval or an approval's id.
        config: What else the run needs. claw adds the `thread_id` and the `user_id`.
        supervisor: The agent's supervisor. The default is its bound handler's, or else the configured one.
        timeout: How many seconds to wait, if the thread is still running.
        **options: Further arguments of `ainvoke`, such as `context`.
    """
    return await arun_operation(_resume(agent, answered, config or {}, supervisor, timeout, options))


def _resume(
    agent: Any,
    answered: ApprovalNotice | Approval | str,
    config: RunnableConfig,
    supervisor: Supervisor | None,
    timeout: float,
    options: dict[str, Any],
) -> Operation[Any]:
    from langgraph.types import Command

    if not hasattr(agent, "get_state"):
        raise ClawError(f"resume takes a compiled graph or an agent, not a {type(agent).__name__}.")
    run = PausedRun.of(handler_for(agent, supervisor).supervisor, answered)
    config = _config_for(run, config)

    def attempt() -> Operation[tuple[Any] | None]:
        thread = yield Twins(agent.get_state, agent.aget_state, config)
        if thread.created_at is None:
            raise ClawError(
                f"The agent's checkpointer has no thread {run.session_id!r}. "
                "Resume with the agent that paused, on a checkpointer that all workers share."
            )
        shown = _shown_approvals(thread)
        if _is_running(thread) or run.resumed(shown):
            return None
        due = run.due(shown)
        if not due:
            return (None,)
        answers = {shown[one.id]: _answer(one) for one in due if one.state != "expired"}
        start: Any = Command(resume=answers) if answers else None
        return ((yield Twins(agent.invoke, agent.ainvoke, start, config, **options)),)

    return (yield from run.in_turn(attempt, timeout))


def _config_for(run: PausedRun, config: RunnableConfig) -> RunnableConfig:
    settings = dict(config.get("configurable") or {})
    for key, value in {"thread_id": run.session_id, "user_id": run.user_id}.items():
        if value is not None and str(settings.setdefault(key, value)) != value:
            raise ClawError(f"The config's {key} is not that of the run that paused. Leave it out.")
    return {**config, "configurable": settings}


def _shown_approvals(thread: Any) -> dict[str, str]:
    """The id of each of claw's open interrupts, by its approval's id."""
    return {
        question.value["approval_id"]: question.id
        for task in thread.tasks
        for question in task.interrupts
        if task.result is None and isinstance(question.value, dict) and "approval_id" in question.value
    }


def _is_running(thread: Any) -> bool:
    """A quick answer can come while another call of the step is still at work."""
    stopped = [task for task in thread.tasks if task.result is None and (task.interrupts or task.error)]
    return len(thread.next) > len(stopped)


def _answer(approval: Approval) -> dict[str, Any]:
    """The store has the whole answer. This one closes the interrupt, and leaves a rejection in the checkpoint."""
    if approval.state == "rejected":
        return {"type": "reject", "message": approval.message, "approval_id": approval.id}
    return {"type": "approve", "approval_id": approval.id}
