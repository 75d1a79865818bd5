"""Turning messages, results and other text into a session's events."""

from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import uuid4

from claw_core import recording
from claw_core.outcome import Denied, Done, Failed, Outcome, Unconfirmed, outcome_as_data
from claw_core.redaction import redact, redact_value, redact_whole
from claw_core.serialization import digest, encodable, is_too_deep
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.conversation import authors
from claw_core.supervision.conversation.peers import current_peer
from claw_core.supervision.gate.claims import Claim
from claw_core.supervision.gate.keys import call_fingerprint
from claw_core.supervision.policy.hooks import CallResult, MessageCheck
from claw_core.supervision.provenance.destinations import destinations_of
from claw_core.supervision.provenance.observations import observations_of
from claw_core.supervision.risk import assess
from claw_core.supervision.state.records import Observations
from claw_core.supervision.verdict import Action, Verdict
from claw_core.text import word_set
from claw_core.tool import Tier, ToolCall

if TYPE_CHECKING:
    from claw_core.supervision.conversation.session import Session

#: Those of claw's own tools that bring nothing from outside.
INWARD_TOOLS = word_set(
    """claw_list_tools claw_authorize arc_expand_intent arc_classify_risk arc_derive_completion
    arc_audit_completion arc_explain_trace"""
)
_LONGEST_MESSAGE = 50_000
_STORE_FAILS = "Supervision cannot work, because its store fails. See the log, and check CLAW_STORE."


def take_message(
    check: MessageCheck, message_id: str | None, *, stored_as: str | None = None, is_history: bool = False
) -> Verdict:
    """Start a turn after the session's tip. A message with the id of an earlier one is an edit of that one."""
    session = check.session
    if session.supervisor.mode == "off":
        return Verdict(Action.ALLOW, check.tier)
    with session.noting():
        objections = _judge_message(check, message_id, stored_as, is_history)
        action = Action.DENY if objections and session.enforces else Action.ALLOW
        return Verdict(action, check.tier, tuple(objections))
    return store_failure(session)


def store_failure(session: "Session") -> Verdict:
    """The verdict on a message that the store could not take."""
    return Verdict(Action.DENY if session.enforces else Action.ALLOW, Tier.READ_ONLY, (_STORE_FAILS,))


def _judge_message(
    check: MessageCheck, given_id: str | None, stored_as: str | None, is_history: bool
) -> list[str]:
    session, supervisor, text = check.session, check.session.supervisor, check.text
    message_id, text_key = given_id or uuid4().hex, digest(text)
    anchor = digest(message_id, text_key)
    with session.memory() as memory:
        parent, earlier = memory.tip, memory.standing.get(message_id)
        if anchor in memory.stopped:
            return memory.stopped[anchor]
        if earlier and earlier.text_key == text_key:
            return []
        same = memory.turns.anchors.get(anchor)
        if same and session.tip is not None and memory.turns.parent(same) == parent:
            session.tip = same
            return []
        turn = uuid4().hex if message_id in memory.turns else message_id
    check.objections += supervisor.pipeline.run("before_message", check)
    reasons = list(map(redact, check.objections))
    session.trace("message", {"source": check.source, "reasons": reasons, **supervisor.trace.content(text)})
    if check.speaks_for_user or not is_history:
        authors.note(session, text, given_id, check.source, is_user=check.speaks_for_user)
    known_as = [message_id, text_key]
    if stored_as not in (None, text):
        known_as.append(digest(stored_as))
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
        id=turn,
        parent=parent,
        is_history=is_history,
        revokes=[earlier.turn] if earlier else [],
        known_as=known_as,
        text=redact_whole(text[:_LONGEST_MESSAGE]),
        source=check.source,
        speaks_for_user=check.speaks_for_user,
        risk=check.tier,
        status=check.status,
        sightings=observations_of("message", text, fetched=True) | {"taints": True} if is_peers else None,
    )
    if session.tip is not None:
        session.tip = turn
    return reasons


def readable(call: ToolCall) -> ToolCall:
    """A hosted tool's arguments are checked JSON. The user's own tools take any value."""
    if call.origin:
        return call
    if is_too_deep(call.arguments):
        return replace(call, arguments={})
    return replace(call, arguments=encodable(call.arguments))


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
    """Note how a call has just ended. `ran` is false if it is known not to have reached its tool."""
    supervisor, call = session.supervisor, session.own(call)
    ran = ran and isinstance(outcome, Done | Failed | Unconfirmed)
    tier = verdict.tier if verdict else None
    recording.current.note(call, outcome, tier, ran=ran)
    if supervisor.mode == "off":
        return
    with session.noting():
        add_call(session, call, outcome, ran=ran, verdict=verdict, claim=claim, started_ns=started_ns)
    if ran and supervisor.pipeline.has_hooks_at("after_call"):
        result = CallResult(session, call, tier or _tier_of(session, readable(call)), outcome)
        with session.noting():
            supervisor.pipeline.run("after_call", result)


def add_call(
    session: "Session",
    call: ToolCall,
    outcome: Outcome,
    *,
    ran: bool = True,
    verdict: Verdict | None = None,
    claim: Claim | None = None,
    started_ns: int | None = None,
) -> None:
    """Add a call to the session and the trace, whether it has just ended or comes from a history."""
    supervisor, call = session.supervisor, readable(session.own(call))
    state, shown = outcome_as_data(outcome)["outcome"], None
    if isinstance(outcome, Done):
        shown = outcome.value if call.origin else encodable(outcome.value)
        if not call.origin and reads_as_error(shown, call.arguments.values()):
            state = "failed"
    elif isinstance(outcome, Failed | Unconfirmed) and ran:  # Only a tool that ran brings words from outside.
        shown = outcome.message
    if not session.is_blind:
        tier = verdict.tier if verdict else _tier_of(session, call)
        session.append(
            type="call",
            known_as=[digest(call.id, call.name)],
            tool=call.provider_name or call.name,
            description=call.description[:200],
            arguments=redact_value(call.arguments, 300),
            tier=tier,
            state=state,
            advice=list(map(redact, verdict.reasons)) if verdict and supervisor.mode == "advise" else [],
            claim=[call_fingerprint(session.id, call), call.step, claim.key] if claim else None,
            sightings=_sightings(call, tier, shown, is_result=isinstance(outcome, Done)),
        )
    reasons = [redact(outcome.reason)] if isinstance(outcome, Denied) else []
    fields = {"tool": call.name, "call_id": call.id, "state": state, "reasons": reasons}
    session.trace("call", fields | supervisor.trace.content(shown), started_ns, call.user_id)


def _tier_of(session: "Session", call: ToolCall) -> Tier:
    return session.supervisor.policy.tier_of(call) or assess(call).tier


def _sightings(call: ToolCall, tier: Tier, shown: object, *, is_result: bool) -> Observations:
    writes = tier > Tier.READ_ONLY
    is_raw = not is_result or (not writes and bool(destinations_of(call, tier)))
    name = call.provider_name or call.name
    return observations_of(name, shown, fetched=is_raw, written=call.arguments if writes else None)


def observe(session: "Session", text: str, origin: str) -> None:
    """Untrusted text that came by no tool. `origin` finishes a sentence, as "from a retriever" does."""
    with session.noting():
        if text.strip() and not _knows(session, digest(text)):
            session.append(
                type="text",
                sightings=observations_of("text", text, fetched=True),
                origin=origin,
                known_as=[digest(text)],
            )


def _knows(session: "Session", mark: str) -> bool:
    with session.memory(on_any_line=True) as memory:
        return mark in memory.known
