"""Telling the supervisor what a LlamaIndex conversation holds, and who said it."""

from typing import Any

from llama_index.core.llms import ChatMessage, TextBlock
from workflows import Context

from claw_core import Verdict, steps
from claw_core.errors import StoreError
from claw_core.supervision import status
from claw_core.supervision.intake import observe, recall_call, recall_message
from claw_core.supervision.session import Session
from claw_core.tool import ToolCall, digest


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
    for message in history[:latest] if is_import else ():
        if message.role == "user" and not is_feedback(message):
            recall_message(session, message.content or "", source)
        elif message.role == "tool" or "\nObservation:" in (message.content or ""):
            # Each integration stores a call in its own way, so the tool's name is not known.
            recall_call(session, ToolCall(name="earlier_tool"), message.content or "", failed=False)
        elif message.role == "assistant":
            observe(session, message.content or "", "in an earlier answer")
    return session.message(text, source, id=turn_id)
