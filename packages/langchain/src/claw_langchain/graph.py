"""What claw reads from a running LangGraph task. The keys are LangGraph's own, and tests pin each one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from claw_core.serialization import digest
from claw_langchain.messages import messages_in


def step_of(messages: Sequence[BaseMessage], position: int) -> str:
    """Names a model's message. The one before it counts too, as scripted and cached models repeat ids."""
    return digest([message.id for message in messages[max(position - 1, 0) : position + 1]])


def is_sub_agent(metadata: Mapping[str, Any] | None) -> bool:
    """Whether a run began inside another agent's tool, and so was prompted by that agent's model."""
    return "lc_tool_call_id" in (metadata or {})


def tools_of(graph: object) -> list[BaseTool]:
    """The tools of a graph's own ToolNodes."""
    nodes = getattr(graph, "nodes", None)
    bound = [getattr(node, "bound", None) for node in nodes.values()] if isinstance(nodes, dict) else []
    return [tool for node in bound for tool in getattr(node, "tools_by_name", {}).values()]


def is_pause(error: BaseException) -> bool:
    """Whether this is LangGraph's control flow, such as an interrupt. LangGraph need not be installed."""
    return any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)


@dataclass(frozen=True, slots=True)
class Opening:
    """Where a run of a graph starts."""

    #: None if the first node is not given the history.
    messages: list[BaseMessage] | None
    #: LangGraph counts a thread's steps over all its runs. A new thread's first node has step 1.
    step: int
    depth: int
    is_from_chosen_checkpoint: bool

    @classmethod
    def of(cls, state: Any, metadata: Mapping[str, Any]) -> "Opening":
        stored = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
        return cls(
            _only_messages(stored) if isinstance(stored, list) else None,
            metadata.get("langgraph_step", 0),
            _depth(metadata.get("langgraph_checkpoint_ns", "")),
            bool(metadata.get("checkpoint_id")),
        )


def _only_messages(values: list[Any]) -> list[BaseMessage]:
    """A state without LangGraph's reducer may hold them as tuples or dictionaries."""
    if all(isinstance(value, BaseMessage) for value in values):
        return list(values)
    return [message for value in values for message in messages_in([value])]


def _depth(task_name: str) -> int:
    return task_name.count("|")


_calls_seen: WeakKeyDictionary[Any, dict[str, Iterator[int]]] = WeakKeyDictionary()


class Task:
    """The graph task in which a tool is called. Outside a graph it knows only the configuration."""

    def __init__(self, config: RunnableConfig, call_id: str | None) -> None:
        self._settings = config.get("configurable") or {}
        self.name: str = self._settings.get("checkpoint_ns") or ""
        self.depth = _depth(self.name)
        self._metadata = config.get("metadata") or {}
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
        return _only_messages(messages) if isinstance(messages, list) else []

    @property
    def is_models_call(self) -> bool:
        """Whether the history shows the model's message that made the call."""
        return self.step != self.name

    @property
    def is_one_call(self) -> bool:
        """`create_agent` gives each call a task of its own. A plain ToolNode runs them all in one."""
        return bool(self._metadata.get("langgraph_path", [None])[0] == "__pregel_push")

    @property
    def is_first_step_of_thread(self) -> bool:
        return bool(self._metadata.get("langgraph_step", 0) <= 1 + self.earlier_hooks)

    @property
    def earlier_hooks(self) -> int:
        """In a `before_agent` node: how many of the agent's other `before_agent` nodes have run."""
        _, channels, *_ = self._settings["__pregel_read"].args
        hooks = [name.removeprefix("branch:to:") for name in channels if name.endswith(".before_agent")]
        return hooks.index(self._metadata["langgraph_node"])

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

    @property
    def offered_answers(self) -> list[Any]:
        """The task's answers, and the one that waits for whichever task interrupts next."""
        if not self.can_pause:
            return []
        waiting = self._scratchpad.get_null_resume(False)
        return self.answers if waiting is None else [*self.answers, waiting]

    @property
    def answers(self) -> list[Any]:
        """The resume values that this task has taken in, in the order of its interrupts."""
        return list(self._scratchpad.resume)

    @property
    def _scratchpad(self) -> Any:
        return self._settings["__pregel_scratchpad"]
