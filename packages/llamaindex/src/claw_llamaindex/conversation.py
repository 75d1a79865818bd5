"""Telling the supervisor what a LlamaIndex conversation holds, and who said it."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from llama_index.core.llms import ChatMessage, TextBlock
from workflows import Context

from claw_core import Verdict, steps
from claw_core.errors import StoreError
from claw_core.outcome import says_not_done
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.conversation import status
from claw_core.supervision.conversation.intake import recall_answer, recall_call, recall_message
from claw_core.supervision.conversation.session import Session
from claw_core.tool import ToolCall
from claw_core.values import digest

_UNNAMED = ToolCall(name="earlier_tool")
_REACT_CALL = re.compile(r"(?m)^Action: (\S+)\nAction Input: (.*)\nObservation: (.{0,200})")


def defused_blocks(blocks: list[Any]) -> list[Any]:
    return [
        TextBlock(text=status.defuse(block.text)) if isinstance(block, TextBlock) else block
        for block in blocks
    ]


def is_feedback(message: ChatMessage) -> bool:
    """Whether a message reads as claw's. Forging that only takes authority away."""
    return message.role == "user" and (message.content or "").startswith(status.FEEDBACK_START)


async def catch_up(
    session: Session, context: Context, source: str, *, turn_id: str | None = None
) -> Verdict | None:
    """Take in the run's message, and the history that came with it. `turn_id` says that a turn starts now."""
    memory = await context.store.get("memory", default=None)
    text = await context.store.get("user_msg_str", default=None)
    if memory is None or text is None:
        return None
    history = await memory.aget_all()
    said = sum(message.role == "user" and not is_feedback(message) for message in history)
    verdict: Verdict = await steps.arun(
        session.supervisor.consult(
            lambda: _take_in(session, history, text, source, turn_id or digest(said, text))
        )
    )
    return verdict


async def catch_up_unguarded(session: Session, context: Context, source: str) -> None:
    """With no guards, the results of the agent's own tools are found in its Context."""
    await catch_up(session, context, source)
    for result in await context.store.get("current_tool_calls", default=[]):
        call = ToolCall(id=result.tool_id, name=result.tool_name, arguments=result.tool_kwargs)
        recall_call(session, call, result.tool_output.content, failed=result.tool_output.is_error)


def _take_in(session: Session, history: list[ChatMessage], text: str, source: str, turn_id: str) -> Verdict:
    try:
        with session.memory() as memory:
            is_import = memory.is_empty
    except StoreError:
        is_import = False  # The message below reports it.
    latest = max((at for at, message in enumerate(history) if message.role == "user"), default=0)
    if is_import:
        _recall(session, history[:latest], source)
    return session.message(text, source, id=turn_id)


def _recall(session: Session, history: list[ChatMessage], source: str) -> None:
    """Calls go in under their names, so that a request that was carried out gives no more authority."""
    waiting: list[ToolCall] = []
    for message in history:
        text = message.content or ""
        if message.role == "user" and not is_feedback(message):
            recall_message(session, text, source)
        elif message.role == "tool":
            call = _answered(waiting, message.additional_kwargs.get("tool_call_id"))
            recall_call(session, call, text, failed=says_not_done(text))  # A history keeps no error flag.
        elif "\nObservation:" in text:
            # A result can imitate ReAct's lines, so no part of the text gets the trust of a named tool.
            recall_call(session, _UNNAMED, text, failed=False)
            for name, arguments, result in _REACT_CALL.findall(text):
                call = ToolCall(name=name, arguments=_decoded(arguments))
                recall_call(session, call, "", failed=says_not_done(result) or reads_as_error(result))
        elif message.role == "assistant":
            recall_answer(session, text)
            waiting = list(_calls_in(message))


def _answered(waiting: list[ToolCall], call_id: object) -> ToolCall:
    """Take out the call that a result is for. Where a vendor gives no ids, the name stands in."""
    for at, call in enumerate(waiting):
        if call_id in (call.id, call.name):
            # With an id, it would be skipped if that was used before.
            return replace(waiting.pop(at), id=None)
    return _UNNAMED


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
