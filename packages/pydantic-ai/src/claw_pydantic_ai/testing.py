"""A model that follows a script, for testing an agent without a language model."""

import json
from collections.abc import AsyncIterator, Iterator

from pydantic_ai import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from claw_core.testing import PromptMessage, Script, Turns
from claw_pydantic_ai.messages import translate

__all__ = ["ScriptedModel"]


class ScriptedModel(FunctionModel):
    """A model that follows a script. It can stream too.

    Args:
        turns: Each is an answer, a `ToolCall`, a list of parallel calls, or a function from the prompt to one of
            those. One function in place of the list gives every turn.
    """

    def __init__(self, turns: Turns) -> None:
        super().__init__(self._reply, stream_function=self._stream, model_name="scripted")
        self._script = Script(turns)

    @property
    def prompts(self) -> list[list[PromptMessage]]:
        """What the model has been sent, call by call."""
        return self._script.prompts

    async def _reply(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        text, calls = self._script.play(list(_prompt(messages, info)))
        parts = [ToolCallPart(call.name, dict(call.arguments), str(call.id)) for call in calls]
        return ModelResponse(parts) if parts else ModelResponse([TextPart(text)])

    async def _stream(
        self, messages: list[ModelMessage], info: AgentInfo
    ) -> AsyncIterator[str | DeltaToolCalls]:
        text, calls = self._script.play(list(_prompt(messages, info)))
        deltas = [
            DeltaToolCall(call.name, json.dumps(dict(call.arguments)), tool_call_id=call.id) for call in calls
        ]
        yield dict(enumerate(deltas)) or text


def _prompt(messages: list[ModelMessage], info: AgentInfo) -> Iterator[PromptMessage]:
    if info.instructions:
        yield PromptMessage("system", info.instructions)
    for message in translate(messages):
        yield PromptMessage("user" if message.role == "context" else message.role, message.text)
