"""Asking through the SDK's interruptions."""

from claw_core import ToolCall
from claw_core.adapter import EarlierPause, Pause, PauseRecords, Question, note_paused, note_resumed


class Interruption(Exception):
    """Stops a call's review, so that `needs_approval` can say yes."""

    def __init__(self, approval_id: str) -> None:
        self.approval_id = approval_id


class StatePause(Pause):
    """The SDK can pause only in `needs_approval`. A call that asks later than that is held."""

    def __init__(self, shown: str | None, *, may_pause: bool, asks_first: bool) -> None:
        """`shown` is the approval on which the call was paused before, if it was."""
        self._shown = shown
        self.may_pause = may_pause
        self.asks_first = asks_first

    def earlier(self, call: ToolCall, records: PauseRecords) -> EarlierPause | None:
        return EarlierPause(self._shown) if self._shown else None

    def ask(self, question: Question) -> None:
        if self.may_pause:
            note_paused(question)
            raise Interruption(question.approval.id)

    def skip(self, question: Question) -> None:
        note_resumed(question.records, question.approval.id)
