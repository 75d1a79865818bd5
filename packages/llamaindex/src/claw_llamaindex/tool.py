"""One hosted tool."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llama_index.core.tools import ToolMetadata, ToolOutput
from llama_index.core.tools.types import AsyncBaseTool

from claw_core import ClawError, Outcome
from claw_core.adapter import Tool, in_thread
from claw_llamaindex.metadata import SchemaMetadata
from claw_llamaindex.runs import ServedCall, agents_call, direct_call

logger = logging.getLogger("claw")


class HostedTool(AsyncBaseTool):
    """It takes keywords only. LlamaIndex tries a lone argument by position first, and then by its name."""

    def __init__(self, tool: Tool) -> None:
        self._tool, spec = tool, tool.spec
        self._metadata = SchemaMetadata(spec.name, spec.description, spec.parameters)

    @property
    def metadata(self) -> ToolMetadata:
        return self._metadata

    def __call__(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        return self.call(**arguments)

    def call(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        served = direct_call(arguments)
        with _logging_errors():
            outcome = self._tool.call(served.run, served.arguments)
        return self._output(served, outcome)

    async def acall(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        served = await agents_call(self._tool.spec.name, arguments)
        with _logging_errors():
            async with served.noting_cancellation():
                outcome = await self._tool.acall(served.run, served.arguments, served.id)
        return await in_thread(self._output, served, outcome)

    def _output(self, served: ServedCall, outcome: Outcome) -> ToolOutput:
        return served.output(self._tool.spec.name, outcome, self._tool.content(outcome))


@contextmanager
def _logging_errors() -> Iterator[None]:
    try:
        yield
    except ClawError as error:
        logger.error("%s", error)  # LlamaIndex will show it to the model alone.
        raise
