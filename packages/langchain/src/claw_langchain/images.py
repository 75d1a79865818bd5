"""A result's images as LangChain's content blocks."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from claw_core import Attachment

#: In a tool message's `response_metadata`, all of `Done.content` as plain data.
CONTENT_KEY = "claw_content"


def image_block(image: Attachment) -> dict[str, str]:
    return {"type": "image", "base64": image.base64, "mime_type": image.mime_type}


def is_from_chat_completions(history: Sequence[BaseMessage]) -> bool:
    """Whether the model's latest message came through OpenAI's Chat Completions, or an API that copies it.

    That API refuses an image in a tool's message, and would go on refusing the conversation.
    """
    latest = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    reason = latest.response_metadata.get("finish_reason") if latest else None
    # Gemini's reasons are in capitals. A streamed message may have its reason twice over.
    return isinstance(reason, str) and reason.startswith(("tool_calls", "stop"))
