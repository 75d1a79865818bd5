"""The toolbox's own search, for LangChain's ToolSearchMiddleware."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware.tool_search import BM25ToolRetriever, SearchHit
from langchain_core.tools import BaseTool

from claw_core import Toolbox, steps
from claw_langchain.graph import Task
from claw_langchain.runs import describe_run
from claw_langchain.tool import HostedTool

_SLACK = 4  # The middleware may offer only some of the toolbox's tools.


class ToolRetriever:
    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self._limit = limit
        self._for_own_tools = BM25ToolRetriever(k=limit)

    def retrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return steps.run(self._find(query, tools, runtime))

    async def aretrieve(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> list[SearchHit]:
        return await steps.arun(self._find(query, tools, runtime))

    def _find(self, query: str, tools: Sequence[BaseTool], runtime: Any) -> steps.Flow[list[SearchHit]]:
        user_id = self._toolbox.user_of(describe_run(Task(runtime.config, None), None))
        specs = yield from self._toolbox.find(query, _SLACK * self._limit, None, user_id)
        by_name = {tool.name: tool for tool in tools}
        hits = [SearchHit(by_name[spec.name]) for spec in specs if spec.name in by_name][: self._limit]
        own = [tool for tool in tools if not isinstance(tool, HostedTool)]
        return hits + (self._for_own_tools.retrieve(query, own, runtime) if own else [])
