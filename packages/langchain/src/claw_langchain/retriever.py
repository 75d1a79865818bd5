"""The toolbox's own search, for LangChain's ToolSearchMiddleware."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware.tool_search import BM25ToolRetriever, SearchHit
from langchain_core.tools import BaseTool

from claw_core import Toolbox
from claw_core.adapter import (
    Operation,
    Run,
    Twins,
    arun_operation,
    asearch_tools,
    run_operation,
    search_tools,
)
from claw_langchain.graph import Task
from claw_langchain.tool import HostedTool

_SLACK = 4  # The middleware may offer only some of the toolbox's tools.


class ToolRetriever:
    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self._limit = limit
        self._for_own_tools = BM25ToolRetriever(k=limit)

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return run_operation(self._find(query, tools, runtime))

    async def aretrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return await arun_operation(self._find(query, tools, runtime))

    def _find(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> Operation[list[SearchHit]]:
        task = Task(runtime.config)
        run = Run(task.user_id, task.thread_id or "")
        found = yield Twins(search_tools, asearch_tools, self._toolbox, query, _SLACK * self._limit, run)
        specs = [tool.spec for tool in found]
        by_name = {tool.name: tool for tool in tools}
        hits = [SearchHit(by_name[spec.name]) for spec in specs if spec.name in by_name][: self._limit]
        own = [tool for tool in tools if not isinstance(tool, HostedTool)]
        return hits + (self._for_own_tools.retrieve(query, own, runtime) if own else [])
