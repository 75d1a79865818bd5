"""One hosted tool."""

from dataclasses import replace
from typing import Any, Literal, Self

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import ArgsSchema
from pydantic import BaseModel, ConfigDict, PrivateAttr

from claw_core import Done
from claw_core.adapter import (
    ModelContent,
    Operation,
    Run,
    Tool,
    arun_operation,
    digest,
    in_batches,
    outcome_as_data,
    run_operation,
)
from claw_langchain._compat import WholeInputTool
from claw_langchain.graph import Task
from claw_langchain.images import CONTENT_KEY, PUT_OFF_KEY, is_from_chat_completions, message_content
from claw_langchain.own_tools import TIER_KEY
from claw_langchain.runs import WatchedRun, enclosing, pause_of
from claw_langchain.schema import for_gemini, restated


class _AnyArguments(BaseModel):
    """Stands in for every tool's input model: LangChain would otherwise build one for each."""

    model_config = ConfigDict(extra="allow")


class HostedTool(WholeInputTool):
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"

    _tool: Tool = PrivateAttr()
    _is_for_gemini: bool = PrivateAttr(default=False)

    @classmethod
    def of(cls, hosted: Tool, *, deferred: bool = False) -> Self:
        spec = hosted.spec
        metadata = {"claw_tool": spec.provider_name, TIER_KEY: spec.tier.value}
        if spec.full_description != spec.description:
            metadata["claw_full_description"] = spec.full_description
        tool = cls(
            name=spec.name,
            description=spec.description,
            args_schema=spec.parameters,
            metadata=metadata,
            extras={"defer_loading": True} if deferred else None,
        )
        tool._tool = hosted
        return tool

    @property
    def tool_call_schema(self) -> ArgsSchema:
        """What every integration shows its model."""
        schema = super().tool_call_schema
        if not isinstance(schema, dict):
            return schema
        return for_gemini(restated(schema)) if self._is_for_gemini else restated(schema)

    def for_gemini(self) -> Self:
        """A copy to show to a Gemini model."""
        copy = self.model_copy()
        copy._is_for_gemini = True
        return copy

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return _AnyArguments

    def _run(self, arguments: object, call_id: str | None) -> tuple[Any, Any]:
        return run_operation(self._call(arguments, call_id))

    async def _arun(self, arguments: object, call_id: str | None) -> tuple[Any, Any]:
        return await arun_operation(self._call(arguments, call_id))

    def _call(self, arguments: object, call_id: str | None) -> Operation[tuple[Any, Any]]:
        config = ensure_config()
        watched = enclosing(config)
        call = self._call_in(watched, config, arguments, call_id)
        return in_batches(watched.conversation.supervisor, call) if watched else call

    def _call_in(
        self, watched: WatchedRun | None, config: RunnableConfig, arguments: object, call_id: str | None
    ) -> Operation[tuple[Any, Any]]:
        task = Task(config, call_id)
        if watched:
            turn = watched.turn(task)
            run = watched.run_of(turn, task, is_claws=True)
        else:
            turn, run = None, Run(task.user_id, task.thread_id or "", task.step, pause_of(task))
        known_id = call_id or task.stand_in_id(self.name, arguments)
        outcome = yield from self._tool.operation(replace(run, siblings=task.siblings), arguments, known_id)
        shown, put_off = self._tool.content(outcome), None
        if shown.images and is_from_chat_completions(task.messages):
            shown, put_off = ModelContent(self._tool.render(outcome)), shown
        text = shown.text
        if turn and call_id:
            turn.note_result(call_id, text)
        if isinstance(outcome, Done):
            artifact = _storable(outcome.value) if task.can_pause else outcome.value
            if not (outcome.content and call_id):
                return message_content(shown), artifact
            # No model is sent a message's metadata.
            metadata = {CONTENT_KEY: _storable(outcome_as_data(outcome)["content"])}
            if put_off:
                metadata[PUT_OFF_KEY] = {"instead_of": digest(text), "content": message_content(put_off)}
            return ToolMessage(
                message_content(shown),
                tool_call_id=call_id,
                name=self.name,
                artifact=artifact,
                response_metadata=metadata,
            ), None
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
        return value.encode(errors="replace").decode()
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value
