"""Every use of LlamaIndex's private parts. The tests fail if one of them changes."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, cast

from llama_index.core.agent.workflow import ToolCall
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.llms import LLM
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.tools import BaseTool
from workflows import Context
from workflows.errors import WorkflowRuntimeError
from workflows.events import Event
from workflows.runtime.types.results import (
    DeleteWaiter,
    StepWorkerResult,
    StepWorkerStateContextVar,
    WaitingForEvent,
)

from claw_core.adapter import settings_for_intent

__all__ = ["WaitingForEvent"]

#: With early_stopping_method="generate", a run's last answer comes from this method, and not from `take_step`.
LAST_ANSWER_METHOD = "_get_llm_response"


def running_call() -> tuple[Context, ToolCall] | None:
    """LlamaIndex hands a tool neither its run nor its call's id, but the running step holds both."""
    try:
        context, event = Context.get_step_context(), StepWorkerStateContextVar.get().event
    except (WorkflowRuntimeError, LookupError):
        return None
    return (context, event) if isinstance(event, ToolCall) else None


def workflow_of(context: Context) -> Any:
    """The agent or AgentWorkflow that is running, if the Context is a step's."""
    return getattr(context._face, "_workflow", None)


def run_id_of(context: Context) -> object:
    return getattr(_runtime(context), "run_id", None)


def has_listener(context: Context) -> bool:
    """Whether someone is reading the run's events. Only the in-process runtime shows that."""
    queues = getattr(_runtime(context), "_queues", None)
    return queues is None or bool(queues.stream_lock.locked())


def _runtime(context: Context) -> Any:
    return getattr(context._face, "_internal_adapter", None)


def parts_of(tool: BaseTool) -> Iterator[object]:
    """What a tool holds, and what the engines, retrievers and tools among that hold, as a router does."""
    pending: list[object] = [tool]
    seen = {id(tool)}
    while pending:
        for held in getattr(pending.pop(), "__dict__", {}).values():
            members = held.values() if isinstance(held, dict) else held
            for part in members if isinstance(held, dict | list | tuple) else [held]:
                if id(part) not in seen:
                    seen.add(id(part))
                    yield part
                    if isinstance(part, BaseQueryEngine | BaseRetriever | BaseTool):
                        pending.append(part)


def copy_for_intent(model: LLM) -> LLM:
    """Some integrations keep their tools, or the id of the conversation so far, in private attributes."""
    private = {name.removeprefix("_"): value for name, value in (model.__pydantic_private__ or {}).items()}
    changes, private_changes = settings_for_intent(vars(model)), settings_for_intent(private)
    if not (changes or private_changes):
        return model
    copy = model.model_copy(update=changes)
    for name, value in private_changes.items():
        setattr(copy, f"_{name}", value)
    return copy


def waiters() -> dict[str, Event | None]:
    """Each wait of the running step's kind as this start found it, with the event that has ended it."""
    state = StepWorkerStateContextVar.get().state
    return {waiter.waiter_id: waiter.resolved_event for waiter in state.collected_waiters}


def live_waiter_ids(context: Context) -> list[str]:
    """The ids of the waits in which a handler's run is stopped."""
    workers = cast(Any, context._face)._state.workers.values()
    return [waiter.waiter_id for worker in workers for waiter in worker.collected_waiters]


def saved_waiter_ids(saved: Mapping[str, Any]) -> list[str]:
    """The same for what `Context.to_dict` gave."""
    return [
        waiter["waiter_id"] for worker in saved["workers"].values() for waiter in worker["collected_waiters"]
    ]


def has_lost_memory(saved: Mapping[str, Any]) -> bool:
    """`Context.to_dict` leaves out a memory that it cannot serialize, such as a `Memory`."""
    state = saved.get("state", {}).get("state_data")
    return isinstance(state, Mapping) and "_data" in state and "memory" not in state["_data"]


def delete_waiter(waiter_id: str) -> None:
    """It takes effect when the step ends with a result."""
    StepWorkerStateContextVar.get().returns.return_values.append(DeleteWaiter(waiter_id=waiter_id))


def commit_deletions() -> None:
    """Give a step that is about to pause an empty result, so that its deletions take effect."""
    StepWorkerStateContextVar.get().returns.return_values.append(StepWorkerResult(result=None))


class StepSuperseded(WaitingForEvent[Event]):
    """Ends a step with no result. A pause is the only exception that an agent lets out of a tool."""

    def __init__(self) -> None:
        self.add = cast(Any, StepWorkerResult(result=None))


@cache
def let_memory_hold_images() -> None:
    """Mend how an agent's default memory is saved, once for the whole process.

    It gives an image's base64 as bytes, which JSON refuses, and `Context.to_dict` then drops the whole memory.
    """
    to_dict = ChatMemoryBuffer.to_dict

    def to_plain_dict(memory: ChatMemoryBuffer, **options: Any) -> dict[str, Any]:
        saved = to_dict(memory, **options)
        for messages in saved.get("chat_store", {}).get("store", {}).values():
            for block in (block for message in messages for block in message.get("blocks", ())):
                if isinstance(block.get("image"), bytes):
                    block["image"] = block["image"].decode()
        return saved

    ChatMemoryBuffer.to_dict = to_plain_dict  # type: ignore[method-assign, assignment]
