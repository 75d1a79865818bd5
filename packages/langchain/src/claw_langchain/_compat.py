"""Every use of the private parts of LangChain, LangGraph, its server and deepagents. Tests fail if one changes."""

import inspect
import logging
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import count
from traceback import walk_tb
from types import FrameType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary, ref

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool, ToolException

#: LangChain leaves arguments with these names out of what it shows a callback, and still passes them to the tool.
HIDDEN_FROM_CALLBACKS = ("callbacks", "run_manager")

#: LangGraph Server puts it in each run's `configurable`, and no request can take it out.
_SET_BY_WORKER = "__pregel_node_finished"

_WAYS_IN = ("invoke", "ainvoke", "stream", "astream", "run", "arun")
# From a handler's property, through LangChain's dispatcher and its comprehension, to the callback manager.
_FRAMES_TO_MANAGER = 6

#: In an async run a callback is moved to a thread, whose stack shows nothing. This carries its callers there.
_noted_callers: ContextVar[tuple[ref[Runnable[Any, Any]], ...]] = ContextVar("claw_callers", default=())
_calls_in_pass: WeakKeyDictionary[Any, dict[str, Iterator[int]]] = WeakKeyDictionary()


class GraphTask:
    """The parts of a running LangGraph task that it keeps under private keys. Outside a graph, all are empty."""

    def __init__(self, config: RunnableConfig) -> None:
        self._settings = config.get("configurable") or {}
        self._metadata = config.get("metadata") or {}
        self._scratchpad: Any = self._settings.get("__pregel_scratchpad")
        self.can_pause = bool(self._settings.get("__pregel_checkpointer")) and self._scratchpad is not None

    def read(self, channel: str) -> Any:
        read = self._settings.get("__pregel_read")
        try:
            return read(channel, False) if read else None
        except KeyError:
            return None

    @property
    def is_one_call(self) -> bool:
        """`create_agent` gives each call a task of its own. A plain ToolNode runs them all in one."""
        return bool(self._metadata.get("langgraph_path", [None])[0] == "__pregel_push")

    @property
    def answers(self) -> list[Any]:
        """The resume values that this task has taken in, in the order of its interrupts."""
        return list(self._scratchpad.resume) if self.can_pause else []

    @property
    def offered_answers(self) -> list[Any]:
        """The task's answers, and the one that waits for whichever task interrupts next."""
        waiting = self._scratchpad.get_null_resume(False) if self.can_pause else None
        return self.answers if waiting is None else [*self.answers, waiting]

    @property
    def answers_of_run(self) -> list[Any]:
        """All that the outermost graph was resumed with, for this task's interrupts and for others."""
        settings, start = self._settings, None
        while callable(settings.get("__pregel_call")):
            loop = _loop_of(settings)
            settings, start = loop.config["configurable"], loop.input
        by_interrupt = settings.get("__pregel_resume_map")
        return list(by_interrupt.values()) if by_interrupt else [getattr(start, "resume", None)]

    @property
    def paused_on(self) -> list[Any]:
        """The values of the interrupts with which this task last stopped, as its checkpoint has them."""
        task_id = self._settings.get("__pregel_task_id")
        writes = self._loop.checkpoint_pending_writes
        stored = [value for task, channel, value in writes if (task, channel) == (task_id, "__interrupt__")]
        return [interrupt.value for interrupts in stored for interrupt in interrupts]

    def count_in_pass(self, key: str) -> int:
        """How often this was asked with the key since the task last started."""
        this_pass = self._scratchpad.get_null_resume  # It is made anew for each pass of a task.
        return next(_calls_in_pass.setdefault(this_pass, {}).setdefault(key, count()))

    @property
    def graph_run(self) -> "GraphRun":
        return GraphRun(self._loop)

    @property
    def _loop(self) -> Any:
        return _loop_of(self._settings)


def _loop_of(settings: Mapping[str, Any]) -> Any:
    """The run of the graph whose task has these settings."""
    return settings["__pregel_call"].keywords["schedule_task"].__self__


class GraphRun:
    """One run of a graph. Middleware is shown neither its input nor where it began."""

    def __init__(self, loop: Any) -> None:
        #: The same object for all the run's tasks.
        self.identity: object = loop
        self.input: Any = loop.input
        self.is_subgraph: bool = loop.is_nested
        self.is_resume: bool = loop.config["configurable"].get("__pregel_resuming", False)
        #: The step of its first node, as a handler would see it.
        self.first_step: int = loop.stop - loop.config["recursion_limit"] + 1


def context_of(settings: Mapping[str, Any]) -> Any:
    """What the run was given as `context=`."""
    return getattr(settings.get("__pregel_runtime"), "context", None)


@dataclass(frozen=True, slots=True)
class ServerRun:
    """What LangGraph Server itself knows of a run."""

    #: None if the server has no authentication. Empty for a guest whom its authentication let in.
    user_id: str | None
    #: A key of LangGraph's own that claw goes by, if the request has set one.
    forged_key: str | None


def server_run(settings: Mapping[str, Any]) -> ServerRun | None:
    """None unless the run is one of LangGraph Server's.

    The server keeps its own keys out of a request's `configurable`, but LangGraph then copies every unknown key of
    the request's `config` over them. So its worker's context variables come first. They also reach a sub-agent
    that is given a config of its own.
    """
    worker = _server_variable("langgraph_api.logging", "worker_config") or {}
    is_in_worker = "run_id" in worker and "thread_id" in worker
    if not (is_in_worker or _SET_BY_WORKER in settings or "langgraph_auth_user_id" in settings):
        return None
    signed_in = _server_variable("langgraph_api.utils", "AuthContext") if is_in_worker else None
    user_id: str | None
    user: Any = signed_in.user if signed_in else settings.get("langgraph_auth_user")
    if hasattr(user, "identity"):  # No JSON has it.
        user_id = "" if user.identity is None else str(user.identity)
    elif user is not None and _SET_BY_WORKER in settings:
        return ServerRun("", "langgraph_auth_user")
    else:
        user_id = str(settings.get("langgraph_auth_user_id") or "") or None
    return ServerRun(user_id, _forged_key(settings, worker.get("thread_id")))


def _server_variable(module: str, name: str) -> Any:
    variable = getattr(sys.modules.get(module), name, None)
    return variable.get() if variable else None


def _forged_key(settings: Mapping[str, Any], thread_id: object) -> str | None:
    """Looks at the outermost graph's config, which is the request's. An inner one has these keys by right."""
    config = None
    while callable(settings.get("__pregel_call")):
        config = _loop_of(settings).config
        settings = config["configurable"]
    if config is None or _SET_BY_WORKER not in settings:
        return None
    if thread_id and str(settings.get("thread_id")) != str(thread_id):
        return "thread_id"
    # With either, the user's message would pass for another agent's, which no hook is asked about.
    if "__pregel_task_id" in settings:
        return "__pregel_task_id"
    return "lc_tool_call_id" if is_sub_agent(config.get("metadata")) else None


def as_invalid_resume(error: Exception, original: Exception) -> Exception:
    """Give an error the mark by which LangGraph keeps the interrupt open, and no ToolNode handles it."""
    vars(error).update(vars(original))
    return error


def is_sub_agent(metadata: Any) -> bool:
    """Whether a run began inside another agent's tool, and so was prompted by that agent's model."""
    return "lc_tool_call_id" in (metadata or {})


def is_pause(error: BaseException) -> bool:
    """Whether this is LangGraph's control flow, such as an interrupt. LangGraph need not be installed."""
    return any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)


def is_about_arguments(error: BaseException) -> bool:
    """Whether LangChain refused a tool's arguments. The same kind of error can come from inside the tool."""
    called = [frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)]
    return called[1:2] == ["_to_args_and_kwargs"]


class WholeInputTool(BaseTool):
    """A tool whose `_run` takes the input as one value, and the call's id."""

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        # As keywords, LangChain would take some of the arguments for itself.
        return (tool_input, tool_call_id), {}


def tools_in(graph: object) -> list[BaseTool]:
    """The tools of a graph's own ToolNodes."""
    nodes = getattr(graph, "nodes", None)
    bound = [getattr(node, "bound", None) for node in nodes.values()] if isinstance(nodes, dict) else []
    return [tool for node in bound for tool in getattr(node, "tools_by_name", {}).values()]


def backend_for(file_tool: FunctionType, path: object) -> object:
    """The backend in which one of deepagents' file tools will look for a path. None if that cannot be told."""
    try:
        backend = _enclosed(file_tool, "self").backend
        path = file_tool.__globals__["validate_path"](path)
        while type(backend) is file_tool.__globals__["CompositeBackend"]:
            backend, path = backend._get_backend_and_key(path)
    except Exception:  # The path is bad, or deepagents has changed.
        return None
    return backend


def sub_agent_of(task_tool: FunctionType, name: object) -> object:
    """The agent that deepagents' `task` will run. None if that cannot be told."""
    try:
        return _enclosed(task_tool, "subagent_graphs")[name]
    except (LookupError, TypeError, ValueError):
        return None


def _enclosed(function: FunctionType, name: str) -> Any:
    return (function.__closure__ or ())[function.__code__.co_freevars.index(name)].cell_contents


def note_callers() -> None:
    """Call this on the event loop, just before a callback leaves the caller's stack."""
    frame = inspect.currentframe()
    for _ in range(_FRAMES_TO_MANAGER):
        if frame is None:
            return
        if frame.f_code.co_name in ("on_chain_start", "on_tool_start"):
            _noted_callers.set(tuple(map(ref, _runnables_above(frame))))
            return
        frame = frame.f_back


def is_fetched_by_async_manager() -> bool:
    """Whether a callback's attribute is being read by the dispatcher of an async run. Call it from `__get__`."""
    reader = sys._getframe(2)
    return reader.f_code.co_name == "_ahandle_event_for_handler"


def callers() -> list[Runnable[Any, Any]]:
    """The runnables that are being called as a chain or a tool starts, the innermost first.

    LangChain tells a handler only their names, so the call stack is read.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "handle_event":  # Only a sync run dispatches through it.
        frame = frame.f_back
    if frame:
        return _runnables_above(frame)
    return [runnable for noted in _noted_callers.get() if (runnable := noted()) is not None]


def starting_tool(name: str) -> BaseTool | None:
    """The tool whose start a callback is being told of."""
    tool = next(iter(callers()), None)
    return tool if isinstance(tool, BaseTool) and tool.name == name else None


def _runnables_above(frame: FrameType | None) -> list[Runnable[Any, Any]]:
    found = []
    while frame:
        if frame.f_code.co_name in _WAYS_IN and isinstance(caller := frame.f_locals.get("self"), Runnable):
            found.append(caller)
        frame = frame.f_back
    return found


def blocked_call(message: str, summary: str) -> ToolException:
    """The exception with which a callback stops a tool and lets the agent go on."""
    expect_handler_to_raise()
    return _blocked_call_class()(message, summary)  # type: ignore[no-any-return]


@cache
def _blocked_call_class() -> Any:
    try:
        # The one exception that create_agent and a default ToolNode turn into an error message as it stands.
        from langgraph.prebuilt.tool_node import ToolInvocationError as Recoverable
    except ImportError:
        Recoverable = ToolException  # type: ignore[assignment,misc]

    class CallBlocked(Recoverable):
        def __init__(self, message: str, summary: str) -> None:
            self.message, self._summary = message, summary
            ToolException.__init__(self, message)

        def __repr__(self) -> str:
            # A catch-all ToolNode shows this, and LangChain logs it. The message can quote arguments or a result.
            return f"CallBlocked({self._summary!r})"

    return CallBlocked


def expect_handler_to_raise() -> None:
    """LangChain logs whatever a handler raises as an error, and raising is how claw's holds or pauses a call."""
    logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_an_error)


def _is_an_error(record: logging.LogRecord) -> bool:
    shown = record.args[-1] if isinstance(record.args, tuple) and record.args else None
    return not (isinstance(shown, str) and shown.startswith(("CallBlocked(", "ApprovalNeeded(")))
