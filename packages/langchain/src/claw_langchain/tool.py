"""One hosted tool."""

from typing import Any, Literal, Self

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from pydantic import BaseModel, ConfigDict, PrivateAttr

from claw_core import Done, sans_io
from claw_core.outcome import outcome_as_data
from claw_core.serialization import sendable
from claw_core.supervision.conversation.history import expect_result
from claw_core.toolbox.bound_tool import BoundTool
from claw_langchain.graph import Task
from claw_langchain.runs import GATES_ITSELF, describe_run, enclosing


class _AnyArguments(BaseModel):
    """Stands in for every tool's input model: LangChain would otherwise build one for each."""

    model_config = ConfigDict(extra="allow")


class HostedTool(BaseTool):
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"

    _offered: BoundTool = PrivateAttr()

    @classmethod
    def of(cls, offered: BoundTool, *, deferred: bool = False) -> Self:
        spec = offered.spec
        metadata = {GATES_ITSELF: spec.provider_name, "claw_tier": spec.tier.value}
        if spec.full_description != spec.description:
            metadata["claw_full_description"] = spec.full_description
        tool = cls(
            name=spec.name,
            description=spec.description,
            args_schema=spec.parameters,
            metadata=metadata,
            extras={"defer_loading": True} if deferred else None,
        )
        tool._offered = offered
        return tool

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return _AnyArguments

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        # As one value, not as keywords: LangChain takes some keywords for itself, and hides the call's id.
        return (tool_input, tool_call_id), {}

    def _run(self, arguments: object, call_id: str | None) -> tuple[Any, Any]:
        return sans_io.run(self._call(arguments, call_id))

    async def _arun(self, arguments: object, call_id: str | None) -> tuple[Any, Any]:
        return await sans_io.arun(self._call(arguments, call_id))

    def _call(self, arguments: object, call_id: str | None) -> sans_io.Operation[tuple[Any, Any]]:
        config = ensure_config()
        task = Task(config, call_id)
        if watched := enclosing(config):
            run = yield from watched.conversation.supervisor.consult(
                lambda: watched.run_of_call(task, is_claws=True)
            )
        else:
            run = describe_run(task, None)
        known_id = call_id or task.stand_in_id(self.name, arguments)
        outcome = yield from self._offered.call(run, arguments, known_id)
        text = self._offered.render(outcome)
        if run.session and call_id:
            expect_result(run.session, call_id, text)
        if isinstance(outcome, Done):
            return text, _storable(outcome.value) if task.can_pause else outcome.value
        if call_id is None:
            return text, None
        # Plain data, so that any checkpointer can store it.
        artifact = outcome_as_data(outcome)
        return ToolMessage(
            text, tool_call_id=call_id, name=self.name, status="error", artifact=artifact
        ), None


def _storable(value: Any) -> Any:
    """A checkpointer fails on an integer over 64 bits or half an emoji, and the thread could never go on."""
    if isinstance(value, dict):
        return {_storable(key): _storable(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, str):
        return sendable(value)
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value
