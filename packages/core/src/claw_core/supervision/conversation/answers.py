"""What becomes of an answer: it goes out, is tried again, or goes out marked."""

import logging
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from claw_core.errors import StoreError
from claw_core.redaction import redact
from claw_core.supervision.audit import RETRY_BELOW, Audit
from claw_core.supervision.conversation import status
from claw_core.supervision.policy.builtin_hooks import ATTEMPTS
from claw_core.supervision.policy.hooks import AnswerCheck

if TYPE_CHECKING:
    from claw_core.supervision.conversation.session import Session

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class Ruling:
    audit: Audit
    #: To show the model, which then tries again. It is claw's, so it must not be kept in the history.
    feedback: str = ""
    #: To add to the answer.
    warning: str = ""


def rule_on(session: "Session", answer: str, *, can_retry: bool) -> Ruling:
    check = AnswerCheck(session, answer)
    if session.supervisor.mode == "off":
        return Ruling(check.audit)
    try:
        _judge(check)
        if can_retry and session.enforces and (feedback := _count_attempt(check)):
            return Ruling(check.audit, feedback=feedback)
    except StoreError as error:
        logger.error("%s", error)
        check.doubt("The answer could not be checked, because the store failed.", 0.0)
    fails = session.enforces and check.audit.confidence < RETRY_BELOW
    return Ruling(check.audit, warning=status.WARNING if fails else "")


def _judge(check: AnswerCheck) -> None:
    supervisor, started = check.session.supervisor, time.time_ns()
    for failure in supervisor.pipeline.run("after_answer", check):
        check.doubt(failure, 0.0)
        check.may_retry = False  # The agent cannot mend a hook.
    audit = check.audit
    fields = {
        "status": audit.status,
        "confidence": audit.confidence,
        "reasons": list(map(redact, audit.findings)),
    }
    check.session.trace("audit", fields | supervisor.trace.content(check.text), started)


def _count_attempt(check: AnswerCheck) -> str:
    """The feedback for another attempt, if there is to be one."""
    session, feedback = check.session, ""
    if check.may_retry and check.audit.confidence < RETRY_BELOW:
        with session.memory() as memory:
            feedback = status.feedback(check.audit.findings, memory.failed_answers + 2, ATTEMPTS)
        session.trace(
            "message", {"source": "system", "reasons": [], **session.supervisor.trace.content(feedback)}
        )
    session.append(type="answer", again=bool(feedback))
    return feedback
