"""What claw reads from a running LangGraph task. The keys are LangGraph's own, and tests pin each one."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from claw_core.values import digest


def step_of(messages: Sequence[BaseMessage], position: int) -> str:
    """Names a model's message. The one before it counts too, as scripted and cached models repeat ids."""
    return digest([message.id for message in messages[max(position - 1, 0) : position + 1]])


def is_sub_agent(metadata: Mapping[str, Any] | None) -> bool:
    """Whether a run began inside another agent's tool, and so was prompted by that agent's model."""
    return "lc_tool_call_id" in (metadata or {})


def is_pause(error: BaseException) -> bool:
    """Whether this is LangGraph's control flow, such as an interrupt. LangGraph need not be installed."""
    return any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)


_calls_seen: WeakKeyDictionary[Any, dict[str, Iterator[int]]] = WeakKeyDictionary()


class Task:
    """The graph task in which a tool is called. Outside a graph it knows only the configuration."""

    def __init__(self, config: RunnableConfig, call_id: str | None) -> None:
        self._settings = config.get("configurable") or {}
        self.name: str = self._settings.get("checkpoint_ns") or ""
        self.messages = self._read_messages()
        self.model_arguments: dict[str, Any] = {}
        # The task's name changes when a paused thread is edited or forked. The model's message does not.
        self.step = self.name
        for position in range(len(self.messages) - 1, -1, -1):
            if isinstance(message := self.messages[position], AIMessage):
                call = next((call for call in message.tool_calls if call["id"] == call_id), None)
                if call and message.id:
                    self.step, self.model_arguments = step_of(self.messages, position), call["args"]
                break

    def _read_messages(self) -> list[BaseMessage]:
        read = self._settings.get("__pregel_read")
        try:
            messages = read("messages", False) if read else None
        except KeyError:  # This graph keeps its messages under another name.
            return []
        return [m for m in messages if isinstance(m, BaseMessage)] if isinstance(messages, list) else []

    @property
    def user_id(self) -> Any:
        return self._settings.get("user_id")

    @property
    def source(self) -> Any:
        return self._settings.get("claw_source")

    @property
    def thread_id(self) -> str | None:
        thread_id = self._settings.get("thread_id")
        return None if thread_id is None else str(thread_id)

    @property
    def can_pause(self) -> bool:
        return bool(self._settings.get("__pregel_checkpointer")) and "__pregel_scratchpad" in self._settings

    def stand_in_id(self, name: str, arguments: object) -> str | None:
        """An id for a call that has none, which the same call gets again when a pause replays the task."""
        if not self.can_pause:
            return None
        this_pass = self._scratchpad.get_null_resume  # Made anew for each pass of a task.
        call = digest(name, arguments)
        return f"{call[:12]}-{next(_calls_seen.setdefault(this_pass, {}).setdefault(call, count()))}"

    def holds_objection(self, arguments: object) -> bool:
        """Whether the task was resumed with a rejection, or with other arguments than these."""
        if not self.can_pause:
            return False
        for given in [*self.answers, self._scratchpad.get_null_resume(False)]:
            match given:
                case {"type": "reject"}:
                    return True
                case {"type": "edit", "edited_action": {"args": edited}} if edited != arguments:
                    return True
        return False

    @property
    def answers(self) -> list[Any]:
        """The resume values that this task has taken in, in the order of its interrupts."""
        return list(self._scratchpad.resume)

    @property
    def _scratchpad(self) -> Any:
        return self._settings["__pregel_scratchpad"]
