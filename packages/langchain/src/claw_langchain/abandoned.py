"""Letting a thread go on after a step that never ended: one that was paused and not resumed, or cut off.

The step's calls then have no results, and model vendors refuse such a history.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from claw_core import Done, Supervisor
from claw_core.catalog.results import fit
from claw_core.supervision.gate.asking import paused_calls
from claw_core.supervision.gate.claims import results_of_step
from claw_langchain.graph import step_of

_BUDGET = 4_000
_NOT_RUN = "Not run: it needed approval, and the conversation moved on without one."
_NO_RESULT = "This call has no result: the conversation moved on while its step was paused."
_CUT_OFF = "The turn was stopped before this call gave a result. It may or may not have been made."


def results_for_cut_off(messages: Sequence[Any]) -> list[ToolMessage]:
    """What must come before a new message, if the history ends in calls that have no result."""
    return [
        ToolMessage(_CUT_OFF, tool_call_id=call["id"], name=call["name"], status="error")
        for _, end, missing in _gaps(messages)
        if end == len(messages)
        for call in missing
    ]


def mend_history(state: Any, supervisor: Supervisor) -> None:
    """Put a result after each call that claw paused and nobody resumed, in one node's own view of the state."""
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", None)
    if not isinstance(messages, list):
        return
    mended: list[Any] | None = None
    added: list[ToolMessage] = []
    for position, end, missing in reversed(list(_gaps(messages))):
        if end == len(messages):  # The history has not moved on, so the step may still be resumed.
            continue
        step = step_of(messages, position)
        if paused := paused_calls(supervisor.store, step):
            mended = mended or list(messages)
            mended[end:end] = results = list(_results(supervisor, step, paused, missing))
            added += results
    if mended:
        # A node that returns its whole view leaves copies of these at the end of the stored history.
        own = {message.id: message for message in added}
        mended = [message for message in mended if own.get(getattr(message, "id", None), message) is message]
        if isinstance(state, dict):
            state["messages"] = mended
        else:
            object.__setattr__(state, "messages", mended)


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


def _results(
    supervisor: Supervisor, step: str, paused: dict[str, Any], calls: list[Any]
) -> Iterator[ToolMessage]:
    for approval_id in paused:
        supervisor.approvals.withdraw(approval_id)
    waited = {record["call_id"] for record in paused.values()}
    finished = results_of_step(supervisor.store, next(iter(paused.values()))["session_id"], step)
    for call in calls:
        result = finished.get(call["id"]) or (_NOT_RUN if call["id"] in waited else _NO_RESULT)
        yield ToolMessage(
            fit(result.value, _BUDGET) if isinstance(result, Done) else str(result),
            id=f"claw-{step}-{call['id']}",
            tool_call_id=call["id"],
            name=call["name"],
            status="success" if isinstance(result, Done) else "error",
        )
