"""A call that waits for a person."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from claw_core.errors import ClawError
from claw_core.redaction import REDACTED
from claw_core.store.index import position
from claw_core.supervision.gate.coverage import Coverage
from claw_core.text import visible
from claw_core.tool import Tier

#: Stands in a record for a person's own arguments, if they hold a secret.
EDIT_KEPT_APART = {REDACTED: REDACTED}
OPEN_STATES = ("pending", "approved")

ApprovalState = Literal["pending", "approved", "rejected", "used", "withdrawn", "expired"]


@dataclass(frozen=True, slots=True)
class Approval:
    """A call that waits, or waited, for a person.

    Attributes:
        id: The id that `Supervisor.approve` and `reject` take.
        user_id: The user for whom the call would be made.
        session_id: The session that made the call.
        tool: The tool's name, as the model knows it.
        arguments: The model's arguments. They are whole while the call waits, and redacted afterwards.
        tier: The call's tier.
        reasons: The sentences that say why it asks.
        created: When it asked, in seconds since 1970.
        expires: When it can no longer be answered or used.
        state: "pending", "approved", "rejected", "used", "withdrawn" or "expired".
        message: What the person told the model.
        edited_arguments: The arguments that the person put in place of the model's.
        call_id: The model's id for the call.
        session_key: Names the session in the trace.
        turn: Names the message that led to the call.
        answered: When it was answered, or 0.
        used_by: Names the run of the call that spent it.
        summary: The call in one line, in a person's terms. It names every recipient, so do not cut it.
        origins: For each value in doubt, its "argument", the "value", and the "source" that it came from.
        answered_by: Who answered, if the answer said so.
        step: Names the model's reply that made the call.
        group: The same for like calls of one step, which can be answered together.
        is_editable: Whether the call can run with a person's own arguments.
        waits: "paused" once a run has stopped on it, or "held" once the model has been told that it waits.
        grant_scope: What remembering the approval would allow. It is empty if that could lift nothing.
        consent_toolkit: If the call waits for its user to connect an account, and not for a yes, that toolkit.
        consent_links: While it does, each link as a "url" and what it "covers". Show them only to that user.
    """

    id: str
    user_id: str | None
    session_id: str
    tool: str
    arguments: dict[str, Any]
    tier: Tier
    reasons: list[str]
    created: float
    expires: float
    state: ApprovalState = "pending"
    message: str = ""
    edited_arguments: dict[str, Any] | None = None
    call_id: str | None = None
    session_key: str = ""
    turn: str = ""
    answered: float = 0.0
    used_by: str = ""
    summary: str = ""
    origins: list[dict[str, str]] = field(default_factory=list)
    answered_by: str | None = None
    step: str = ""
    group: str = ""
    is_editable: bool = True
    waits: Literal["", "held", "paused"] = ""
    grant_scope: str = ""
    consent_toolkit: str = ""
    consent_links: list[dict[str, str]] = field(default_factory=list, repr=False)
    _coverage: Coverage | None = field(default=None, repr=False)
    #: Names what the application's modifiers did to the arguments.
    _changes_key: str = field(default="", repr=False)

    @property
    def title(self) -> str:
        """The summary, or the tool's name for an approval that was stored without one."""
        return self.summary or visible(self.tool)

    @property
    def is_paused(self) -> bool:
        """Whether a run has stopped on it, and must be resumed. Otherwise the call runs when it is next made."""
        return self.waits == "paused"

    @property
    def remember_options(self) -> list[str]:
        """Which of "conversation" and "always" to offer. A number of seconds works wherever "always" does."""
        needs = {"conversation": self.session_id, "always": self.user_id}
        return [option for option, need in needs.items() if need and self._coverage]

    @property
    def cursor(self) -> str:
        """Pass it as `after` to list the approvals that follow this one."""
        return position(self.created, self.id)

    @property
    def is_open(self) -> bool:
        """Whether it can still be answered or used."""
        return self.state in OPEN_STATES and time.time() < self.expires

    @property
    def has_lost_edit(self) -> bool:
        """Whether a person's own arguments held a secret, and have been erased since."""
        return self.edited_arguments == EDIT_KEPT_APART


class AlreadyAnswered(ClawError):
    """An approval can take no answer, since someone has given one or it has closed.

    Attributes:
        approval: The approval as it is now.
    """

    def __init__(self, approval: Approval) -> None:
        super().__init__(approval)
        self.approval = approval

    def __str__(self) -> str:
        approval = self.approval
        is_answer = approval.state in ("approved", "rejected") and approval.answered_by
        person = f" by {visible(approval.answered_by)}" if is_answer else ""
        return f"The approval {approval.id} can no longer be answered: it is {approval.state}{person}."


def grouped(approvals: Iterable[Approval]) -> list[list[Approval]]:
    """Put like calls of one step together, in the order in which each group first appears."""
    groups: dict[str, list[Approval]] = {}
    for approval in approvals:
        groups.setdefault(approval.group or approval.id, []).append(approval)
    return list(groups.values())
