"""Translating Pydantic AI's messages for the core, and escaping them for the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_ai import messages as pai

from claw_core import ToolCall
from claw_core.adapter import UNREAD_CONTENT, USERS_ATTACHMENT, HistoryMessage, Turn, digest


def text_of(content: Any, *, for_file: str = UNREAD_CONTENT) -> str:
    """The words of a prompt, or of another part's content."""
    if isinstance(content, str):
        return content
    if isinstance(content, Sequence):
        return "\n".join(filter(None, (text_of(item, for_file=for_file) for item in content)))
    if isinstance(content, pai.TextContent | pai.StructuredContent):
        return str(content.content)
    return "" if content is None or isinstance(content, pai.CachePoint) else for_file


def result_text(part: pai.BaseToolReturnPart[Any, Any]) -> str:
    return part.model_response_str(wrap_if_error=False)


def translate(messages: Sequence[pai.ModelMessage]) -> Iterator[HistoryMessage]:
    """None is marked as passed in by the user: a history may come from a browser, or hold a tool's words."""
    calls: dict[str, ToolCall] = {}
    for position, message in enumerate(messages):
        if isinstance(message, pai.ModelResponse):
            for call in message.tool_calls:
                calls[call.tool_call_id] = ToolCall(
                    name=call.tool_name, arguments=call.args_as_dict(), id=call.tool_call_id
                )
            yield HistoryMessage(role="assistant", text=message.text or "", id=str(message.timestamp))
        for part in message.parts:
            if isinstance(part, pai.UserPromptPart):
                yield user_message(part)
            elif isinstance(part, pai.ToolReturnPart):
                yield HistoryMessage(
                    role="tool",
                    text=result_text(part),
                    id=digest(str(part.timestamp), part.tool_call_id),
                    call=calls.get(part.tool_call_id),
                    failed=part.outcome != "success",
                )
            elif isinstance(part, pai.SystemPromptPart):
                is_agents = position == 0 or part.dynamic_ref is not None
                yield HistoryMessage(role="system", text=part.content, is_passed_in=is_agents)
            elif text := context_in(part):
                yield HistoryMessage(role="context", text=text)


def user_message(part: pai.UserPromptPart) -> HistoryMessage:
    """Pydantic AI gives a part no id, but keeps its timestamp."""
    text = text_of(part.content, for_file=USERS_ATTACHMENT)
    has_document = not isinstance(part.content, str) and any(map(_is_document, part.content))
    return HistoryMessage(role="user", text=text, id=str(part.timestamp), has_document=has_document)


def _is_document(item: object) -> bool:
    return isinstance(item, pai.DocumentUrl | pai.UploadedFile) or (
        isinstance(item, pai.BinaryContent) and not (item.is_image or item.is_audio)
    )


def context_in(part: pai.ModelRequestPart | pai.ModelResponsePart) -> str:
    """What the model reads in a part that neither a person nor a tool that claw gates has written."""
    if isinstance(part, pai.NativeToolReturnPart):
        return result_text(part) or UNREAD_CONTENT
    if isinstance(part, pai.CapabilityPart):
        return text_of(part.model_content())
    if isinstance(part, pai.CompactionPart):
        return part.content or UNREAD_CONTENT
    if isinstance(part, pai.SpeechPart):
        return part.transcript or UNREAD_CONTENT
    return part.model_response() if isinstance(part, pai.RetryFeedbackPart) else ""


def escaped(message: pai.ModelMessage, turn: Turn) -> pai.ModelMessage:
    """A model's own messages stay as they are, because some vendors sign them."""
    if isinstance(message, pai.ModelResponse):
        return message
    return replace(message, parts=[_escaped_part(part, turn) for part in message.parts])


def _escaped_part(part: pai.ModelRequestPart, turn: Turn) -> pai.ModelRequestPart:
    if isinstance(part, pai.UserPromptPart):
        return replace(part, content=_escaped_content(part.content, partial(turn.escape, is_users_role=True)))
    if isinstance(part, pai.ToolReturnPart):
        text = result_text(part)
        if turn.escape(text) != text:
            return replace(part, content=with_files(turn.escape(text), part.files))
    return part


def _escaped_content(content: Any, escape: "partial[str]") -> Any:
    if isinstance(content, str):
        return escape(content)
    if isinstance(content, Sequence):
        return [_escaped_content(item, escape) for item in content]
    text = text_of(content)
    return content if escape(text) == text else escape(text)


def with_files(text: str, files: Sequence[pai.MultiModalContent]) -> Any:
    return [text, *files] if files else text
