"""Reading LangChain's messages, and those that the application passed to a run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages

#: The `lc_source` of the messages that claw adds.
OWN_SOURCE = "claw"


def text_of(message: BaseMessage) -> str:
    """LangChain's own `text` joins a message's parts with nothing between them, which runs words together."""
    if isinstance(message.content, str):
        return message.content
    parts = [part if isinstance(part, str) else part.get("text") for part in message.content]
    text = "\n".join(part for part in parts if isinstance(part, str))
    if text or not message.content or isinstance(message, AIMessage):
        return text
    return "[an attachment]"


def messages_in(value: Any) -> list[BaseMessage]:
    """The messages in a state, an update or a list, in any form that LangChain takes."""
    given: Any = value.get("messages") if isinstance(value, dict) else getattr(value, "messages", value)
    with suppress(ValueError, NotImplementedError, KeyError, TypeError):
        return convert_to_messages(given if isinstance(given, list) else [given])
    return []


@dataclass(frozen=True, slots=True)
class RunInput:
    """What the application passed to a run. Nothing else can be the user's."""

    #: The messages that go into the history as the run starts.
    messages: Sequence[BaseMessage] = ()
    #: A request under a key of its own, which the graph may or may not put into the history.
    request: Sequence[BaseMessage] = ()
    #: The texts with which an interrupt was answered: a chat's graph may ask in that way.
    answers: Sequence[BaseMessage] = ()
    #: Whether the run goes on from a checkpoint, in place of starting.
    is_resume: bool = False

    @classmethod
    def of(cls, inputs: Any) -> "RunInput":
        if hasattr(inputs, "resume") and hasattr(inputs, "update"):  # A Command.
            given = inputs.resume.values() if isinstance(inputs.resume, dict) else [inputs.resume]
            answers = [HumanMessage(text) for text in given if isinstance(text, str)]
            update = cls.of(inputs.update)
            return cls(update.messages, update.request, answers, is_resume=inputs.resume is not None)
        if isinstance(inputs, dict) and "messages" not in inputs:
            request = next((inputs[key] for key in ("input", "question", "query") if key in inputs), None)
            return cls(request=messages_in(request))
        return cls(messages_in(inputs), is_resume=inputs is None)

    @classmethod
    def inferred(cls, history: Sequence[BaseMessage], *, is_new: bool, is_first_node: bool) -> "RunInput":
        """For middleware, which is not shown a run's input. `is_new` says that no history was there before it."""
        latest = None
        for position in range(len(history) - 1, -1, -1):
            message = history[position]
            if isinstance(message, AIMessage | ToolMessage):
                break
            # What an earlier node has added stands after the user's message.
            if is_users(message) and (latest is None or not is_first_node):
                latest = position
        if is_new and (is_first_node or latest is None):
            return cls(history)
        if latest is None:
            return cls()
        return cls(history[: latest + 1] if is_new else [history[latest]])


def is_users(message: BaseMessage) -> bool:
    """Whether a message is in the user's role, and not marked as the framework's, as a summary is."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs
