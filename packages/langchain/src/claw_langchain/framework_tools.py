"""The tools that LangChain and the libraries round it add to an agent, which change nothing outside the run.

Anyone can take a tool's name or metadata, so each is known by the code that it runs. No library is imported.
"""

import sys
from collections.abc import Mapping
from enum import Enum, auto
from types import FunctionType
from typing import Any

from langchain_core.runnables import RunnableBinding
from langchain_core.tools import BaseTool, StructuredTool

from claw_langchain import _compat


class Role(Enum):
    #: It steers the run or takes a note, and its result holds nothing from outside.
    BOOKKEEPING = auto()
    #: Its result is untrusted, as any tool's is.
    LOOKUP = auto()
    #: It runs an agent whose own calls are judged. Its result is that agent's words.
    SUB_AGENT = auto()


_FILES = "deepagents.middleware.filesystem"
#: The module and the outermost function in which each tool's function is defined.
_ROLES = {
    ("langgraph_swarm.handoff", "create_handoff_tool"): Role.BOOKKEEPING,
    ("langgraph_supervisor.handoff", "create_handoff_tool"): Role.BOOKKEEPING,
    ("langgraph_supervisor.handoff", "create_forward_message_tool"): Role.BOOKKEEPING,
    ("langchain.agents.middleware.todo", "write_todos"): Role.BOOKKEEPING,
    ("langchain.agents.middleware.todo", "_write_todos"): Role.BOOKKEEPING,
    ("langchain.agents.middleware.todo", "_awrite_todos"): Role.BOOKKEEPING,
    ("langchain_core.tools.retriever", "create_retriever_tool"): Role.LOOKUP,
    ("deepagents.middleware.subagents", "_build_task_tool"): Role.SUB_AGENT,
    ("deepagents.middleware.summarization", "SummarizationToolMiddleware._create_compact_tool"): Role.LOOKUP,
    # ls, glob and grep are reads on every backend, and execute is a shell.
    (_FILES, "FilesystemMiddleware._create_read_file_tool"): Role.LOOKUP,
    (_FILES, "FilesystemMiddleware._create_write_file_tool"): Role.BOOKKEEPING,
    (_FILES, "FilesystemMiddleware._create_edit_file_tool"): Role.BOOKKEEPING,
    (_FILES, "FilesystemMiddleware._create_delete_tool"): Role.BOOKKEEPING,
}


def role_of(tool: BaseTool, arguments: Mapping[str, Any]) -> Role | None:
    """None if the call is to be judged as any other."""
    if type(tool) is not StructuredTool:  # A subclass need not run its function.
        return None
    roles = {_role_of(function, arguments) for function in (tool.func, tool.coroutine) if function}
    return roles.pop() if len(roles) == 1 else None


def _role_of(function: object, arguments: Mapping[str, Any]) -> Role | None:
    if not isinstance(function, FunctionType):
        return None
    # functools.wraps copies a function's __module__ and __qualname__, but not its globals or its code.
    module = function.__globals__.get("__name__", "")
    if getattr(sys.modules.get(module), "__dict__", None) is not function.__globals__:
        return None
    role = _ROLES.get((module, function.__code__.co_qualname.partition(".<locals>")[0]))
    if role and module == _FILES and not _is_in_memory(function, arguments.get("file_path")):
        return None
    if role is Role.SUB_AGENT and not _is_local_graph(function, arguments.get("subagent_type")):
        return None
    return role


def _is_in_memory(file_tool: FunctionType, path: object) -> bool:
    backend = _compat.backend_for(file_tool, path)
    return type(backend) is _loaded("deepagents.backends.state", "StateBackend")


def _is_local_graph(task_tool: FunctionType, name: object) -> bool:
    """claw sees none of the calls that a remote graph makes, or a plain function."""
    agent = _compat.sub_agent_of(task_tool, name)
    while isinstance(agent, RunnableBinding):
        agent = agent.bound
    return isinstance(agent, _loaded("langgraph.pregel", "Pregel") or ())


def _loaded(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)
