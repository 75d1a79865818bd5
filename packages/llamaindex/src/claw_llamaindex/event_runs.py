"""Running an agent on an event."""

from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from workflows import Context

from claw_core import Event, Supervisor
from claw_core.adapter import ANSWERS_PER_HOUR, EventRun, in_thread
from claw_llamaindex.participant import result_of, supervise_again
from claw_llamaindex.runs import name_session


async def run_on_event(
    agent: BaseWorkflowAgent | AgentWorkflow,
    instruction: str,
    event: Event,
    *,
    supervisor: Supervisor | None = None,
    answers_per_hour: int = ANSWERS_PER_HOUR,
    **options: Any,
) -> Any:
    """Run the agent on an event, as that event's user, and give what awaiting its run gives.

    It gives None if the event has been handled already, or if an agent's own write caused it. After a failure,
    call it again: no write is repeated. Nobody reads this run's events, so a call that asks is held.

    Args:
        agent: The agent or workflow. It is supervised, if it is not yet.
        instruction: What to do with the event. It is the only authority, so put none of the payload into it.
        event: The event, from `toolbox.triggers` or of your own making.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        answers_per_hour: How many events from one sender may lead to something being sent, before that asks.
        **options: Further arguments of `run`, such as `max_iterations`.
    """
    supervisor = await in_thread(supervise_again, agent, supervisor)
    async with EventRun(supervisor, instruction, event, answers_per_hour) as run:
        if not run.is_due:
            return None
        context = Context(agent)
        await name_session(context, run.session_id)
        return await result_of(agent.run(run.prompt, ctx=context, **options))
