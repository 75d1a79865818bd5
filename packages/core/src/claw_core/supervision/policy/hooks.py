"""The five points at which a supervisor can be extended, and what a hook is handed at each."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from claw_core.outcome import Outcome
from claw_core.supervision.audit import RETRY_BELOW, Audit
from claw_core.supervision.provenance.tracker import Doubt
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall

if TYPE_CHECKING:
    from claw_core.supervision.conversation.session import Session


@dataclass(slots=True)
class MessageCheck:
    session: "Session"
    text: str
    source: str
    sender: str | None = None
    #: For a message that went to everyone: this agent's own name.
    broadcast_to: str | None = None
    speaks_for_user: bool = False
    tier: Tier = Tier.READ_ONLY
    #: Further fields for the status line.
    status: dict[str, str] = field(default_factory=dict)
    objections: list[str] = field(default_factory=list)

    def stop(self, reason: str) -> None:
        """Keep the message from the model."""
        self.objections.append(reason)


@dataclass(slots=True)
class CallCheck:
    session: "Session"
    call: ToolCall
    tier: Tier = Tier.WRITE
    #: Reasons to ask that an allow rule can set aside.
    doubts: list[Doubt] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    def ask(self, reason: str) -> None:
        self.questions.append(reason)

    def deny(self, reason: str) -> None:
        self.objections.append(reason)

    @property
    def verdict(self) -> Verdict:
        """As it stands so far."""
        if self.objections:
            return Verdict(Action.DENY, self.tier, tuple(self.objections))
        reasons = tuple(dict.fromkeys([*(doubt.reason for doubt in self.doubts), *self.questions]))
        return Verdict(Action.ASK if reasons else Action.ALLOW, self.tier, reasons)


@dataclass(frozen=True, slots=True)
class CallResult:
    """A call that reached its tool, with the arguments that it ran with."""

    session: "Session"
    call: ToolCall
    tier: Tier
    #: `Done`, `Failed` or `Unconfirmed`.
    outcome: Outcome


@dataclass(slots=True)
class AnswerCheck:
    session: "Session"
    text: str
    audit: Audit = field(default_factory=lambda: Audit("complete", 1.0, ()))
    #: Whether the agent has an attempt left, should this answer fail.
    may_retry: bool = False

    def doubt(self, finding: str, confidence: float) -> None:
        """Add a finding, and lower the confidence to this at most."""
        confidence = min(confidence, self.audit.confidence)
        status = "failed" if confidence < RETRY_BELOW else "partial"
        self.audit = Audit(status, confidence, (*self.audit.findings, finding))


class Hook:
    """Override the points that you need. Hooks run by rising `order`; claw's own run from 10 to 90."""

    name = ""
    order = 100

    def before_message(self, check: MessageCheck) -> None: ...

    def before_call(self, check: CallCheck) -> None:
        """Runs each time that a call is judged, which can be several times for one call. Count nothing here."""

    def after_call(self, result: CallResult) -> None:
        """Runs once for each call that reached its tool."""

    def after_answer(self, check: AnswerCheck) -> None: ...

    def at_end(self, session: "Session") -> None: ...
