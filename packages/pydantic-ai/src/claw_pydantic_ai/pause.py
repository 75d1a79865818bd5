"""Pausing with `ApprovalRequired`, and what a model's response remembers of its pauses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.messages import ToolAvailabilityDeltaPart

from claw_core import Decision, ToolCall
from claw_core.adapter import (
    EarlierPause,
    Pause,
    PauseRecords,
    Question,
    digest,
    in_thread,
    note_paused,
    note_resumed,
)

#: In a response's metadata, which is saved with the history: the step's name, and the approval of each paused call.
_STEP_KEY, _APPROVALS_KEY = "claw_step", "claw_approvals"
#: Stands as the call id of the part that `lock_tools` adds.
_LOCK_ID = "claw_lock"


@dataclass(frozen=True, slots=True)
class Step:
    """The model's latest response, and the results that its calls have so far, by their ids."""

    response: ModelResponse
    results: Mapping[str, ToolReturnPart]

    @classmethod
    def ending(cls, messages: Sequence[ModelMessage]) -> "Step":
        results: dict[str, ToolReturnPart] = {}
        for message in reversed(messages):
            if isinstance(message, ModelResponse):
                return cls(message, results)
            results |= {part.tool_call_id: part for part in message.parts if isinstance(part, ToolReturnPart)}
        return cls(ModelResponse([]), {})

    @property
    def name(self) -> str:
        return str(
            self._metadata.get(_STEP_KEY) or digest(self.response.run_id, str(self.response.timestamp))
        )

    @property
    def calls(self) -> dict[str, ToolCallPart]:
        return {call.tool_call_id: call for call in self.response.tool_calls}

    @property
    def open_ids(self) -> set[str]:
        return self.calls.keys() - self.results.keys()

    @property
    def approval_ids(self) -> dict[str, str]:
        return dict(self._metadata.get(_APPROVALS_KEY, {}))

    def note_pause(self, name: str, call_id: str, approval_id: str) -> None:
        approval_ids = self.approval_ids | {call_id: approval_id}
        # A new dict, since the application's copy of the history shares the old one.
        self.response.metadata = self._metadata | {_STEP_KEY: name, _APPROVALS_KEY: approval_ids}

    def siblings_of(self, call_id: str) -> dict[str, dict[str, Any]]:
        calls = self.calls
        name = calls[call_id].tool_name if call_id in calls else None
        return {other: call.args_as_dict() for other, call in calls.items() if call.tool_name == name}

    @property
    def _metadata(self) -> dict[str, Any]:
        return self.response.metadata or {}


@dataclass(frozen=True, slots=True)
class DeferringPause(Pause):
    """An answer that comes with the run counts only for the approval on which claw paused that very call."""

    step: Step
    call_id: str
    decision: Decision | None = None
    #: If not, it only finishes a pause that has begun.
    may_pause: bool = False

    def earlier(self, call: ToolCall, records: PauseRecords) -> EarlierPause | None:
        approval_id = self.step.approval_ids.get(self.call_id)
        if approval_id is None:
            return None
        if self.decision:
            note_resumed(records, approval_id)
        return EarlierPause(approval_id, self.decision)

    def skip(self, question: Question) -> None:
        if self.decision and self._was_shown(question):  # It may edit a call that was approved elsewhere.
            question.records.answer(question.approval.id, self.decision)

    async def aask(self, question: Question) -> Decision | None:
        if self.decision and self._was_shown(question):
            return self.decision
        if not self.may_pause:
            return None
        await in_thread(note_paused, question)
        self.step.note_pause(self.step.name, self.call_id, question.approval.id)
        raise ApprovalRequired(question.details)

    def _was_shown(self, question: Question) -> bool:
        return self.step.approval_ids.get(self.call_id) == question.approval.id


def lock_tools(history: Sequence[ModelMessage], names: Sequence[str]) -> None:
    """Record tools as withdrawn in a paused history, so that an agent without claw refuses their open calls.

    The part goes into the request before the paused response, since a new message would change how the run resumes.
    """
    response, request = Step.ending(history).response, None
    for message in takewhile(lambda message: message is not response, history):
        if isinstance(message, ModelRequest):
            request = message
    if request and names:
        lock = ToolAvailabilityDeltaPart(tools_removed=list(names), tool_call_id=_LOCK_ID)
        request.parts = [*request.parts, lock]


def unlocked(message: ModelMessage) -> ModelMessage:
    """The message without its lock. The application's copy keeps it."""
    if isinstance(message, ModelRequest) and any(map(_is_lock, message.parts)):
        return replace(message, parts=[part for part in message.parts if not _is_lock(part)])
    return message


def _is_lock(part: object) -> bool:
    return isinstance(part, ToolAvailabilityDeltaPart) and part.tool_call_id == _LOCK_ID
