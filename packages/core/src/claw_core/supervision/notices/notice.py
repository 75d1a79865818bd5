"""What a notice says."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from claw_core.redaction import redact
from claw_core.serialization import digest
from claw_core.supervision.gate.approval import Approval


@dataclass(frozen=True, slots=True)
class BaseNotice:
    """What every kind of notice has. The targets that send notices know no more than this."""

    id: str
    type: str
    created: float
    user_id: str | None
    url: str | None

    @property
    def headline(self) -> str:
        """What has happened, in claw's own words alone."""
        raise NotImplementedError

    @property
    def lines(self) -> list[str]:
        """The details, for a person. They may quote a stranger, so show them as plain text."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class NoticedCall:
    """One call in a notice. It holds no arguments: get those from the supervisor, by the approval's id.

    Attributes:
        approval_id: The id that `Supervisor.approve` and `reject` take.
        tool: The tool's name, as the model knows it.
        summary: The call in one line, without secrets.
        state: "pending", "approved" or "rejected", when the notice was made.
        answered_by: Who answered, if that is known.
        expires: When it can no longer be answered or used, in seconds since 1970.
        is_paused: Whether a run stopped on it. Otherwise the call runs when it is next made.
        consent_toolkit: If it waits for its user to connect an account, and not for a yes, that toolkit.
    """

    approval_id: str
    tool: str
    summary: str
    state: str
    answered_by: str | None
    expires: float
    is_paused: bool
    consent_toolkit: str = ""

    @classmethod
    def _of(cls, approval: Approval) -> Self:
        return cls(
            approval.id,
            approval.tool,
            redact(approval.title),
            approval.state,
            approval.answered_by,
            approval.expires,
            approval.is_paused,
            approval.consent_toolkit,
        )


@dataclass(frozen=True, slots=True)
class ApprovalNotice(BaseNotice):
    """Says that calls wait for a person, or have been answered. Like calls of one step share a notice.

    Attributes:
        id: The same for each delivery of this notice.
        type: "approval.waiting" or "approval.answered".
        created: When it was made, in seconds since 1970.
        user_id: The user for whom the calls would be made.
        url: The console's page for the first call, if there is a `console_url`. Opening it answers nothing.
        session_id: The conversation that made the calls. Under LangGraph it is the `thread_id`.
        calls: The calls, in the order in which they asked.
    """

    type: Literal["approval.waiting", "approval.answered"]
    session_id: str
    calls: tuple[NoticedCall, ...]

    @property
    def headline(self) -> str:
        """What has happened, in claw's own words alone, such as "3 calls wait for approval"."""
        is_one = len(self.calls) == 1
        subject = "A call" if is_one else f"{len(self.calls)} calls"
        is_for_consent = all(call.consent_toolkit for call in self.calls)
        if self.type == "approval.waiting":
            awaited = "an account to be connected" if is_for_consent else "approval"
            return f"{subject} {'waits' if is_one else 'wait'} for {awaited}"
        states = {call.state for call in self.calls}
        if is_for_consent and states == {"approved"}:
            return "An account was connected"
        return f"{subject} {'was' if is_one else 'were'} {states.pop() if len(states) == 1 else 'answered'}"

    @property
    def lines(self) -> list[str]:
        """A line for each call. They may quote a stranger, so show them as plain text."""
        return [_line(call) for call in self.calls]


def _line(call: NoticedCall) -> str:
    if call.state == "pending":
        return call.summary
    person = f" by {call.answered_by}" if call.answered_by else ""
    return f"{call.state.capitalize()}{person}: {call.summary}"


def event_of(approval: Approval) -> str:
    """Name an approval's wait, or one answer to it. A person who changes their mind makes a new event."""
    return f"{approval.id}:{approval.answered!r}"


def approval_notice(approvals: Sequence[Approval], console_url: str | None) -> ApprovalNotice:
    """The notice for approvals of one session, which either all wait or have all been answered."""
    approvals = sorted(approvals, key=lambda approval: approval.cursor)
    first = approvals[0]
    return ApprovalNotice(
        id=f"ntc_{digest([event_of(approval) for approval in approvals])[:24]}",
        type="approval.waiting" if first.state == "pending" else "approval.answered",
        created=time.time(),
        user_id=first.user_id,
        url=f"{console_url}/approvals/{first.id}" if console_url else None,
        session_id=first.session_id,
        calls=tuple(map(NoticedCall._of, approvals)),
    )
