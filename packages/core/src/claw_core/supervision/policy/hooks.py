"""The five points at which a supervisor can be extended, and what a hook is handed at each."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Outcome
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import Invoke
from claw_core.supervision import markers
from claw_core.supervision.audit import RETRY_BELOW, Audit
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.state.records import CallRecord
from claw_core.supervision.verdict import Action, Doubt, DoubtKind, Verdict
from claw_core.tool import Tier, ToolCall

_POINTS = ("before_message", "before_call", "after_call", "after_answer", "at_end")
#: A call with a long list of ids can have a reason for each, and the model is told them.
MOST_REASONS = 50

logger = logging.getLogger("claw")


class SessionView:
    """What a hook may know of its session. claw makes it, and a hook can change nothing through it."""

    def __init__(self, _log: SessionLog, _mode: str) -> None:
        self._log = _log
        self._mode = _mode

    @property
    def id(self) -> str:
        """The session's id, such as a LangGraph thread's."""
        return self._log.id

    @property
    def user_id(self) -> str | None:
        """The session's user, or None if the run names none."""
        return self._log.user_id

    @property
    def request(self) -> str:
        """The message that is being answered, without its secrets. It is empty if claw has seen none."""
        with self._log.state() as state:
            return state.request

    @property
    def has_read_untrusted_text(self) -> bool:
        """Whether the model has seen text that someone other than the user could have written."""
        with self._log.state() as state:
            return state.provenance.tainted_by is not None

    def status_line(self) -> str:
        """Give the line that tells the model the turn's source, its risk and the mode."""
        with self._log.state() as state:
            source = "system" if state.failed_answers else state.source
            ours = {"source": source, "risk": state.risk.value, "enforcement": self._mode}
            # Ours come first, and no hook replaces them.
            return markers.status_lines(ours | state.status | ours)


def log_of(session: SessionView) -> SessionLog:
    """For claw's own hooks, which need more than the view shows."""
    return session._log


@dataclass(slots=True)
class MessageCheck:
    """A message on its way to the model.

    Attributes:
        session: The session that the message belongs to.
        text: The message.
        source: Who it is from: "user", "agent", "cron" or "system".
        sender: The name of the agent that sent it, if one did.
        broadcast_to: This agent's own name, if the message went to everyone.
        speaks_for_user: Whether the message gives the user's authority.
        tier: The highest tier of what the message asks for.
        status: Further fields for the status line.
        objections: The reasons to stop the message that hooks have given so far.
    """

    session: SessionView
    text: str
    source: str
    sender: str | None = None
    broadcast_to: str | None = None
    speaks_for_user: bool = False
    tier: Tier = Tier.READ_ONLY
    status: dict[str, str] = field(default_factory=dict)
    objections: list[str] = field(default_factory=list)
    _peer: Peer | None = None

    def stop(self, reason: str) -> None:
        """Keep the message from the model.

        Args:
            reason: A sentence for the user.
        """
        self.objections.append(reason)


@dataclass(slots=True)
class CallCheck:
    """A call that is being judged.

    Attributes:
        session: The session that makes the call.
        call: The call.
        tier: The call's tier, as far as hooks have found it.
        doubts: The reasons to ask that an `allow` rule can set aside.
        questions: The reasons to ask that no rule sets aside.
        objections: The reasons to deny the call.
    """

    session: SessionView
    call: ToolCall
    tier: Tier = Tier.WRITE
    doubts: list[Doubt] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    #: The doubts that allow rules have set aside, and the objections of deny rules.
    _set_aside: list[Doubt] = field(default_factory=list)
    _denials_by_rule: list[str] = field(default_factory=list)
    #: The kind of each question that is claw's own.
    _kinds: dict[str, DoubtKind] = field(default_factory=dict)

    def ask(self, reason: str) -> None:
        """Have a person approve the call first.

        Args:
            reason: A sentence for that person.
        """
        self.questions.append(reason)

    def deny(self, reason: str) -> None:
        """Refuse the call.

        Args:
            reason: A sentence for the model.
        """
        self.objections.append(reason)

    @property
    def verdict(self) -> Verdict:
        """The verdict as it stands so far."""
        if self.objections:
            return Verdict(Action.DENY, self.tier, tuple(self.objections))
        return verdict_on(self.tier, doubts_of(self))


def ask_because(check: CallCheck, kind: DoubtKind, reason: str) -> None:
    """As `CallCheck.ask`, for claw's own hooks."""
    check.ask(reason)
    check._kinds[reason] = kind


def doubts_of(check: CallCheck) -> list[Doubt]:
    """Every reason to ask that stands."""
    return [*check.doubts, *(Doubt(text, kind=check._kinds.get(text, "hook")) for text in check.questions)]


def verdict_on(tier: Tier, doubts: Sequence[Doubt]) -> Verdict:
    reasons = list(dict.fromkeys(doubt.reason for doubt in doubts))
    if len(reasons) > MOST_REASONS:
        reasons[MOST_REASONS - 1 :] = [f"There are {len(reasons) - MOST_REASONS + 1} more reasons."]
    return Verdict(Action.ASK if doubts else Action.ALLOW, tier, tuple(reasons), _doubts=tuple(doubts))


@dataclass(frozen=True, slots=True)
class CallResult:
    """A call that reached its tool.

    Attributes:
        session: The session that made the call.
        call: The call, with the arguments that it ran with.
        tier: The call's tier.
        outcome: `Done`, `Failed` or `Unconfirmed`.
    """

    session: SessionView
    call: ToolCall
    tier: Tier
    outcome: Outcome


@dataclass(slots=True)
class AnswerCheck:
    """An answer on its way to the user.

    Attributes:
        session: The session that the answer belongs to.
        text: The answer.
        audit: The audit as it stands so far.
        may_retry: Whether the agent has an attempt left, should this answer fail.
    """

    session: SessionView
    text: str
    audit: Audit = field(default_factory=lambda: Audit("complete", 1.0, ()))
    may_retry: bool = False
    _calls_of_earlier_attempts: Sequence[CallRecord] = field(default=(), repr=False)

    def doubt(self, finding: str, confidence: float) -> None:
        """Add a finding to the audit.

        Args:
            finding: A sentence that says what is wrong.
            confidence: The most confidence that the answer keeps. Under 0.4, it fails.
        """
        confidence = min(confidence, self.audit.confidence)
        status = "failed" if confidence < RETRY_BELOW else "partial"
        self.audit = Audit(status, confidence, (*self.audit.findings, finding))


class Hook:
    """An extension of a supervisor. Subclass it, and override the methods that you need. Each may be async.

    Attributes:
        name: Names the hook in logs and errors. By default its class's name is used.
        order: Hooks run by rising order. claw's own run from 10 to 90, and the default is 100.
    """

    name = ""
    order = 100

    def before_message(self, check: MessageCheck) -> None:
        """Run for each new message, and again for earlier ones when a session is rebuilt.

        Args:
            check: The message, and the means to stop it.
        """

    def before_call(self, check: CallCheck) -> None:
        """Run each time that a call is judged. That can be several times for one call, so count nothing here.

        Args:
            check: The call, and the means to ask about it or deny it.
        """

    def after_call(self, result: CallResult) -> None:
        """Run once for each call that reached its tool.

        Args:
            result: The call and its outcome.
        """

    def after_answer(self, check: AnswerCheck) -> None:
        """Run for each attempt at an answer.

        Args:
            check: The answer, and the means to doubt it.
        """

    def at_end(self, session: SessionView) -> None:
        """Run when the application ends a session, before its state is cleared.

        Args:
            session: The session that ends.
        """


class Pipeline:
    """A supervisor's hooks, in the order in which they run."""

    def __init__(self, built_in: Iterable[Hook], added: Iterable[Hook], disabled: Iterable[str]) -> None:
        built_in, added = sorted(built_in, key=lambda hook: hook.order), list(added)
        off = {str(name).strip().lower() for name in ([disabled] if isinstance(disabled, str) else disabled)}
        if unknown := off - {hook.name for hook in built_in}:
            known = ", ".join(hook.name for hook in built_in)
            raise ClawError(
                f"There is no built-in hook {sorted(unknown)[0]!r} to disable. They are: {known}."
            )
        if strays := [hook for hook in added if not isinstance(hook, Hook)]:
            raise ClawError(f"hooks takes instances of Hook's subclasses, not {strays[0]!r}.")
        hooks = [*(hook for hook in built_in if hook.name not in off), *added]
        hooks.sort(key=lambda hook: hook.order)
        self.built_in_names = {hook.name for hook in built_in} - off
        self._at = {
            point: [hook for hook in hooks if getattr(type(hook), point) is not getattr(Hook, point)]
            for point in _POINTS
        }

    def has_hooks_at(self, point: str) -> bool:
        return bool(self._at[point])

    def run(self, point: str, subject: Any) -> list[str]:
        """Run every hook at a point. Gives a sentence for each that failed."""
        failures = []
        for hook in self._at[point]:
            try:
                Invoke(getattr(hook, point), subject).run()
            except StoreError:
                raise
            except Exception as error:
                name = hook.name or type(hook).__name__
                logger.error("The hook %s failed.\n%s", name, redacted_traceback())
                failures.append(f"The supervision hook {name} failed with {type(error).__name__}.")
        return failures
