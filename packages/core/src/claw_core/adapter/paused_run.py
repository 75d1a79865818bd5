"""Resuming a run once, when its approvals were answered outside it and any number of workers hear of that."""

import time
from collections.abc import Callable, Iterable
from typing import Self, TypeVar

from claw_core.errors import ClawError
from claw_core.sans_io import Operation, Sleep
from claw_core.serialization import digest
from claw_core.store import KEPT_FOR, StoreRequest
from claw_core.store.lease import lease
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.pause import PauseRecords, Question
from claw_core.supervision.notices import ApprovalNotice
from claw_core.supervision.supervisor import Supervisor

T = TypeVar("T")


#: A worker that dies while it resumes a run keeps the others out for this long.
LEASE_SECONDS = 30.0
_POLL_SECONDS = 0.2

# The first two are by approval, and the last by conversation.
_NAMES_USER = "run-names-user"
_RESUMED = "run-resumed"
_LEASES = "run-leases"


def note_paused(question: Question) -> None:
    """Record that the run is about to stop on a question, so that `PausedRun` can resume it as it was.

    Args:
        question: The call that waits.
    """
    log, approval_id = question.records._gate.log, question.approval.id
    with log.store.batched():
        log.store.put(_NAMES_USER, approval_id, log.user_id is not None, KEPT_FOR)
        log.store.delete(_RESUMED, approval_id)


def note_resumed(records: PauseRecords, approval_id: str) -> None:
    """Record that a run goes on from an approval. Call it before recording an answer that came with the run.

    Args:
        records: The run's records.
        approval_id: The approval. No `PausedRun` will resume the run for it again.
    """
    records._gate.log.store.put(_RESUMED, approval_id, True, KEPT_FOR)


class PausedRun:
    """The run that stopped on some approvals. Making one uses the store, as do its methods.

    Args:
        supervisor: The supervisor that paused it.
        approval_ids: One or more of the approvals on which it stopped.

    Attributes:
        session_id: The conversation's id.
        user_id: The user to resume it as. It is None if the run named none, even if its toolbox did.

    Raises:
        ClawError: The supervisor's store has no such approval.
    """

    def __init__(self, supervisor: Supervisor, approval_ids: Iterable[str]) -> None:
        self._approvals = supervisor.approvals
        self._store = supervisor.store
        self._ids = list(approval_ids)
        first = self._approvals.get(self._ids[0])
        if first is None:
            raise ClawError(
                f"There is no approval {self._ids[0]!r} in this supervisor's store, so no run was resumed. "
                "Use the supervisor that paused the run, or one with the same store."
            )
        self.session_id = first.session_id
        self.user_id = None if self._store.get(_NAMES_USER, first.id) is False else first.user_id

    @classmethod
    def of(cls, supervisor: Supervisor, answered: ApprovalNotice | Approval | str) -> Self:
        """Give the run that a notice or an approval is about.

        Args:
            supervisor: The supervisor that paused it.
            answered: A notice, an approval or an approval's id.
        """
        if isinstance(answered, ApprovalNotice):
            return cls(supervisor, [call.approval_id for call in answered.calls])
        if isinstance(answered, Approval | str):
            return cls(supervisor, [answered if isinstance(answered, str) else answered.id])
        raise ClawError(f"resume takes a notice, an approval or its id, not a {type(answered).__name__}.")

    def due(self, approval_ids: Iterable[str] | None = None) -> list[Approval]:
        """Give the approvals on which the run is still stopped, although they wait for nobody.

        Args:
            approval_ids: Those to look at, in place of the ones that the run was made with.
        """
        ids = self._ids if approval_ids is None else list(approval_ids)
        resumed = self.resumed(ids)
        approvals = [self._approvals.get(approval_id) for approval_id in ids if approval_id not in resumed]
        return [approval for approval in approvals if approval and _is_due(approval)]

    def resumed(self, approval_ids: Iterable[str]) -> set[str]:
        """Give those of the ids from which a run has gone on already.

        Args:
            approval_ids: The approvals' ids.
        """
        ids = list(approval_ids)
        marks = self._store.batch([StoreRequest("get", (_RESUMED, approval_id)) for approval_id in ids])
        return {approval_id for approval_id, mark in zip(ids, marks, strict=True) if mark}

    def claim(self) -> bool:
        """Say that the caller goes on from all the run's approvals. Give False if another has, from any."""
        return self._store.add_all(_RESUMED, dict.fromkeys(self._ids, True), KEPT_FOR)

    def claim_if_answered(self) -> bool:
        """Claim the run if all its approvals are due.

        With only some answers, a restored run would stop again at once and would have to be saved anew.
        """
        return len(self.due()) == len(self._ids) and self.claim()

    def in_turn(
        self, attempt: Callable[[], Operation[tuple[T] | None]], timeout: float
    ) -> Operation[T | None]:
        """Resume a conversation that two workers must not run at once. Give None if nothing is due.

        Args:
            attempt: Resumes the run and gives its result in a tuple. It gives None if the run has yet to stop, and
                is then tried again.
            timeout: How many seconds to wait for the run to stop, and for other workers to finish with it.

        Raises:
            ClawError: The time ran out.
        """
        deadline = time.monotonic() + timeout
        while self.due():
            with lease(self._store, _LEASES, digest(self.session_id), LEASE_SECONDS) as is_held:
                if is_held and self.due() and (finished := (yield from attempt())):
                    return finished[0]
            if time.monotonic() > deadline:
                raise ClawError(
                    f"The conversation {self.session_id!r} was not resumed: it was still running after {timeout:g} s. "
                    "The answer is kept, so try again. If its worker has died, continue it through the framework."
                )
            yield Sleep(_POLL_SECONDS)
        return None


def _is_due(approval: Approval) -> bool:
    """A run that is resumed after its approval has expired asks again."""
    return approval.is_paused and approval.state in ("approved", "rejected", "expired")
