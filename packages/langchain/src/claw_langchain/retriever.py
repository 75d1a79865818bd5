"""The toolbox's own search, for LangChain's ToolSearchMiddleware."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware.tool_search import BM25ToolRetriever, SearchHit
from langchain_core.tools import BaseTool

from claw_core import Toolbox, sans_io
from claw_core.toolbox.run import Run
from claw_langchain.graph import Task
from claw_langchain.tool import HostedTool

_SLACK = 4  # The middleware may offer only some of the toolbox's tools.


class ToolRetriever:
    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self._limit = limit
        self._for_own_tools = BM25ToolRetriever(k=limit)

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return sans_io.run(self._find(query, tools, runtime))

    async def aretrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return await sans_io.arun(self._find(query, tools, runtime))

    def _find(
        self, query: str, tools: Sequence[BaseTool], runtime: Any
    ) -> sans_io.Operation[list[SearchHit]]:
        task = Task(runtime.config, None)
        user_id = self._toolbox.user_of(Run(task.user_id, task.thread_id or ""))
        specs = yield from self._toolbox.find(query, _SLACK * self._limit, None, user_id)
        by_name = {tool.name: tool for tool in tools}
        hits = [SearchHit(by_name[spec.name]) for spec in specs if spec.name in by_name][: self._limit]
        own = [tool for tool in tools if not isinstance(tool, HostedTool)]
        return hits + (self._for_own_tools.retrieve(query, own, runtime) if own else [])
