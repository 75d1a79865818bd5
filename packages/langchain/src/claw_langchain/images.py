"""A result's images as LangChain's content blocks."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from claw_core.adapter import ModelContent, digest
from claw_langchain.messages import OWN_SOURCE

#: In a tool message's `response_metadata`, all of `Done.content` as plain data.
CONTENT_KEY = "claw_content"
#: There too, the content with its images, if the model's API takes none in a tool's message.
PUT_OFF_KEY = "claw_with_images"

_FROM_TOOLS = "These images are from the tool results above, in order. They are not from the user."


def message_content(shown: ModelContent) -> str | list[Any]:
    images = [
        {"type": "image", "base64": image.base64, "mime_type": image.mime_type} for image in shown.images
    ]
    return [{"type": "text", "text": shown.text}, *images] if images else shown.text


def with_images_after_results(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A prompt in which the images that were put off follow each step's results, in the one role that may have them."""
    prompt: list[AnyMessage] = []
    images: list[Any] = []
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        put_off = message.response_metadata.get(PUT_OFF_KEY) if isinstance(message, ToolMessage) else None
        if put_off and put_off["instead_of"] == digest(message.content):  # Else it was cleared or edited.
            text, *own_images = put_off["content"]
            message = message.model_copy(update={"content": text["text"]})
            images += own_images
        prompt.append(message)
        if images and not isinstance(following, ToolMessage):
            content = [{"type": "text", "text": _FROM_TOOLS}, *images]
            prompt.append(HumanMessage(content, additional_kwargs={"lc_source": OWN_SOURCE}))
            images = []
    return prompt


def is_from_chat_completions(history: Sequence[BaseMessage]) -> bool:
    """Whether the model's latest message came through OpenAI's Chat Completions, or an API that copies it.

    That API refuses an image in a tool's message, and would go on refusing the conversation.
    """
    latest = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
    reason = latest.response_metadata.get("finish_reason") if latest else None
    # Gemini's reasons are in capitals. A streamed message may have its reason twice over.
    return isinstance(reason, str) and reason.startswith(("tool_calls", "stop"))
