"""What a framework needs to stop a run until a person answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from claw_core.sans_io import Operation
from claw_core.store import KEPT_FOR, note_holding
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.state.branches import was_supervised
from claw_core.supervision.verdict import Decision
from claw_core.threads import in_thread
from claw_core.tool import ToolCall

T = TypeVar("T")


class PauseRecords:
    """What the store holds for a `Pause`: the approvals, and notes of the adapter's own."""

    def __init__(self, _gate: Gate) -> None:
        self._gate = _gate

    def approval(self, approval_id: str) -> Approval | None:
        """Give an approval as it is now, or None if this store does not have it.

        Args:
            approval_id: The approval's id.
        """
        return self._gate.guardrails.approvals.get(approval_id)

    def answer(self, approval_id: str, decision: Decision) -> None:
        """Record a person's answer. An answer to an approval that has closed meanwhile changes nothing.

        Args:
            approval_id: The approval that the person was shown, which may be another call's.
            decision: The answer.
        """
        self._gate.guardrails.approvals.answer(approval_id, decision)

    def notes(self, topic: str) -> dict[str, Any]:
        """Give the notes that any worker has kept on a topic, by their keys.

        Args:
            topic: A name of the adapter's own choice, such as that of a framework's task.
        """
        return dict(self._gate.log.store.items(f"interrupts:{topic}"))

    def keep_note(self, topic: str, key: str, note: Mapping[str, Any], *, replace: bool = False) -> bool:
        """Keep a note for as long as the run can be resumed. Give False if the key has one already.

        Args:
            topic: The name under which `notes` will find it.
            key: The note's key within the topic.
            note: Plain JSON values, with no secret among them.
            replace: Whether the note takes the place of one that is there.
        """
        store, group = self._gate.log.store, f"interrupts:{topic}"
        note_holding(store, self._gate.log.user_id, group, key, KEPT_FOR, session_id=self._gate.log.id)
        if replace:
            store.put(group, key, note, KEPT_FOR)
        return replace or store.add(group, key, note, KEPT_FOR)

    @property
    def may_be_incomplete(self) -> bool:
        """Whether the run may have paused with another store or user, so that its notes are not here."""
        return self._gate.log.is_stateless or self._gate.log.has_lost_turn

    def has_lost_supervision(self, landmarks: Sequence[str]) -> bool:
        """Say whether this run has no `Turn`, although an earlier run of its conversation had one.

        Args:
            landmarks: The ids of the conversation's messages, as they are given to `Turn`.
        """
        log = self._gate.log
        if not (log.is_stateless and self._gate.enforces):
            return False
        return was_supervised(log.store, log.user_id, log.id, landmarks)


@dataclass(frozen=True, slots=True)
class Question:
    """A call to put to a person.

    Attributes:
        approval: The call's approval, with the reasons to show.
        call: The call.
        is_editable: Whether the person may change the arguments.
        records: What the store holds of this and other pauses.
    """

    approval: Approval
    call: ToolCall
    is_editable: bool
    records: PauseRecords

    @property
    def details(self) -> dict[str, Any]:
        """What an application needs to show the question, as plain data."""
        approval = self.approval
        return {
            "approval_id": approval.id,
            "name": self.call.name,
            "args": dict(self.call.arguments),
            "description": " ".join(approval.reasons),
            "summary": approval.title,
            "group": approval.group or approval.id,
            "remember_options": approval.remember_options,
            "grant_scope": approval.grant_scope,
            "consent_links": approval.consent_links,
        }


@dataclass(frozen=True, slots=True)
class EarlierPause:
    """What a framework's saved state shows of a pause on a call. It outlasts the store, the user and the policy.

    Attributes:
        approval_id: The approval that was shown, if that is known.
        decision: The answer with which the run was resumed, if there is one. A rejection is final.
        reason: Why the call asks, if this store has no approval of it.
    """

    approval_id: str | None = None
    decision: Decision | None = None
    reason: str = "The run was paused on this call, and claw has no approval of it."


class Pause:
    """A framework's way to get a person's answer. Override `ask`, or `aask` if the framework is async.

    Attributes:
        asks_first: Whether the framework can pause only before it starts a tool. See `up_to_start`.
    """

    asks_first = False

    def ask(self, question: Question) -> Decision | None:
        """Give the answer, or None to leave the call held. It may raise the framework's signal for a pause.

        Args:
            question: The call that waits.
        """
        return None

    async def aask(self, question: Question) -> Decision | None:
        """Do the same in an async run. By default it calls `ask` on a thread.

        Args:
            question: The call that waits.
        """
        return await in_thread(self.ask, question)

    def skip(self, question: Question) -> None:
        """Run in place of `ask` when a resumed call has its answer already, to drop the framework's copy of it.

        Args:
            question: The call that was answered.
        """

    def earlier(self, call: ToolCall, records: PauseRecords) -> EarlierPause | None:
        """Give what the framework remembers, if the run was paused on this call and is being resumed.

        Args:
            call: The call that is being judged.
            records: What the store holds of earlier pauses.
        """
        return None


class ReadyToStart:
    """Marks the place where a call is allowed, and has been neither claimed nor counted. It waits for nothing."""

    def run(self) -> None:
        return None

    async def arun(self) -> None:
        return None


def up_to_start(operation: Operation[T]) -> Operation[Operation[T]]:
    """Take a call through its review and approval, and give the rest of it as an operation.

    Drive the rest when the framework starts the tool. If it never does, drop it: nothing has been sent or claimed.

    Args:
        operation: From `Tool.operation` or `Turn.authorization`, with a pause that `asks_first`.
    """
    try:
        wait = next(operation)
        while not isinstance(wait, ReadyToStart):
            try:
                result = yield wait
            except BaseException as error:
                wait = operation.throw(error)
            else:
                wait = operation.send(result)
    except StopIteration as end:
        return _finished(cast(T, end.value))
    return operation


def _finished(result: T) -> Operation[T]:
    yield from ()
    return result
