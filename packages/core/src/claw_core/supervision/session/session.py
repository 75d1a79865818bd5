"""One user's conversation, for an application that supervises a loop of its own."""

from dataclasses import replace
from typing import Any

from claw_core import sans_io
from claw_core.errors import ClawError
from claw_core.outcome import Done, Failed, Outcome, Unconfirmed
from claw_core.serialization import is_too_deep
from claw_core.supervision.audit import Audit
from claw_core.supervision.gate.gate import Gate, readable
from claw_core.supervision.policy.peers import checked_source
from claw_core.supervision.session import authors
from claw_core.supervision.session.messages import Incoming, add_message, judge_answer
from claw_core.supervision.state.branches import forget_branches
from claw_core.supervision.summary import forget_seen
from claw_core.supervision.verdict import Verdict
from claw_core.tool import ToolCall

_DEEPEST_RESULT = 500


class Session:
    """One user's conversation, as a supervisor knows it. Get one from `Supervisor.session`.

    It only judges: running a call, asking a person and keeping a write from repeating are left to you.
    `claw_core.adapter` does those too.

    Attributes:
        id: The session's id.
        user_id: The session's user, or None if none was named.
        key: Names the session in the trace.
    """

    def __init__(self, _gate: Gate) -> None:
        self._gate = _gate
        self.id, self.user_id, self.key = _gate.log.id, _gate.log.user_id, _gate.log.key

    def message(
        self,
        text: str,
        source: str = "user",
        *,
        id: str | None = None,
        sender: str | None = None,
        broadcast_to: str | None = None,
    ) -> Verdict:
        """Note a message on its way to the model. A verdict of "deny" says not to pass it on.

        Args:
            text: The message.
            source: Who it is from: "user", "agent", "cron" or "system".
            id: The message's id. A message with the id of an earlier one is an edit, and takes that one back.
            sender: The name of the agent that sent it, if one did.
            broadcast_to: This agent's own name, if the message went to everyone.
        """
        return add_message(self._gate, Incoming(text, checked_source(source), id, sender, broadcast_to))

    def review(self, call: ToolCall) -> Verdict:
        """Judge a call before it runs. Outside the mode "enforce" the action is "allow", whatever the reasons say.

        Args:
            call: The call that the model proposes.
        """
        return sans_io.run(self._gate.review(call))

    def record(self, call: ToolCall, result: Any = None, error: Any = None) -> None:
        """Note how a call ended, and count it towards its limits if it ran.

        Args:
            call: The call.
            result: The tool's value, or an outcome. A value of more than 500 levels raises `ClawError`.
            error: The exception or the message, if the call failed.
        """
        if error is not None and error != "":
            result = error if isinstance(error, Outcome) else Failed(str(error))
        gate, outcome = self._gate, result if isinstance(result, Outcome) else Done(result)
        if isinstance(outcome, Done | Failed | Unconfirmed) and not gate.is_off:
            with gate.log.noting():
                gate.guardrails.meter.take(readable(gate.log.as_users(call)), enforces=False)
        gate.record(call, outcome)
        if is_too_deep({"result": result}, _DEEPEST_RESULT):
            raise ClawError(
                f"The result of {call.name} is nested more than {_DEEPEST_RESULT} levels deep, so claw cannot read "
                "it. The call is recorded, and its result counts as untrusted. Pass a flatter value."
            )

    def audit(self, answer: str) -> Audit:
        """Set an answer against what the session's calls did.

        Args:
            answer: What the model means to tell the user.
        """
        return judge_answer(self._gate, answer, can_retry=False).audit

    def status_line(self) -> str:
        """Give the line that tells the model the turn's source, its risk and the mode."""
        return self._gate.view.status_line()

    def end(self) -> None:
        """Clear the working state, withdraw the calls that wait, and end the grants for this conversation.

        The trace stays, and so do the claims that keep writes from repeating.
        """
        log, guardrails = self._gate.log, self._gate.guardrails
        if not self._gate.is_off:
            guardrails.pipeline.run("at_end", self._gate.view)
            log.trace("end", {})
        for branch in {log.branch, *forget_branches(log.store, log.user_id, log.id)}:
            key = replace(log, branch=branch).key
            guardrails.approvals.withdraw_all(key)
            guardrails.grants.end_conversation(key)
            forget_seen(log.store, key)
            authors.forget(log.store, key)
            log.journal.clear(key)
