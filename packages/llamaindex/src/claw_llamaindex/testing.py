"""A model that follows a script, for testing an agent without a language model."""

import json
from collections.abc import Sequence
from typing import Any

from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import ToolSelection
from pydantic import PrivateAttr

from claw_core import ToolCall
from claw_core.testing import PromptMessage, Script, Turns

__all__ = ["ScriptedModel"]

_OBSERVATION = "Observation: "


class ScriptedModel(FunctionCallingLLM):
    """A model that follows a script. To a ReActAgent it speaks that agent's text form, which has one call a turn.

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
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(context_window=1_000_000, is_chat_model=True, is_function_calling_model=True)

    def _prepare_chat_with_tools(
        self, tools: Any, user_msg: Any = None, chat_history: Any = None, *others: Any, **options: Any
    ) -> dict[str, Any]:
        said = [ChatMessage(content=user_msg) if isinstance(user_msg, str) else user_msg] if user_msg else []
        return {"messages": [*(chat_history or ()), *said], "tools": tools}

    def get_tool_calls_from_response(
        self, response: ChatResponse, *others: Any, **options: Any
    ) -> list[ToolSelection]:
        return [ToolSelection(**call) for call in response.message.additional_kwargs.get("tool_calls", ())]

    def chat(self, messages: Sequence[ChatMessage], **options: Any) -> ChatResponse:
        text, calls = self._script.play([_read(message) for message in messages])
        if "tools" not in options and "Action Input:" in (messages[0].content or ""):
            text, calls = _for_react(text, calls), []
        selections = [{"tool_id": c.id, "tool_name": c.name, "tool_kwargs": dict(c.arguments)} for c in calls]
        extras = {"tool_calls": selections} if calls else {}
        return ChatResponse(message=ChatMessage(text, role="assistant", additional_kwargs=extras), delta=text)

    async def achat(self, messages: Sequence[ChatMessage], **options: Any) -> ChatResponse:
        return self.chat(messages, **options)

    def stream_chat(self, messages: Sequence[ChatMessage], **options: Any) -> Any:
        yield self.chat(messages, **options)

    async def astream_chat(self, messages: Sequence[ChatMessage], **options: Any) -> Any:
        async def stream() -> Any:
            yield self.chat(messages, **options)

        return stream()

    def complete(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("A ScriptedModel only chats.")

    acomplete = stream_complete = astream_complete = complete


def _for_react(text: str, calls: Sequence[ToolCall]) -> str:
    thought = "Thought: I follow the script."
    if calls:
        return f"{thought}\nAction: {calls[0].name}\nAction Input: {json.dumps(calls[0].arguments)}"
    return f"{thought}\nAnswer: {text}"


def _read(message: ChatMessage) -> PromptMessage:
    text = message.content or ""
    if message.role == "user" and text.startswith(_OBSERVATION):
        return PromptMessage("tool", text.removeprefix(_OBSERVATION))
    return PromptMessage(message.role.value, text)
