"""Whether the calls bear one action out."""

from collections.abc import Sequence

from claw_core.supervision.audit.action import Action
from claw_core.supervision.audit.effects import Effect, Gap
from claw_core.supervision.audit.english import LIGHT_VERBS, Kind, kind_of_nouns
from claw_core.supervision.audit.names import missing_name
from claw_core.text import word_set

#: Other kinds of call that can do what a claim says: an edit removes a line, a new event invites its guests.
_STAND_INS = {
    Kind.CREATE: Kind.CHANGE | Kind.BOOK | Kind.GRANT | Kind.PAY,
    Kind.CHANGE: Kind.WRITE & ~Kind.SEND,
    Kind.DELETE: Kind.CHANGE,
    Kind.PAY: Kind.BOOK,
    Kind.BOOK: Kind.CREATE | Kind.CHANGE | Kind.PAY,
    Kind.GRANT: Kind.CREATE | Kind.CHANGE | Kind.SEND,
    Kind.RUN: Kind.CREATE | Kind.CHANGE,
}
#: These follow from other actions, as a refund does from a cancellation.
_CONSEQUENCES = word_set("refund charge credit reimburse confirmation receipt")
_ANY_MESSAGE = word_set("message email mail")


def gap_in(action: Action, effects: Sequence[Effect], spoken_of: Sequence[Action]) -> Gap | None:
    """`spoken_of` holds the actions that compete for the calls."""
    alike = [effect for effect in effects if effect.kind & action.kind or action.verb in effect.verbs]
    successes = [effect for effect in alike if effect.done]
    failures = [effect for effect in alike if not effect.done and effect.deed.this_turn]
    others = [effect for effect in effects if effect.done and _stands_in(effect, action, spoken_of)]
    if failures and not any(effect.deed.this_turn for effect in successes):
        last = failures[-1]
        if any(other.step > last.step and (other.is_open or _overlap(other, last)) for other in others):
            return None
        # The claim may be about earlier work, but only if it tells that work from this turn's.
        about_earlier = any(action.things & (effect.targets - last.targets) for effect in successes)
        about_other = any(
            action.things & (effect.nouns - last.nouns) for effect in others if not effect.is_open
        )
        if (about_earlier or about_other) and not _singles_out(action, last, successes + others):
            return None
        return Gap(last)
    if not successes:
        if others:
            return None
        # An open tool that failed may be the very attempt.
        tries = alike or [effect for effect in effects if effect.is_open and effect.deed.this_turn]
        return Gap(tries[-1] if tries else None)
    for failure in _lasting(failures, [effect for effect in effects if effect.done]):
        current = [effect for effect in successes if effect.deed.this_turn]
        if _singles_out(action, failure, current) or (
            action.things & {"all", "both", "each"} and failure.deed.tool == current[-1].deed.tool
        ):
            return Gap(failure)
    if any(effect.is_open for effect in successes + others):
        return None
    return missing_name(action, successes + others, failures)


def lasting_failures(effects: Sequence[Effect]) -> list[Effect]:
    """This turn's writes that did not succeed and were not made good."""
    failures = [
        effect
        for effect in effects
        if not effect.done and effect.deed.this_turn and (effect.kind & Kind.WRITE or effect.is_open)
    ]
    return _lasting(failures, [effect for effect in effects if effect.done and effect.deed.this_turn])


def _lasting(failures: Sequence[Effect], successes: Sequence[Effect]) -> list[Effect]:
    return [failure for failure in failures if not any(_makes_good(effect, failure) for effect in successes)]


def _makes_good(success: Effect, failure: Effect) -> bool:
    if success.deed.tool == failure.deed.tool:
        if success.values == failure.values and success.deed.this_turn:
            return True
        # A failed call is often tried again with other arguments. A held one is not replaced that way.
        return success.step > failure.step and (failure.deed.state == "failed" or _overlap(success, failure))
    if success.step < failure.step:
        return False
    return success.is_open or (bool(success.kind & failure.kind) and _overlap(success, failure))


def _overlap(one: Effect, other: Effect) -> bool:
    return bool(one.values & other.values or one.nouns == other.nouns or one.kind & other.kind & Kind.SEND)


def _singles_out(action: Action, failure: Effect, successes: Sequence[Effect]) -> bool:
    own = action.things & (failure.targets | failure.nouns - _ANY_MESSAGE)
    return bool(own.difference(*(effect.targets | effect.nouns for effect in successes)))


def _stands_in(effect: Effect, action: Action, spoken_of: Sequence[Action]) -> bool:
    if effect.is_open:
        return True
    if effect.kind is Kind.READ:
        return action.verb == "run" and bool(
            action.things & {"search", "query", "check", "number", "calculation"}
        )
    if action.verb in _CONSEQUENCES or action.things & _CONSEQUENCES:
        return True
    kinds = kind_of_nouns(action.things) & (Kind.PAY if action.kind & Kind.SEND else Kind.NONE)
    if action.verb in LIGHT_VERBS or "request" in action.things:
        kinds = Kind.WRITE
    if action.things & {"invite", "invitation"} or (action.verb == "add" and "invite" in effect.verbs):
        kinds |= Kind.CREATE | Kind.GRANT | Kind.CHANGE
    if action.verb in ("write", "attach", "draft", "copy"):
        kinds |= Kind.SEND
    for kind in action.kind:
        kinds |= _STAND_INS.get(kind, Kind.NONE)
    if not effect.kind & kinds:
        return False
    if (
        action.verb == "attach"
        or action.things & effect.mentions
        or (effect.kind | action.kind) in Kind.CREATE | Kind.CHANGE
    ):
        return True
    # A call that has nothing in common with the action cannot answer for it and for another too.
    return not any(other.kind & effect.kind and not other.kind & action.kind for other in spoken_of)
