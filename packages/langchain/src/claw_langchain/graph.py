"""Where in a graph a model or a tool is being called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from claw_core.adapter import digest
from claw_langchain._compat import GraphTask
from claw_langchain.caller import Caller
from claw_langchain.messages import stored_messages


def step_of(messages: Sequence[BaseMessage], position: int) -> str:
    """Names a model's message. The one before it counts too, as scripted and cached models repeat ids."""
    return digest([message.id for message in messages[max(position - 1, 0) : position + 1]])


@dataclass(frozen=True, slots=True)
class Opening:
    """Where a run of a graph starts."""

    #: None if the first node is not given the history.
    messages: list[BaseMessage] | None
    #: LangGraph counts a thread's steps over all its runs. A new thread's first node has step 1.
    step: int
    #: How many graphs enclose it.
    depth: int
    is_from_chosen_checkpoint: bool = False

    @classmethod
    def of(cls, state: Any, metadata: Mapping[str, Any]) -> "Opening":
        stored = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
        return cls(
            stored_messages(stored) if isinstance(stored, list) else None,
            metadata.get("langgraph_step", 0),
            metadata.get("langgraph_checkpoint_ns", "").count("|"),
            bool(metadata.get("checkpoint_id")),
        )


class Task(GraphTask):
    """The graph task that is running. Outside a graph it knows only the configuration."""

    def __init__(self, config: RunnableConfig, call_id: str | None = None) -> None:
        super().__init__(config)
        settings = config.get("configurable") or {}
        self.caller = Caller.of(config)
        self.user_id, self.source = self.caller.user_id, self.caller.source
        self.thread_id = None if settings.get("thread_id") is None else str(settings["thread_id"])
        self.name: str = settings.get("checkpoint_ns") or ""
        self.depth = self.name.count("|")
        stored = self.read("messages")
        self.messages = stored_messages(stored) if isinstance(stored, list) else []
        # The task's name changes when a paused thread is edited or forked. The model's message does not.
        self.step = self.name
        self.model_arguments: dict[str, Any] = {}
        self.siblings: dict[str, dict[str, Any]] = {}
        for position in range(len(self.messages) - 1, -1, -1):
            if isinstance(message := self.messages[position], AIMessage):
                call = next((call for call in message.tool_calls if call["id"] == call_id), None)
                if call and message.id:
                    self.step, self.model_arguments = step_of(self.messages, position), call["args"]
                    alike = (other for other in message.tool_calls if other["name"] == call["name"])
                    self.siblings = {other["id"]: other["args"] for other in alike if other["id"]}
                break

    @property
    def is_models_call(self) -> bool:
        """Whether the history shows the model's message that made the call."""
        return self.step != self.name

    def stand_in_id(self, name: str, arguments: object) -> str | None:
        """An id for a call that has none, which the same call gets again when a pause replays the task."""
        if not self.can_pause:
            return None
        call = digest(name, arguments)
        return f"{call[:12]}-{self.count_in_pass(call)}"
