"""A tool retriever on the toolbox's own search, which needs no embeddings."""

from typing import Any

from llama_index.core.objects import ObjectRetriever

from claw_core import Toolbox, sans_io
from claw_llamaindex.tool import HostedTool


class ToolRetriever(ObjectRetriever[Any]):
    """An agent asks it with the user's message, and again with a tool's name, for which that tool comes first."""

    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self._limit = limit

    def retrieve(self, str_or_query_bundle: Any) -> list[Any]:
        return sans_io.run(self._find(str_or_query_bundle))

    async def aretrieve(self, str_or_query_bundle: Any) -> list[Any]:
        return await sans_io.arun(self._find(str_or_query_bundle))

    def _find(self, query: Any) -> sans_io.Operation[list[Any]]:
        specs = yield from self._toolbox.find(getattr(query, "query_str", query), self._limit, None, None)
        return [HostedTool(self._toolbox.offer(spec)) for spec in specs]
