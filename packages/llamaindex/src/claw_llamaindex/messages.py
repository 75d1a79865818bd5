"""Reading LlamaIndex's messages into the core's."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from llama_index.core.agent.workflow import ToolCallResult
from llama_index.core.llms import ChatMessage, TextBlock

from claw_core import ToolCall
from claw_core.adapter import USERS_ATTACHMENT, HistoryMessage, Turn, reports_failure

_UNNAMED = "earlier_tool"
_REACT_CALL = re.compile(r"(?m)^Action: (\S+)\nAction Input: (.*)\nObservation: (.{0,200})")


def escaped_blocks(blocks: list[Any], turn: Turn) -> list[Any]:
    return [
        TextBlock(text=turn.escape(block.text)) if isinstance(block, TextBlock) else block for block in blocks
    ]


def translate(messages: Iterable[ChatMessage]) -> Iterator[HistoryMessage]:
    waiting: list[ToolCall] = []
    for message in messages:
        text = message.content or ""
        # A result that is returned directly is stored a second time, as the assistant's.
        if message.role == "tool" or "tool_call_id" in message.additional_kwargs:
            call = _answered(waiting, message.additional_kwargs.get("tool_call_id"))
            yield HistoryMessage(role="tool", text=text, call=call)
        elif message.role == "user":
            has_document = any(block.block_type == "document" for block in message.blocks)
            yield HistoryMessage(role="user", text=text or USERS_ATTACHMENT, has_document=has_document)
        elif message.role in ("system", "developer"):
            yield HistoryMessage(role="system", text=text)
        else:
            yield HistoryMessage(
                role="assistant", text=text, results=_react_results(text), shown=_react_answer(text)
            )
            waiting = list(_calls_in(message))


def translate_results(results: Iterable[ToolCallResult]) -> Iterator[HistoryMessage]:
    for result in results:
        call = ToolCall(id=result.tool_id, name=result.tool_name, arguments=result.tool_kwargs)
        output = result.tool_output
        yield HistoryMessage(role="tool", text=output.content, call=call, failed=output.is_error)


def is_handoff(message: HistoryMessage, template: str) -> bool:
    """Whether this is the result of a workflow's own handoff, which only repeats the model's words.

    The name is not enough: a tool retriever can bring a tool of that name.
    """
    if message.call and message.call.name == "handoff":
        with suppress(LookupError, ValueError):
            return message.text == template.format_map(message.call.arguments)
    return False


def _react_results(text: str) -> list[HistoryMessage]:
    """A ReActAgent stores a whole turn as one message."""
    if "\nObservation:" not in text:
        return []
    # A result can imitate ReAct's lines, so no part of the text gets the trust of a named tool.
    results = [HistoryMessage(role="tool", text=text)]
    for name, arguments, result in _REACT_CALL.findall(text):
        call = ToolCall(name=name, arguments=_decoded(arguments))
        failed = reports_failure(result)
        results.append(HistoryMessage(role="tool", text="", call=call, failed=failed))
    return results


def _react_answer(text: str) -> str | None:
    """The part of a ReActAgent's stored reasoning that the user was shown. None for any other message."""
    if not text.startswith(("Thought: ", "Observation: ")):
        return None
    # A result can imitate ReAct's lines, but the agent's own answer comes after every result.
    reasoning, marker, answer = text.rpartition("\nAnswer: ")
    is_last = bool(marker) and "\nThought: " not in answer and "\nObservation: " not in answer
    # A result that is returned directly is stored again as the thought and as the answer.
    is_result = f"{answer}\nThought: " in reasoning
    return answer if is_last and not is_result else ""


def _answered(waiting: list[ToolCall], call_id: Any) -> ToolCall:
    """Take out the call that a result is for. Where a vendor gives no ids, the name stands in."""
    for at, call in enumerate(waiting):
        if call_id in (call.id, call.name):
            return replace(waiting.pop(at), id=call_id)
    return ToolCall(id=call_id, name=_UNNAMED)


def _calls_in(message: ChatMessage) -> Iterator[ToolCall]:
    """Each integration stores a call in its own way."""
    blocks = [block for block in message.blocks if block.block_type == "tool_call"]
    for stored in blocks or message.additional_kwargs.get("tool_calls") or ():
        function = _field(stored, "function") or stored
        if name := _field(function, "tool_name", "name"):
            yield ToolCall(
                id=_field(stored, "tool_call_id", "tool_id", "id", "toolUseId"),
                name=str(name),
                arguments=_decoded(_field(function, "tool_kwargs", "arguments", "input", "args")),
            )


def _field(stored: object, *names: str) -> Any:
    found = (
        stored.get(name) if isinstance(stored, Mapping) else getattr(stored, name, None) for name in names
    )
    return next(filter(None, found), None)


def _decoded(arguments: object) -> dict[str, Any]:
    for decode in (json.loads, ast.literal_eval):  # ReAct keeps a dictionary as Python prints it.
        if isinstance(arguments, str):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                arguments = decode(arguments)
    return {str(key): value for key, value in arguments.items()} if isinstance(arguments, Mapping) else {}
