"""Reading LangChain's messages, and those that the application passed to a run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages

from claw_core.adapter import USERS_ATTACHMENT

#: The `lc_source` of the messages that claw adds.
OWN_SOURCE = "claw"

#: Blocks that someone other than the message's author wrote: a vendor's own search, or an attached document.
_FOREIGN_BLOCKS = ("server_tool_result", "text-plain", "file")
#: All that a handoff's result says, in langgraph-swarm and langgraph-supervisor.
_HANDED_OFF = re.compile(r"Successfully transferred (back )?to ([\w -]{1,64})")


def text_of(message: BaseMessage) -> str:
    """LangChain's own `text` joins a message's parts with nothing between them, which runs words together."""
    if isinstance(message.content, str):
        return message.content
    parts = [part if isinstance(part, str) else _text_in(part, message) for part in message.content]
    text = "\n".join(filter(None, parts))
    if text or not message.content or isinstance(message, AIMessage):
        return text
    return USERS_ATTACHMENT


def _text_in(block: dict[str, Any], message: BaseMessage) -> str:
    is_authors = isinstance(message, ToolMessage) or block.get("type") not in _FOREIGN_BLOCKS
    return block["text"] if is_authors and isinstance(block.get("text"), str) else ""


def foreign_texts_of(message: BaseMessage) -> list[str]:
    """The text of each block that neither the user nor the model wrote. It is empty for one that claw cannot read."""
    if any((message.response_metadata.get("grounding_metadata") or {}).values()):
        return [""]  # Gemini's search leaves no block.
    if isinstance(message.content, str) or not isinstance(message, HumanMessage | AIMessage):
        return []
    blocks: list[Any] = [block for block in message.content_blocks if block["type"] in _FOREIGN_BLOCKS]
    return [str(block.get("text") or block.get("output") or "") for block in blocks]


def is_users(message: BaseMessage) -> bool:
    """Whether a message is in the user's role, and not marked as the framework's, as a summary is."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def without_handoffs(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The messages but for those that only say which agent goes on, and repeat the name of their call.

    claw does not see each handoff run, and langgraph-supervisor makes up the calls that hand back. Taken from a
    history, one would be untrusted text and a transfer of money. This lets no call run that would be held.
    """
    kept: list[BaseMessage] = []
    for message in messages:
        found = isinstance(message, ToolMessage) and _HANDED_OFF.fullmatch(text_of(message))
        made = kept[-1] if kept else None
        if not (found and isinstance(made, AIMessage) and len(made.tool_calls) == 1):
            kept.append(message)
            continue
        name = f"transfer {found[1] or ''}to {found[2]}".lower().replace(" ", "_")
        if made.tool_calls[0]["name"] != name or made.tool_calls[0]["args"]:
            kept.append(message)
        elif found[1] and made.content == f"Transferring back to {found[2]}":
            kept.pop()
    return kept


def messages_in(value: Any) -> list[BaseMessage]:
    """The messages in a state, an update or a list, in any form that LangChain takes."""
    given: Any = value.get("messages") if isinstance(value, dict) else getattr(value, "messages", value)
    with suppress(ValueError, NotImplementedError, KeyError, TypeError):
        return convert_to_messages(given if isinstance(given, list) else [given])
    return []


def stored_messages(values: list[Any]) -> list[BaseMessage]:
    """A state without LangGraph's reducer may hold them as tuples or dictionaries."""
    if all(isinstance(value, BaseMessage) for value in values):
        return list(values)
    return [message for value in values for message in messages_in([value])]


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
    def of_subgraph(cls, history: Sequence[BaseMessage], *, is_persistent: bool) -> "RunInput":
        """A subgraph is given its parent's state, in which what the parent's nodes added follows the user's message."""
        latest = None
        for position in range(_start_of_handoff(history) - 1, -1, -1):
            if isinstance(history[position], AIMessage | ToolMessage):
                break
            if is_users(history[position]):
                latest = position
        if latest is None:
            return cls(() if is_persistent else history)
        return cls([history[latest]] if is_persistent else history[: latest + 1])


def _start_of_handoff(history: Sequence[BaseMessage]) -> int:
    """Where the calls begin with which another agent has taken up the user's message and then handed it on.

    It is the history's end unless those calls follow a message that itself follows an answer, or nothing.
    """
    if not history or without_handoffs(history[-2:])[-1:] == [history[-1]]:
        return len(history)
    start = len(history)
    while start and (isinstance(history[start - 1], ToolMessage) or _makes_calls(history[start - 1])):
        start -= 1
    before = [message for message in history[:start] if isinstance(message, AIMessage | ToolMessage)]
    is_mid_turn = bool(before) and (isinstance(before[-1], ToolMessage) or _makes_calls(before[-1]))
    return len(history) if is_mid_turn else start


def _makes_calls(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls)
