"""One user's conversation, as the supervisor knows it."""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from claw_core.errors import StoreError
from claw_core.outcome import Done, Failed, Outcome
from claw_core.redaction import redact, redact_value
from claw_core.serialization import TOO_DEEP, digest, is_too_deep
from claw_core.supervision.audit import Audit
from claw_core.supervision.conversation import authors, status
from claw_core.supervision.conversation.answers import rule_on
from claw_core.supervision.conversation.branches import forget_branches
from claw_core.supervision.conversation.intake import readable, take_call, take_message
from claw_core.supervision.conversation.memory import NO_MEMORY, Memory
from claw_core.supervision.conversation.source import checked_source
from claw_core.supervision.policy.hooks import CallCheck, MessageCheck
from claw_core.supervision.risk import assess
from claw_core.supervision.trace import spans
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall

if TYPE_CHECKING:
    from claw_core.supervision.supervisor import Supervisor

logger = logging.getLogger("claw")


class Session:
    def __init__(
        self,
        supervisor: "Supervisor",
        session_id: str,
        user_id: str | None,
        *,
        branch: str = "",
        blind: bool = False,
    ) -> None:
        """`branch` parts two conversations that were given one id. A `blind` session knows no conversation."""
        self.supervisor = supervisor
        self.id = session_id
        self.user_id = user_id
        self.branch = branch
        self.key = digest(user_id, session_id, branch)
        #: The turn that this run continues. None follows the session's latest message.
        self.tip: str | None = None
        #: Whether the run may have been restored from a checkpoint, and so may be making its calls a second time.
        self.is_resumed = False
        self.is_blind = blind or supervisor.mode == "off"
        self.enforces = supervisor.mode == "enforce"

    def message(
        self,
        text: str,
        source: str = "user",
        *,
        id: str | None = None,
        sender: str | None = None,
        broadcast_to: str | None = None,
    ) -> Verdict:
        """Note a message on its way to the model. A verdict of "deny" says not to pass it on."""
        return take_message(MessageCheck(self, text, checked_source(source), sender, broadcast_to), id)

    def review(self, call: ToolCall) -> Verdict:
        """Judge a call before it runs. Outside enforce the action is "allow", whatever the reasons say."""
        is_unreadable = not call.origin and is_too_deep(call.arguments)
        call = readable(self.own(call))
        if self.supervisor.mode == "off":
            return Verdict(Action.ALLOW, assess(call).tier)
        started = time.time_ns()
        check = CallCheck(self, call, call.tier or Tier.WRITE)
        try:
            self.supervisor.journal.mend_gaps(self.key)
            if is_unreadable:
                check.deny(TOO_DEEP)
            check.objections += self.supervisor.pipeline.run("before_call", check)
            verdict = check.verdict
            fields = {
                "tool": call.name,
                "call_id": call.id,
                "arguments": redact_value(call.arguments),
                "action": verdict.action,
                "tier": verdict.tier,
                "reasons": list(map(redact, verdict.reasons)),
            }
            self.trace("verdict", fields, started, call.user_id)
        except StoreError as error:
            logger.error("%s", error)
            verdict = Verdict(Action.DENY, check.tier, (f"Supervision cannot work. {error}",))
        return verdict if self.enforces else replace(verdict, action=Action.ALLOW)

    def record(self, call: ToolCall, result: Any = None, error: Any = None) -> None:
        """Note how a call ended. `result` is the tool's value or an outcome; `error` an exception or a message."""
        if error is not None and error != "":
            result = error if isinstance(error, Outcome) else Failed(str(error))
        take_call(self, call, result if isinstance(result, Outcome) else Done(result))

    def audit(self, answer: str) -> Audit:
        """Set an answer against what the session's calls did."""
        return rule_on(self, answer, can_retry=False).audit

    def status_line(self) -> str:
        with self.memory() as memory:
            source = "system" if memory.failed_answers else memory.source
            ours = {"source": source, "risk": memory.risk.value, "enforcement": self.supervisor.mode}
            # Ours come first, and no hook replaces them.
            return status.status_lines(ours | memory.status | ours)

    def end(self) -> None:
        """Clear the working state, and withdraw the calls that wait.

        The trace, and the claims that keep writes from repeating, stay.
        """
        if self.supervisor.mode != "off":
            self.supervisor.pipeline.run("at_end", self)
            self.trace("end", {})
        branches = set() if self.branch else forget_branches(self.supervisor.store, self.user_id, self.id)
        for branch in branches | {self.branch}:
            key = digest(self.user_id, self.id, branch)
            self.supervisor.approvals.withdraw_all(key)
            authors.forget(self.supervisor.store, key)
            self.supervisor.journal.clear(key)

    # The rest serves claw's own parts.

    def briefing(self) -> str:
        """What the model is told before each of its turns."""
        if self.supervisor.speaks:
            with self.noting(), self.memory() as memory:
                return self.status_line() + status.advice(memory.advice)
        return ""

    @property
    def turn(self) -> str:
        """Names the message that is being answered. Empty if claw has seen none."""
        with self.memory() as memory:
            return memory.turn

    @property
    def has_lost_turn(self) -> bool:
        """Whether the run has resumed in a turn whose calls and answers the store may no longer have."""
        if not self.is_resumed:
            return False
        with self.memory() as memory:
            return memory.was_rebuilt and not memory.saw_turn_begin

    def own(self, call: ToolCall) -> ToolCall:
        """The call as this session's user makes it."""
        return call if call.user_id or not self.user_id else replace(call, user_id=self.user_id)

    def memory(self, *, on_any_line: bool = False) -> AbstractContextManager[Memory]:
        if self.is_blind:
            return nullcontext(NO_MEMORY)
        return self.supervisor.journal.memory(self.key, self.tip, on_any_line=on_any_line)

    def append(self, **event: Any) -> None:
        if not self.is_blind:
            self.supervisor.journal.append(self.key, event)

    def trace(
        self, kind: str, fields: dict[str, Any], started_ns: int | None = None, user_id: str | None = None
    ) -> None:
        self.supervisor.trace.add(self.key, self.id, user_id or self.user_id, kind, fields)
        spans.emit(kind, self.id, fields, started_ns)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """For notes on what has already happened, which a failing store cannot refuse."""
        try:
            yield
        except StoreError as error:
            if not self.is_blind:
                self.supervisor.journal.note_gap(self.key)
            logger.error("%s", error)
