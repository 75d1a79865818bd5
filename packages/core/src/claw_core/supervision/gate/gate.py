"""The gate of one run: it judges each call before it runs, and records how it ended."""

import functools
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from claw_core.attachment import Attachment
from claw_core.binary import without_binary
from claw_core.errors import StoreError
from claw_core.outcome import Denied, Done, Failed, Outcome, Unconfirmed, outcome_as_data
from claw_core.redaction import redact, redact_value
from claw_core.sans_io import Operation
from claw_core.serialization import TOO_DEEP, encodable, is_too_deep
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approvals import Approvals
from claw_core.supervision.gate.grants import Grants
from claw_core.supervision.gate.idempotency import Claim, call_fingerprint
from claw_core.supervision.gate.intent_reader import IntentReader
from claw_core.supervision.gate.meter import Meter
from claw_core.supervision.gate.outages import note_outage
from claw_core.supervision.gate.verdict_record import verdict_fields
from claw_core.supervision.intent import IntentModel, intent_of
from claw_core.supervision.policy.hooks import CallCheck, CallResult, Pipeline, SessionView, verdict_on
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.policy.rules import Policy
from claw_core.supervision.policy.trust import Trust
from claw_core.supervision.provenance import observations_of_call
from claw_core.supervision.risk import assess
from claw_core.supervision.state.events import CallEnded, call_key, write_started
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.summary import note_result
from claw_core.supervision.verdict import Action, Decision, Verdict
from claw_core.tool import Tier, ToolCall

Approver = Callable[[ToolCall, Verdict], bool | Decision | Awaitable[bool | Decision]]
GroupApprover = Callable[[list[Approval]], bool | Decision | Awaitable[bool | Decision]]

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class Guardrails:
    """What all the gates of one supervisor share."""

    mode: str
    policy: Policy
    pipeline: Pipeline
    approvals: Approvals
    grants: Grants
    meter: Meter
    approver: Approver | None
    group_approver: GroupApprover | None
    intent_model: IntentModel | None
    intent_seconds: float
    trust: Trust
    idle_seconds: float
    #: Whether the pipeline asks where calls come from. If it does not, nobody needs the intent model's answer.
    checks_provenance: bool
    #: Whether the pipeline runs the application's own functions, which may take long.
    has_applications_code: bool


class Gate:
    def __init__(
        self,
        guardrails: Guardrails,
        log: SessionLog,
        peer: Peer | None,
        intent_model: IntentModel | None = None,
    ) -> None:
        """`peer` is the agent for which the run is made, if any. `intent_model` replaces the supervisor's."""
        self.guardrails = guardrails
        self.log = log
        self.peer = peer
        self.intent_model = intent_model or guardrails.intent_model
        self.view = SessionView(log, guardrails.mode)
        self.is_off = guardrails.mode == "off"
        self.enforces = guardrails.mode == "enforce"
        #: Whether claw adds its own lines to what the model reads.
        self.speaks = guardrails.mode in ("advise", "enforce")

    def run_hooks(self, point: str, subject: object) -> list[str]:
        """Gives a sentence for each hook that failed."""
        with self.log.store.unbatched() if self.guardrails.has_applications_code else nullcontext():
            return self.guardrails.pipeline.run(point, subject)

    def review(self, call: ToolCall) -> Operation[Verdict]:
        """Outside the mode "enforce" the action is "allow", whatever the reasons say."""
        is_unreadable = not call.origin and is_too_deep(call.arguments)
        call = readable(self.log.as_users(call))
        if self.is_off:
            return Verdict(Action.ALLOW, assess(call).tier)
        check = CallCheck(self.view, call, call.tier or Tier.WRITE)
        try:
            self.log.journal.repair_gaps(self.log.key)
            if is_unreadable:
                check.deny(TOO_DEEP)
            yield from self._ask_intent_model(call)
            started = time.time_ns()
            check.objections += self.run_hooks("before_call", check)
            verdict, grant_ids = self._after_grants(check)
            # Nobody should be asked about a call that could not run.
            if verdict.action is not Action.DENY and (refusal := self.guardrails.meter.refusal(call)):
                verdict = Verdict(Action.DENY, verdict.tier, (refusal,))
            if not self.intent_model and any(doubt.kind == "unrequested" for doubt in verdict._doubts):
                _suggest_intent_model()
            self.log.trace(
                "verdict",
                verdict_fields(check, verdict, grant_ids, self.guardrails.policy),
                started,
                call.user_id,
            )
        except StoreError as error:
            logger.error("%s", error)
            verdict = Verdict(Action.DENY, check.tier, (f"Supervision cannot work. {error}",))
            if self.enforces:
                note_outage(self.log)
        return verdict if self.enforces else replace(verdict, action=Action.ALLOW)

    def _after_grants(self, check: CallCheck) -> tuple[Verdict, list[str]]:
        """Also gives the ids of the grants that have lifted a reason."""
        verdict = check.verdict
        if verdict.action is not Action.ASK:
            return verdict, []
        standing, ids = self.guardrails.grants.lift(
            verdict._doubts, check.call, check.tier, self.log.key, self.peer
        )
        return replace(verdict_on(check.tier, standing), _is_granted=bool(ids)), ids

    def _ask_intent_model(self, call: ToolCall) -> Operation[None]:
        # The model never sees a peer's message, so it cannot say what a peer asked for.
        if (
            not self.intent_model
            or not self.guardrails.checks_provenance
            or self.peer
            or self.log.is_stateless
        ):
            return
        tier = self._tier_of(call)
        if tier > Tier.READ_ONLY:
            reader = IntentReader(self.intent_model, self.guardrails.intent_seconds, self.log)
            yield from reader.read(call, tier)

    def reserve(self, call: ToolCall, tier: Tier) -> bool:
        """If the user's request covers one call only, note that this one means to be it, and say so."""
        call = readable(self.log.as_users(call))
        with self.log.state() as state:
            is_once = state.provenance.tainted_by is not None and intent_of(state, call, tier).is_once
        if is_once:
            with self.log.store.unbatched():  # The next review must see what other workers have reserved.
                self.log.append(write_started(call))
        return is_once

    def record(
        self,
        call: ToolCall,
        outcome: Outcome,
        *,
        ran: bool = True,
        verdict: Verdict | None = None,
        claim: Claim | None = None,
        started_ns: int | None = None,
        has_attachments: bool = False,
        is_sub_agents: bool = False,
    ) -> None:
        """Note how a call has just ended. `ran` is false if it is known not to have reached its tool.

        The last two say what the outcome of the application's own tool cannot: that an image or a file came with
        the result, and that a model wrote it.
        """
        call, pipeline = self.log.as_users(call), self.guardrails.pipeline
        ran = ran and isinstance(outcome, Done | Failed | Unconfirmed)
        self.on_outcome(call, outcome, verdict.tier if verdict else None, ran=ran)
        if self.is_off:
            return
        with self.log.noting():
            self.log.traces.expect_add(self.log.key)
            is_trusted = self.guardrails.trust.trusts(call)
            self.add_call(
                call,
                outcome,
                ran=ran,
                verdict=verdict,
                claim=claim,
                started_ns=started_ns,
                is_trusted=is_trusted,
                has_attachments=has_attachments,
                is_sub_agents=is_sub_agents,
            )
        if ran and pipeline.has_hooks_at("after_call"):
            tier = verdict.tier if verdict else self._tier_of(readable(call))
            with self.log.noting():
                self.run_hooks("after_call", CallResult(self.view, call, tier, outcome))

    def on_outcome(self, call: ToolCall, outcome: Outcome, tier: Tier | None, *, ran: bool) -> None:
        """Every call passes here as it ends or pauses its run, in every mode. A cassette wraps it."""

    def add_call(
        self,
        call: ToolCall,
        outcome: Outcome,
        *,
        ran: bool = True,
        verdict: Verdict | None = None,
        claim: Claim | None = None,
        started_ns: int | None = None,
        is_trusted: bool = False,
        has_attachments: bool = False,
        is_sub_agents: bool = False,
    ) -> None:
        """Add a call to the session and the trace. One from a history may be forged, and is never trusted."""
        log = self.log
        call = readable(log.as_users(call))
        state, shown = outcome_as_data(outcome)["outcome"], None
        if isinstance(outcome, Done):
            shown = outcome.value if call.origin else encodable(outcome.value)
            if not call.origin and reads_as_error(shown, call.arguments.values()):
                state = "failed"
        elif isinstance(outcome, Failed | Unconfirmed) and ran:
            shown = outcome.message  # Only a tool that ran brings words from outside.
        tier = verdict.tier if verdict else self._tier_of(call)
        if self.enforces and isinstance(outcome, Done) and not is_sub_agents:
            note_result(log, call, tier, shown, self.guardrails.idle_seconds)
        has_attachments = has_attachments or (isinstance(outcome, Done) and bool(outcome.attachments))
        if isinstance(outcome, Done) and outcome.content:  # The model reads this, and not the value.
            parts = [without_binary(part) for part in outcome.content if not isinstance(part, Attachment)]
            shown = parts[0] if len(parts) == 1 else parts
        if not log.is_stateless:
            advice = verdict.reasons if verdict and self.guardrails.mode == "advise" else ()
            log.append(
                CallEnded(
                    known_as=[call_key(call)],
                    tool=call.provider_name or call.name,
                    description=call.description[:200],
                    arguments=redact_value(call.arguments, 300),
                    tier=tier,
                    state=state,
                    advice=list(map(redact, advice)),
                    claim=[call_fingerprint(log.id, call), call.step, claim.key] if claim else None,
                    observations=observations_of_call(
                        call,
                        tier,
                        shown,
                        is_result=isinstance(outcome, Done),
                        is_trusted=is_trusted,
                        has_attachments=has_attachments,
                        is_sub_agents=is_sub_agents,
                    ),
                )
            )
        reasons = [redact(outcome.reason)] if isinstance(outcome, Denied) else []
        fields = {"tool": call.name, "call_id": call.id, "state": state, "reasons": reasons}
        log.trace("call", fields | log.traces.content(shown), started_ns, call.user_id)

    def _tier_of(self, call: ToolCall) -> Tier:
        return self.guardrails.policy.tier_of(call) or assess(call).tier


def readable(call: ToolCall) -> ToolCall:
    """A hosted tool's arguments are checked JSON. The user's own tools take any value."""
    if call.origin:
        return call
    if is_too_deep(call.arguments):
        return replace(call, arguments={})
    return replace(call, arguments=encodable(call.arguments))


@functools.cache
def _suggest_intent_model() -> None:
    """Once in a process."""
    logger.warning(
        "A call asks because claw's English rules found no request for it. A model reads requests far better, "
        "in any language: pass intent_model=your_model to SupervisionHandler, SupervisionMiddleware, supervise, "
        "ClawCapability or Supervisor."
    )
