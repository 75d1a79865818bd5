"""Running an agent on an event."""

from typing import Any

from agents import Agent, RunResult

from claw_core import Event, Supervisor
from claw_core.adapter import ANSWERS_PER_HOUR, EventRun, in_thread
from claw_openai_agents.runner import run_unattended
from claw_openai_agents.supervision import supervise_again


async def run_on_event(
    agent: Agent[Any],
    instruction: str,
    event: Event,
    *,
    supervisor: Supervisor | None = None,
    answers_per_hour: int = ANSWERS_PER_HOUR,
    **options: Any,
) -> RunResult | None:
    """Run the agent on an event, as that event's user, and give the run's result.

    It gives None if the event has been handled already, or if an agent's own write caused it. After a failure,
    call it again: no write is repeated. Nobody is there to resume this run, so a call that asks is held.

    Args:
        agent: The agent. It is supervised, if it is not yet.
        instruction: What to do with the event. It is the only authority, so put none of the payload into it.
        event: The event, from `toolbox.triggers` or of your own making.
        supervisor: The supervisor. The default is the agent's, or else the configured one.
        answers_per_hour: How many events from one sender may lead to something being sent, before that asks.
        **options: Further arguments of `Runner.run`, such as `context`.

    Raises:
        ClawError: A tool's own `needs_approval` paused the run. The event stays open.
    """
    supervision = await in_thread(supervise_again, agent, supervisor)
    async with EventRun(supervision.supervisor, instruction, event, answers_per_hour) as run:
        if not run.is_due:
            return None
        return await run_unattended(agent, run.prompt, supervision, run.session_id, options)
