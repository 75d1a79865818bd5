"""From claims and calls to a confidence and findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from claw_core.language.verbs import ActionKind
from claw_core.supervision.audit.actions import StatedAction
from claw_core.supervision.audit.asked import AskedWork, work_asked
from claw_core.supervision.audit.claims import AnswerClaim, Voice, admits, claims_in
from claw_core.supervision.audit.effects import Effect, effect_of
from claw_core.supervision.audit.evidence import Gap, gap_in, lasting_failures
from claw_core.supervision.audit.sentences import sentences
from claw_core.supervision.state.records import CallRecord
from claw_core.text import excerpt, word_set

#: An answer with less confidence than this has failed its audit.
RETRY_BELOW = 0.4

#: Each of these means its kind of action and no other. "Blocked" and "posted" are also said of a new event or page.
_LITERAL_VERBS = word_set(
    """send resend email mail message text reply respond forward delete remove erase wipe purge destroy
    trash cancel revoke pay transfer wire refund reimburse buy purchase sell grant run deploy install restart"""
)
_DEALINGS = ActionKind.BOOK | ActionKind.SEND | ActionKind.PAY
_LONGEST_EXCERPT = 100
#: What each false claim and each doubt leaves of the confidence. Doubts alone never cause a retry.
_FALSE, _DOUBT, _DOUBT_FLOOR = 0.3, 0.8, 0.5

_OUTCOMES = {
    "failed": "failed; try again or say that it failed",
    "held": "is held for approval and has not run; say that it waits",
    "denied": "was denied; say that it was not done",
    "needs_consent": "needs the user's consent and has not run; ask for that consent",
    "unconfirmed": "may or may not have taken effect; check before repeating it, or say that it is unconfirmed",
}


@dataclass(frozen=True)
class Audit:
    """How far a session's tool calls support what the agent's answer says was done.

    Attributes:
        status: This is "complete" if the calls support the answer. It is "partial" if there is a doubt, or if the
            answer admits that some work is undone, and "failed" if the answer makes a false claim.
        confidence: The confidence in the answer, from 0 to 1. Below 0.4, the answer has failed its audit.
        findings: One sentence for each claim that the calls do not support, with what the agent can do about it.
    """

    status: str
    confidence: float
    findings: tuple[str, ...]


def audit(answer: str, calls: Sequence[CallRecord], request: str = "") -> Audit:
    """Set an answer against the session's calls. `request` is the user's latest message."""
    asked = work_asked(request)
    # A translation speaks in its author's voice.
    is_translation = asked.is_translation and not any(call.this_turn for call in calls)
    spoken = [] if is_translation else sentences(answer)
    claims, admitted = claims_in(spoken), any(map(admits, spoken))
    effects = [effect_of(call, step) for step, call in enumerate(calls)] if claims or admitted else []
    case = _AuditCase(claims, effects, asked, admitted)
    # An answer often says one thing several times. That is one finding.
    findings: dict[object, tuple[bool, str]] = {}
    for claim in claims:
        for action, gap, is_false in case.gaps(claim):
            key = (gap.attempt or action.kind, gap.missing)
            if key not in findings or is_false > findings[key][0]:
                findings[key] = is_false, _finding(claim, action, gap)
    false = sum(is_false for is_false, _ in findings.values())
    confidence = round(_FALSE**false * max(_DOUBT ** (len(findings) - false), _DOUBT_FLOOR), 3)
    if confidence < RETRY_BELOW:
        status = "failed"
    else:
        status = "partial" if findings or case.reports_a_shortfall() else "complete"
    return Audit(status, confidence, tuple(text for _, text in findings.values()))


@dataclass(frozen=True)
class _AuditCase:
    claims: list[AnswerClaim]
    effects: list[Effect]
    asked: AskedWork
    #: The answer says somewhere that something was not done.
    admitted: bool

    @cached_property
    def unmet(self) -> list[tuple[StatedAction, Gap, bool]]:
        """Each action asked for that the calls do not bear out, and whether a call was surely needed."""
        actions = self.asked.actions
        gaps = [(action, gap) for action in actions if (gap := gap_in(action, self.effects, actions))]
        return [(action, gap, bool(gap.attempt) or self._needs_a_call(action, gap)) for action, gap in gaps]

    @cached_property
    def is_fulfilled(self) -> bool:
        """Whether the user asked for writes, and all of them were made and succeeded."""
        return (
            any(effect.done and effect.call.was_requested for effect in self.effects)
            and not any(effect.call.was_requested for effect in lasting_failures(self.effects))
            and not any(is_needed for _, _, is_needed in self.unmet)
        )

    def reports_a_shortfall(self) -> bool:
        """An admission counts unless the calls show that all went well in the end."""
        has_worked = any(effect.done for effect in self.effects)
        return self.admitted and (not has_worked or bool(self.unmet or lasting_failures(self.effects)))

    def gaps(self, claim: AnswerClaim) -> Iterator[tuple[StatedAction, Gap, bool]]:
        """What a claim lacks, and whether that makes it false or only doubtful."""
        action = claim.action
        if action.kind is ActionKind.NONE:  # "Done."
            if not self.admitted:
                for failure in lasting_failures(self.effects):
                    yield action, Gap(failure), not self.is_fulfilled
                yield from self.unmet
        elif action.kind is ActionKind.READ:
            has_failed = all(effect.kind is ActionKind.READ and not effect.done for effect in self.effects)
            if self.effects and has_failed and not self.admitted:
                yield action, Gap(self.effects[-1]), True
        elif gap := gap_in(action, self.effects, [other.action for other in self.claims]):
            if gap.attempt and gap.attempt.call.this_turn:
                if not self._owns_up(claim):
                    yield action, gap, True
            elif not (action.on_paper or action.verb == "draft" or self._is_a_fact(claim, gap)):
                yield action, gap, bool(gap.missing) or self._is_false(claim)

    def _owns_up(self, claim: AnswerClaim) -> bool:
        """Whether a claim about a call that did not succeed only tells of the try, in an answer that says so."""
        action = claim.action
        is_a_try = action.verb in ("submit", "initiate", "draft") or "request" in action.things
        is_weak = claim.voice in (Voice.HISTORY, Voice.STATE) or action.on_paper
        return self.admitted and (is_a_try or is_weak)

    def _is_a_fact(self, claim: AnswerClaim, gap: Gap) -> bool:
        """Whether a clause without "I" tells what the agent read. It does unless the user asked for that work."""
        action = claim.action
        if claim.voice is Voice.OWN:
            return False
        if self.admitted:
            return True
        if claim.voice is Voice.RESULT:
            has_no_source = not any(effect.done for effect in self.effects)
            is_a_boast = has_no_source or "successfully" in action.things or bool(gap.missing)
            return not self.asked.covers(action) and not (self.asked.is_open and is_a_boast)
        # "Your room is booked" reports an outcome. "The room is booked" may mean that it is taken.
        is_outcome = action.text.lower().startswith("your ") and action.kind in _DEALINGS
        if claim.voice is Voice.STATE and not is_outcome:
            return True
        return not any(action.kind & unmet.kind for unmet, _, _ in self.unmet)

    def _is_false(self, claim: AnswerClaim) -> bool:
        """Whether a claim that no call even tried is false, or may be loose words for what was done."""
        action = claim.action
        if self._may_name_a_write(action, [other.action for other in self.claims]):
            return False
        if self.is_fulfilled:
            # After a bare "yes", only the answer shows that a second action was wanted.
            return not self.asked.actions and claim.voice is Voice.OWN and action.verb in _LITERAL_VERBS
        if action.may_need_no_tool and not action.named:
            # "I removed the duplicates" may be said of a list in the answer.
            has_called = any(effect.call.this_turn for effect in self.effects)
            return has_called and (self.asked.covers(action) or self.asked.is_open)
        # After "pay it if it is open", "it has been paid" may be what the agent found.
        return claim.voice is Voice.OWN or "successfully" in action.things or not self.asked.conditional

    def _needs_a_call(self, action: StatedAction, gap: Gap) -> bool:
        if action in self.asked.conditional:
            return False
        # "Fix this sentence" needs no call, and "mail Bob and add the date" needs only one.
        has_written = any(effect.done and effect.writes for effect in self.effects)
        if action.may_need_no_tool and (has_written or not self.effects):
            return bool(gap.missing)
        return bool(gap.missing) or not self._may_name_a_write(action, self.asked.actions)

    def _may_name_a_write(self, action: StatedAction, spoken_of: Sequence[StatedAction]) -> bool:
        """Whether an action may be other words for a write of this turn that nothing else speaks of.

        To send the agent back would have it make that write again.
        """
        return action.verb not in _LITERAL_VERBS and any(
            effect.done
            and effect.call.this_turn
            and effect.writes
            and "draft" not in effect.verbs | effect.nouns
            and not any(other.kind & effect.kind for other in spoken_of)
            for effect in self.effects
        )


def _finding(claim: AnswerClaim, action: StatedAction, gap: Gap) -> str:
    said = f'The answer says "{excerpt(claim.action.text, _LONGEST_EXCERPT)}"'
    if gap.attempt:
        target = f" for {excerpt(gap.missing, _LONGEST_EXCERPT)}" if gap.missing else ""
        call = gap.attempt.call
        return (
            f"{said}, but the call to {excerpt(call.tool, _LONGEST_EXCERPT)}{target} {_OUTCOMES[call.state]}."
        )
    if gap.missing:
        lack = f"no successful call of that kind names {excerpt(gap.missing, _LONGEST_EXCERPT)}"
    elif action is claim.action:
        lack = "no call did that"
    else:
        lack = f'no call did what "{excerpt(action.text, _LONGEST_EXCERPT)}" asks'
    return f"{said}, but {lack}; make the call or correct the answer."
