"""Taking in messages and other text, and judging the answer."""

import logging
import time
from dataclasses import dataclass
from uuid import uuid4

from claw_core.errors import StoreError
from claw_core.redaction import redact, redact_whole
from claw_core.serialization import digest
from claw_core.supervision import markers
from claw_core.supervision.audit import RETRY_BELOW, Audit
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.gate.idempotency import ANSWER_ATTEMPTS
from claw_core.supervision.gate.jobs import Job, calls_of_earlier_attempts
from claw_core.supervision.gate.outages import note_outage
from claw_core.supervision.intent import visible_text
from claw_core.supervision.policy.hooks import AnswerCheck, MessageCheck
from claw_core.supervision.provenance import observations_of
from claw_core.supervision.risk import assess_text
from claw_core.supervision.session import authors
from claw_core.supervision.state.events import (
    AnswerJudged,
    AnswerShown,
    MessageHeard,
    MessageStopped,
    UntrustedTextRead,
)
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier

logger = logging.getLogger("claw")

_LONGEST_MESSAGE = 50_000
_STORE_FAILS = "Supervision cannot work, because its store fails. See the log, and check CLAW_STORE."


@dataclass(frozen=True, slots=True)
class Incoming:
    """A message that is to start a turn."""

    text: str
    source: str
    #: A message with the id of an earlier one is an edit of that one.
    id: str | None = None
    sender: str | None = None
    broadcast_to: str | None = None
    #: The words in which the framework stores it, if they are not the user's.
    stored_as: str | None = None
    #: Whether it was found in a history, after its turn had begun.
    is_history: bool = False
    #: The assistant's answer before it in the history. With None, it follows the last answer that was judged.
    follows: str | None = None


def add_message(gate: Gate, message: Incoming) -> Verdict:
    """Start a turn after the session's tip, unless a hook stops the message."""
    if gate.is_off:
        return Verdict(Action.ALLOW, Tier.READ_ONLY)
    check = MessageCheck(gate.view, message.text, message.source, message.sender, message.broadcast_to)
    check._peer = gate.peer
    with gate.log.noting():
        gate.log.traces.expect_add(gate.log.key)
        objections = _judge_message(gate, message, check)
        if not message.is_history:
            gate.log.store.flush()  # A message that the store cannot take is stopped.
        action = Action.DENY if objections and gate.enforces else Action.ALLOW
        return Verdict(action, check.tier, tuple(objections))
    return store_failure(gate)


def store_failure(gate: Gate) -> Verdict:
    """The verdict on a message that the store could not take."""
    if gate.enforces:
        note_outage(gate.log)
    return Verdict(Action.DENY if gate.enforces else Action.ALLOW, Tier.READ_ONLY, (_STORE_FAILS,))


def _judge_message(gate: Gate, message: Incoming, check: MessageCheck) -> list[str]:
    log, text = gate.log, message.text
    message_id, text_key = message.id or uuid4().hex, digest(text)
    anchor = digest(message_id, text_key)
    with log.state() as state:
        parent, earlier = state.tip, state.standing.get(message_id)
        if anchor in state.stopped:
            return state.stopped[anchor]
        if earlier and earlier.text_key == text_key:
            return []
        same = state.turns.anchors.get(anchor)
        if same and log.tip is not None and state.turns.parent(same) == parent:
            log.tip = same
            return []
        turn = uuid4().hex if message_id in state.turns else message_id
        shown = state.dialogue.last_answer if message.follows is None else _as_shown(message.follows)

    check.objections += gate.run_hooks("before_message", check)
    reasons = list(map(redact, check.objections))
    log.trace("message", {"source": check.source, "reasons": reasons, **log.traces.content(text)})
    if check.speaks_for_user or not message.is_history:
        authors.note(log, text, message.id, check.source, is_user=check.speaks_for_user)
    known_as = [message_id, text_key]
    if message.stored_as not in (None, text):
        stored_key = digest(message.stored_as)
        known_as += [stored_key, rewrite_key(digest(message_id, stored_key))]
    if reasons and gate.enforces:
        log.append(MessageStopped(reasons=reasons, known_as=known_as))
        return reasons

    observations, job = None, Job.of(log)
    briefing = job and job.briefing
    is_event = bool(briefing and briefing["prompt"] == text_key)
    if briefing and is_event:  # Of this message, only the application's instruction has any authority.
        text, check.source, check.speaks_for_user = briefing["instruction"], "cron", True
        check.tier = assess_text(text).tier
    elif gate.peer and gate.peer.tools and text == gate.peer.prompt:
        # The owner lets this peer ask for some tools, and the gate refuses it all others.
        add_untrusted(log, gate.peer.context, "from another agent")
        text, check.speaks_for_user = gate.peer.request, True
    elif check.source == "agent" and not check.speaks_for_user:
        observations = observations_of("message", text, fetched=True) | {"taints": True}
    log.append(
        MessageHeard(
            id=turn,
            parent=parent,
            revokes=[earlier.turn] if earlier else [],
            known_as=known_as,
            text=redact_whole(text[:_LONGEST_MESSAGE]),
            source=check.source,
            speaks_for_user=check.speaks_for_user,
            risk=check.tier,
            status=check.status,
            observations=observations,
            is_history=message.is_history,
            # A schedule has not read the answer, and an edit was not written in reply to it.
            shown=shown if check.source == "user" and not (earlier and message.follows is None) else "",
        )
    )
    if log.tip is not None:
        log.tip = turn
    if briefing and is_event:
        log.append(UntrustedTextRead(observations=briefing["observations"], origin="in the event"))
    return reasons


def rewrite_key(anchor: str | None) -> str:
    """Marks a text that stands under a user's message's id, and is known to be no edit of theirs."""
    return digest("rewritten", anchor)


def _as_shown(answer: str) -> str:
    return str(redact_whole(visible_text(answer)))


def add_untrusted(log: SessionLog, text: str, origin: str) -> None:
    """Take in untrusted text that came by no tool. `origin` finishes a sentence, as "from a retriever" does."""
    if not text.strip():
        return
    with log.noting():
        with log.state(on_any_line=True) as state:
            is_known = digest(text) in state.known
        if not is_known:
            observations = observations_of("text", text, fetched=True)
            log.append(UntrustedTextRead(observations=observations, origin=origin, known_as=[digest(text)]))


@dataclass(frozen=True, slots=True)
class Ruling:
    """What becomes of an answer: it goes out, is tried again, or goes out marked.

    Attributes:
        audit: How far the session's calls bear the answer out.
        feedback: If this is not empty, show it to the model after the answer, and have it try again.
            Keep neither in the history.
        warning: If this is not empty, add it to the end of the answer.
    """

    audit: Audit
    feedback: str = ""
    warning: str = ""


def judge_answer(gate: Gate, answer: str, *, can_retry: bool) -> Ruling:
    check = AnswerCheck(gate.view, answer)
    if gate.is_off:
        return Ruling(check.audit)
    try:
        with gate.log.store.batched():
            _audit(gate, check)
            feedback = _count_attempt(gate.log, check) if can_retry and gate.enforces else ""
            if not feedback:
                gate.log.append(AnswerShown(text=_as_shown(answer)))
            gate.log.store.flush()
        if feedback:
            return Ruling(check.audit, feedback=feedback)
    except StoreError as error:
        logger.error("%s", error)
        check.doubt("The answer could not be checked, because the store failed.", 0.0)
    fails = gate.enforces and check.audit.confidence < RETRY_BELOW
    return Ruling(check.audit, warning=markers.WARNING if fails else "")


def _audit(gate: Gate, check: AnswerCheck) -> None:
    started = time.time_ns()
    check._calls_of_earlier_attempts = calls_of_earlier_attempts(gate.log)
    for failure in gate.run_hooks("after_answer", check):
        check.doubt(failure, 0.0)
        check.may_retry = False  # The agent cannot repair a hook.
    audit = check.audit
    fields = {
        "status": audit.status,
        "confidence": audit.confidence,
        "reasons": list(map(redact, audit.findings)),
    }
    gate.log.trace("audit", fields | gate.log.traces.content(check.text), started)


def _count_attempt(log: SessionLog, check: AnswerCheck) -> str:
    """The feedback for another attempt, if there is to be one."""
    feedback = ""
    if check.may_retry and check.audit.confidence < RETRY_BELOW:
        with log.state() as state:
            feedback = markers.feedback(check.audit.findings, state.failed_answers + 2, ANSWER_ATTEMPTS)
        log.trace("message", {"source": "system", "reasons": [], **log.traces.content(feedback)})
    log.append(AnswerJudged(is_retried=bool(feedback)))
    return feedback
