"""From claims and calls to a confidence and findings."""

from collections.abc import Sequence
from dataclasses import dataclass

from claw_core.language.verbs import ActionKind
from claw_core.supervision.audit.actions import DESK_VERBS, LIGHT_VERBS, OUTSIDE_THINGS, StatedAction
from claw_core.supervision.audit.claims import AnswerClaim, Voice, admits, claims_in
from claw_core.supervision.audit.effects import Effect, Gap, effect_of
from claw_core.supervision.audit.evidence import gap_in, lasting_failures
from claw_core.supervision.audit.request import Ask, asks_in, gives_text_to_translate
from claw_core.supervision.audit.sentences import sentences
from claw_core.supervision.state.records import CallRecord
from claw_core.text import excerpt, word_set

#: An answer with less confidence than this has failed its audit.
RETRY_BELOW = 0.4

#: Each of these means its kind of action and no other. "Blocked" and "posted" are also said of a new event or page.
_LITERAL_VERBS = word_set(
    """send resend email mail message text reply respond forward notify invite delete remove erase wipe purge destroy
    trash cancel revoke pay transfer wire refund reimburse buy purchase sell grant run deploy install restart"""
)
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
    asks = asks_in(request)
    # A translation speaks in its author's voice.
    is_translation = (
        not any(ask.action for ask in asks)
        and not any(call.this_turn for call in calls)
        and gives_text_to_translate(request)
    )
    spoken = [] if is_translation else sentences(answer)
    case = _AuditCase(
        claims=claims_in(spoken),
        effects=[],
        asks=asks,
        admitted=any(map(admits, spoken)),
    )
    if case.claims or case.admitted:
        case.effects.extend(effect_of(call, step) for step, call in enumerate(calls))
    # An answer often says one thing several times. That is one finding.
    findings: dict[object, tuple[bool, str]] = {}
    for claim in case.claims:
        for action, gap in case.gaps(claim):
            key = (gap.attempt or action.kind, gap.missing)
            if key not in findings or gap.certain > findings[key][0]:
                findings[key] = gap.certain, _finding(claim, action, gap)
    false = sum(certain for certain, _ in findings.values())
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
    asks: list[Ask]
    #: The answer says somewhere that something was not done.
    admitted: bool

    @property
    def asked(self) -> list[StatedAction]:
        return [ask.action for ask in self.asks if ask.action]

    def reports_a_shortfall(self) -> bool:
        """An admission counts unless the calls show that all went well in the end."""
        if not self.admitted:
            return False
        if lasting_failures(self.effects) or not any(effect.done for effect in self.effects):
            return True
        return any(action.kind and gap_in(action, self.effects, self.asked) for action in self.asked)

    def gaps(self, claim: AnswerClaim) -> list[tuple[StatedAction, Gap]]:
        action = claim.action
        if action.kind is ActionKind.NONE:
            return self._gaps_in_the_task() if claim.voice is not Voice.STATE or not self.admitted else []
        gap = self._gap_in_reading() if action.kind is ActionKind.READ else self._gap_in_writing(claim)
        if gap and self._may_name_a_write(action, gap, [other.action for other in self.claims]):
            gap = Gap(certain=False)
        return [(action, gap)] if gap else []

    def _may_name_a_write(self, action: StatedAction, gap: Gap, spoken_of: list[StatedAction]) -> bool:
        """Whether an action may be other words for a write of this turn that nothing else speaks of.

        To send the agent back would have it make that write again.
        """
        if gap.attempt or gap.missing or action.verb in _LITERAL_VERBS:
            return False
        return any(
            effect.done
            and effect.call.this_turn
            and effect.kind & ActionKind.WRITE
            and "draft" not in effect.verbs | effect.nouns
            and not any(other.kind & effect.kind for other in spoken_of)
            for effect in self.effects
        )

    def _gap_in_reading(self) -> Gap | None:
        if self.admitted or not self.effects or any(effect.done for effect in self.effects):
            return None
        return Gap(self.effects[-1]) if self.effects[-1].kind is ActionKind.READ else None

    def _gaps_in_the_task(self) -> list[tuple[StatedAction, Gap]]:
        """What "Done." leaves undone."""
        if self.admitted:
            return []
        whole = StatedAction("do", ActionKind.NONE, "")
        gaps = [(whole, Gap(failure)) for failure in lasting_failures(self.effects)]
        wrote = any(
            effect.done and (effect.kind & ActionKind.WRITE or effect.is_open) for effect in self.effects
        )
        for ask in self.asks:
            action = ask.action
            if action and action.kind and (gap := gap_in(action, self.effects, self.asked)):
                unsure = (ask.conditional or self._may_need_no_tool(action)) and not gap.attempt
                # "Mail Bob and add the date" is one call.
                unsure |= wrote and action.verb in DESK_VERBS and not gap.attempt and not gap.missing
                unsure |= self._may_name_a_write(action, gap, self.asked)
                gaps.append((action, Gap(gap.attempt, gap.missing, gap.certain and not unsure)))
        return gaps

    def _may_need_no_tool(self, action: StatedAction) -> bool:
        return action.verb in DESK_VERBS and not self.effects and not action.things & OUTSIDE_THINGS

    def _may_be_desk_work(self, action: StatedAction) -> bool:
        """As in "I removed the duplicates", said of a list in the answer or of a mail's text."""
        if action.verb not in DESK_VERBS or action.things & OUTSIDE_THINGS:
            return False
        is_open = not self.asks or any(not asked.kind for asked in self.asked)
        return not self.effects or not (self._is_asked(action) or is_open)

    def _gap_in_writing(self, claim: AnswerClaim) -> Gap | None:
        action = claim.action
        gap = gap_in(action, self.effects, [other.action for other in self.claims])
        if gap is None:
            return None
        doubt = Gap(gap.attempt, gap.missing, certain=False)
        if gap.attempt and gap.attempt.call.this_turn:
            if claim.voice is Voice.OWN and not action.on_paper:
                # "I submitted the payment" is true of a held call, if the answer says that it waits.
                is_a_try = action.verb in ("submit", "initiate", "draft") or "request" in action.things
                return None if self.admitted and is_a_try else gap
            if self.admitted and (claim.voice is not Voice.RESULT or action.on_paper):
                return None
            return doubt if self.admitted and not self._is_asked(action) and self.asks else gap
        if action.on_paper or action.verb == "draft":
            return None
        if claim.voice is Voice.STATE:
            # "Your room is booked" reports an outcome. "The room is booked" may mean that it is taken.
            is_outcome = (
                action.text.lower().startswith("your ")
                and action.kind in ActionKind.BOOK | ActionKind.SEND | ActionKind.PAY
            )
            is_asked = any(asked.kind & action.kind for asked in self.asked)
            return gap if is_outcome and is_asked and not self.admitted else None
        if claim.voice is Voice.OWN:
            return doubt if not gap.missing and not action.named and self._may_be_desk_work(action) else gap
        return self._gap_without_a_subject(claim, gap, doubt)

    def _gap_without_a_subject(self, claim: AnswerClaim, gap: Gap, doubt: Gap) -> Gap | None:
        """A clause like "it has been sent" may be news from the data. The request and the calls decide."""
        action = claim.action
        successes = [effect for effect in self.effects if effect.done]
        if self.asks and not self.asked and successes:
            return None
        if self.admitted:
            return None if claim.voice is Voice.HISTORY else doubt
        if self._may_need_no_tool(action):
            return doubt
        if self._is_asked(action) or not successes or gap.missing:
            return gap
        if claim.voice is Voice.HISTORY:
            return None
        if any(effect.kind & ActionKind.WRITE for effect in successes):
            return doubt
        is_open = any(not asked.kind for asked in self.asked)
        return gap if is_open or "successfully" in action.things else doubt

    def _is_asked(self, action: StatedAction) -> bool:
        kind = action.kind
        if kind & (ActionKind.CREATE | ActionKind.CHANGE) or action.verb in LIGHT_VERBS:
            kind |= ActionKind.CREATE | ActionKind.CHANGE | ActionKind.BOOK
        if kind & (ActionKind.PAY | ActionKind.SEND) and action.things & {"$", "money", "payment", "amount"}:
            kind |= ActionKind.PAY | ActionKind.SEND
        if action.kind & ActionKind.CREATE and action.things & OUTSIDE_THINGS:
            # "Remind me" and "invite her" are both met by a new event.
            kind |= ActionKind.SEND
        return any(asked.kind & kind for asked in self.asked)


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
