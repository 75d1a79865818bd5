"""Running an agent on an event."""

from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import merge_configs

from claw_core import Event, Supervisor
from claw_core.adapter import ANSWERS_PER_HOUR, EventRun, in_thread
from claw_langchain.handler import SupervisionHandler
from claw_langchain.participant import handler_for


def run_on_event(
    agent: Runnable[Any, Any],
    instruction: str,
    event: Event,
    config: RunnableConfig | None = None,
    *,
    supervisor: Supervisor | None = None,
    answers_per_hour: int = ANSWERS_PER_HOUR,
    **options: Any,
) -> Any:
    """Run the agent on an event, as that event's user, and give what `invoke` gives.

    It gives None if the event has been handled already, or if an agent's own write caused it. After a failure,
    call it again: no write is repeated.

    Args:
        agent: An agent that takes `messages`. It is supervised, whether or not it has a handler bound.
        instruction: What to do with the event. It is the only authority, so put none of the payload into it.
        event: The event, from `toolbox.triggers` or of your own making.
        config: What else the run needs. claw adds a new `thread_id` and the `user_id`.
        supervisor: The agent's supervisor. The default is its bound handler's, or else the configured one.
        answers_per_hour: How many events from one sender may lead to something being sent, before that asks.
        **options: Further arguments of `invoke`, such as `context`.
    """
    handler = handler_for(agent, supervisor)
    with EventRun(handler.supervisor, instruction, event, answers_per_hour) as run:
        return agent.invoke(*_start(run, event, handler, config), **options) if run.is_due else None


async def arun_on_event(
    agent: Runnable[Any, Any],
    instruction: str,
    event: Event,
    config: RunnableConfig | None = None,
    *,
    supervisor: Supervisor | None = None,
    answers_per_hour: int = ANSWERS_PER_HOUR,
    **options: Any,
) -> Any:
    """Do the same as `run_on_event`, through `ainvoke`.

    Args:
        agent: An agent that takes `messages`. It is supervised, whether or not it has a handler bound.
        instruction: What to do with the event. It is the only authority, so put none of the payload into it.
        event: The event, from `toolbox.triggers` or of your own making.
        config: What else the run needs. claw adds a new `thread_id` and the `user_id`.
        supervisor: The agent's supervisor. The default is its bound handler's, or else the configured one.
        answers_per_hour: How many events from one sender may lead to something being sent, before that asks.
        **options: Further arguments of `ainvoke`, such as `context`.
    """
    handler = await in_thread(handler_for, agent, supervisor)
    async with EventRun(handler.supervisor, instruction, event, answers_per_hour) as run:
        return await agent.ainvoke(*_start(run, event, handler, config), **options) if run.is_due else None


def _start(
    run: EventRun, event: Event, handler: SupervisionHandler, config: RunnableConfig | None
) -> tuple[dict[str, Any], RunnableConfig]:
    own: RunnableConfig = {
        "callbacks": [handler],
        "configurable": {"thread_id": run.session_id, "user_id": event.user_id},
    }
    return {"messages": [HumanMessage(run.prompt)]}, merge_configs(config, own)
