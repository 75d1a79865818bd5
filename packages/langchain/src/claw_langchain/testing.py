"""A chat model that follows a script, for testing an agent without a language model."""

from collections.abc import Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import PrivateAttr

from claw_core.testing import PromptMessage, Script, Turns

__all__ = ["ScriptedModel"]

_ROLES = {"human": "user", "ai": "assistant"}


class ScriptedModel(BaseChatModel):
    """A chat model that follows a script.

    Args:
        turns: Each is an answer, a `ToolCall`, a list of parallel calls, or a function from the prompt to one of
            those. One function in place of the list gives every turn.
    """

    _script: Script = PrivateAttr()

    def __init__(self, turns: Turns) -> None:
        super().__init__()
        self._script = Script(turns)

    @property
    def prompts(self) -> list[list[PromptMessage]]:
        """What the model has been sent, call by call."""
        return self._script.prompts

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        return self

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        text, calls = self._script.play(
            [PromptMessage(_ROLES.get(m.type, m.type), str(m.text)) for m in messages]
        )
        tool_calls = [{"name": call.name, "args": dict(call.arguments), "id": call.id} for call in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text, tool_calls=tool_calls))])
