"""Turning messages, results and other text into a session's events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import uuid4

from claw_core import tape
from claw_core.outcome import Denied, Done, Failed, Outcome, outcome_as_data
from claw_core.redaction import redact, redact_value
from claw_core.store import KEPT_FOR
from claw_core.supervision.audit import reads_as_error, work_reported
from claw_core.supervision.conversation.peers import current_peer
from claw_core.supervision.flow.destinations import destinations_of
from claw_core.supervision.flow.kinds import known_nouns
from claw_core.supervision.flow.sightings import Sightings, sight
from claw_core.supervision.gate.claims import Claim
from claw_core.supervision.gate.keys import twin_key
from claw_core.supervision.policy.hooks import MessageCheck
from claw_core.supervision.risk import assess
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall
from claw_core.values import digest, encodable
from claw_core.words import word_set

if TYPE_CHECKING:
    from claw_core.supervision.conversation.session import Session

#: Those of claw's own tools that bring nothing from outside.
INWARD_TOOLS = word_set(
    """claw_list_tools claw_authorize arc_expand_intent arc_classify_risk arc_derive_completion
    arc_audit_completion arc_explain_trace"""
)
_LONGEST_MESSAGE = 50_000
_STORE_FAILS = "Supervision cannot work, because its store fails. See the log, and check CLAW_STORE."


def take_message(check: MessageCheck, message_id: str | None, *, is_history: bool = False) -> Verdict:
    session = check.session
    if session.supervisor.mode == "off":
        return Verdict(Action.ALLOW, check.tier)
    objections = [_STORE_FAILS]
    with session.noting():
        objections = _judge_message(check, message_id or uuid4().hex, is_history)
    return Verdict(
        Action.DENY if objections and session.enforces else Action.ALLOW, check.tier, tuple(objections)
    )


def _judge_message(check: MessageCheck, message_id: str, is_history: bool) -> list[str]:
    session, supervisor, text = check.session, check.session.supervisor, check.text
    with session.memory() as memory:
        if message_id in memory.known:
            return memory.stopped.get(message_id, [])
    check.objections += supervisor.pipeline.run("before_message", check)
    reasons = list(map(redact, check.objections))
    session.trace("message", {"source": check.source, "reasons": reasons, **supervisor.trace.content(text)})
    if not (check.speaks_for_user or is_history):  # It may come back in a history, where no source is marked.
        supervisor.store.put("not-the-user", digest(session.user_id, text), check.source, KEPT_FOR)
    known_as = [message_id, digest(text)]
    if reasons and session.enforces:
        session.append(type="stopped", id=message_id, reasons=reasons, known_as=known_as)
        return reasons
    peer = current_peer()
    if peer and peer.tools and text == peer.prompt:
        # The owner lets this peer ask for some tools, and the gate refuses it all others.
        observe(session, peer.context, "from another agent")
        text, check.speaks_for_user = peer.request, True
    is_peers = check.source == "agent"
    session.append(
        type="message",
        id=message_id,
        known_as=known_as,
        text=redact(text[:_LONGEST_MESSAGE]),
        source=check.source,
        speaks_for_user=check.speaks_for_user,
        risk=check.tier,
        status=check.status,
        sightings=sight("message", text, fetched=True) | {"taints": True} if is_peers else None,
    )
    return reasons


def readable(call: ToolCall) -> ToolCall:
    """A hosted tool's arguments are checked JSON. The user's own tools take any value."""
    return call if call.origin else replace(call, arguments=encodable(call.arguments))


def take_call(
    session: "Session",
    call: ToolCall,
    outcome: Outcome,
    *,
    ran: bool = True,
    verdict: Verdict | None = None,
    claim: Claim | None = None,
    started_ns: int | None = None,
) -> None:
    supervisor, call = session.supervisor, session.own(call)
    tape.current.note(call, outcome, verdict.tier if verdict else None, ran=ran)
    if supervisor.mode == "off":
        return
    call = readable(call)
    state, shown = outcome_as_data(outcome)["outcome"], None
    if isinstance(outcome, Done):
        shown = outcome.value if call.origin else encodable(outcome.value)
        if not call.origin and reads_as_error(shown, call.arguments.values()):
            state = "failed"
    elif isinstance(outcome, Failed) and ran:  # Only a tool that ran brings words from outside.
        shown = outcome.message
    with session.noting():
        if not session.is_blind:
            tier = verdict.tier if verdict else supervisor.policy.tier_of(call) or assess(call).tier
            session.append(
                type="call",
                known_as=[digest(call.id, call.name)],
                tool=call.provider_name or call.name,
                description=call.description[:200],
                arguments=redact_value(call.arguments, 300),
                tier=tier,
                state=state,
                advice=list(map(redact, verdict.reasons)) if verdict and supervisor.mode == "advise" else [],
                claim=[twin_key(session.id, call), call.step, claim.key] if claim else None,
                sightings=_sightings(call, tier, shown, is_result=isinstance(outcome, Done)),
            )
        reasons = [redact(outcome.reason)] if isinstance(outcome, Denied) else []
        fields = {"tool": call.name, "call_id": call.id, "state": state, "reasons": reasons}
        session.trace("call", fields | supervisor.trace.content(shown), started_ns, call.user_id)


def _sightings(call: ToolCall, tier: Tier, shown: object, *, is_result: bool) -> Sightings:
    writes = tier > Tier.READ_ONLY
    is_raw = not is_result or (not writes and bool(destinations_of(call, tier)))
    name = call.provider_name or call.name
    return sight(name, shown, fetched=is_raw, written=call.arguments if writes else None)


def recall_message(session: "Session", text: str, source: str) -> None:
    """A message from a history that the application passed in, unless it is known."""
    with session.noting():
        if not _knows(session, digest(text)):
            source = session.supervisor.store.get("not-the-user", digest(session.user_id, text)) or source
            take_message(MessageCheck(session, text, source), None, is_history=True)


def recall_call(session: "Session", call: ToolCall, text: str, *, failed: bool) -> None:
    """A call from a history, unless it is known."""
    with session.noting():
        if call.name in INWARD_TOOLS:
            return
        if call.name == "claw_execute" and isinstance(inner := call.arguments.get("arguments", {}), Mapping):
            call = replace(call, name=str(call.arguments.get("name")), arguments=inner)
        if call.id is None or not _knows(session, digest(call.id, call.name)):
            take_call(session, call, Failed(text) if failed else Done(text))


def recall_answer(session: "Session", text: str) -> None:
    """An answer from a history. The calls behind it may have been trimmed, so it stands for them."""
    observe(session, text, "in an earlier answer")
    if work := work_reported(text):
        done = ["_".join([action.verb, *known_nouns(action.things)]) for action in work]
        with session.noting():
            session.append(type="reported", done=done, is_whole=not all(action.kind for action in work))


def observe(session: "Session", text: str, origin: str) -> None:
    """Untrusted text that came by no tool. `origin` finishes a sentence, as "from a retriever" does."""
    with session.noting():
        if text.strip() and not _knows(session, digest(text)):
            session.append(
                type="text",
                sightings=sight("text", text, fetched=True),
                origin=origin,
                known_as=[digest(text)],
            )


def _knows(session: "Session", mark: str) -> bool:
    with session.memory() as memory:
        return mark in memory.known
