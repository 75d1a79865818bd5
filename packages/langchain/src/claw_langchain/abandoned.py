"""Letting a thread go on after a step that never ended: one that was paused and not resumed, or cut off.

The step's calls then have no results, and model vendors refuse such a history.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from claw_core import Supervisor
from claw_core.adapter import abandon_step
from claw_langchain.graph import step_of

_CUT_OFF = "The turn was stopped before this call gave a result. It may or may not have been made."


def results_for_cut_off(messages: Sequence[Any]) -> list[ToolMessage]:
    """What must come before a new message, if the history ends in calls that have no result."""
    return [
        ToolMessage(_CUT_OFF, tool_call_id=call["id"], name=call["name"], status="error")
        for _, end, missing in _gaps(messages)
        if end == len(messages)
        for call in missing
    ]


def repaired(messages: list[Any], supervisor: Supervisor) -> list[Any]:
    """The history with a result after each call that was paused or cut off, and left. It is not changed in place."""
    view: list[Any] = messages
    added: dict[str | None, ToolMessage] = {}
    for position, end, missing in reversed(list(_gaps(messages))):
        if end == len(messages):  # The history has not moved on, so the step may still be resumed.
            continue
        step = step_of(messages, position)
        call_ids = [call["id"] for call in missing]
        ends = abandon_step(supervisor, step, call_ids) or _cut_off(call_ids, messages[end:])
        results = [_result(step, call, *ends[call["id"]]) for call in missing if call["id"] in ends]
        if results:
            view = [*view[:end], *results, *view[end:]]
            added |= {result.id: result for result in results}
    if not added:
        return messages
    # A node that returns its whole view leaves copies of these at the end of the stored history.
    return [message for message in view if added.get(getattr(message, "id", None), message) is message]


def repair_state(state: Any, supervisor: Supervisor) -> None:
    """Do the same in one node's own view of the state."""
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
    if not isinstance(messages, list) or (view := repaired(messages, supervisor)) is messages:
        return
    if isinstance(state, dict):
        state["messages"] = view
    else:
        object.__setattr__(state, "messages", view)


def _gaps(messages: Sequence[Any]) -> Iterator[tuple[int, int, list[Any]]]:
    """Each model message with unanswered calls: where it is, where its results end, and those calls."""
    for position, message in enumerate(messages):
        if isinstance(message, AIMessage) and message.tool_calls:
            end, answered = position + 1, set()
            while end < len(messages) and isinstance(messages[end], ToolMessage):
                answered.add(messages[end].tool_call_id)
                end += 1
            missing = [call for call in message.tool_calls if call["id"] not in answered]
            if missing:
                yield position, end, missing


def _cut_off(call_ids: list[str], later: Sequence[Any]) -> dict[str, tuple[str, bool]]:
    """Only a new message shows that the step is over. A graph may put its own between a call and the result."""
    if not isinstance(later[0], HumanMessage):
        return {}
    answered = {message.tool_call_id for message in later if isinstance(message, ToolMessage)}
    return {call_id: (_CUT_OFF, False) for call_id in call_ids if call_id not in answered}


def _result(step: str, call: Any, text: str, has_succeeded: bool) -> ToolMessage:
    status = "success" if has_succeeded else "error"
    return ToolMessage(
        text, id=f"claw-{step}-{call['id']}", tool_call_id=call["id"], name=call["name"], status=status
    )
