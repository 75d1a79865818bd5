"""One hosted tool."""

import logging
from typing import Any

from llama_index.core.tools import ToolMetadata, ToolOutput
from llama_index.core.tools.types import AsyncBaseTool

from claw_core import ClawError, Done, Outcome, sans_io
from claw_core.outcome import outcome_as_data
from claw_core.toolbox.bound_tool import BoundTool
from claw_core.toolbox.run import Run
from claw_llamaindex.metadata import SchemaMetadata
from claw_llamaindex.runs import enclosing_run, run_of_call, shown

logger = logging.getLogger("claw")


class HostedTool(AsyncBaseTool):
    """It takes keywords only. LlamaIndex tries a lone argument by position first, and then by its name."""

    def __init__(self, offered: BoundTool) -> None:
        self._offered = offered
        self._spec = spec = offered.spec
        self._metadata = SchemaMetadata(spec.name, spec.description, spec.parameters)

    @property
    def metadata(self) -> ToolMetadata:
        return self._metadata

    def __call__(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        return self.call(**arguments)

    def call(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        return sans_io.run(self._call(enclosing_run(), None, arguments))

    async def acall(self, /, **arguments: Any) -> ToolOutput:  # type: ignore[override]
        return await sans_io.arun(self._call(*await run_of_call(self._spec.name, arguments)))

    def _call(
        self, run: Run, call_id: str | None, arguments: dict[str, Any]
    ) -> sans_io.Operation[ToolOutput]:
        try:
            outcome = yield from self._offered.call(run, arguments, call_id)
        except ClawError as error:
            logger.error("%s", error)  # LlamaIndex will show it to the model alone.
            raise
        output = output_of(outcome, self._offered.render(outcome), self._spec.name, arguments)
        return shown(output, run, call_id)


def output_of(outcome: Outcome, text: str, name: str, arguments: dict[str, Any]) -> ToolOutput:
    whole = outcome.value if isinstance(outcome, Done) else outcome_as_data(outcome)
    return ToolOutput(
        name, text, raw_input=arguments, raw_output=whole, is_error=not isinstance(outcome, Done)
    )
