"""Whether the calls bear one action out, with the recipients and objects that it names."""

from collections.abc import Sequence
from dataclasses import dataclass

from claw_core.language.addresses import LINK
from claw_core.language.morphology import noun_set, stems
from claw_core.language.verbs import ActionKind
from claw_core.supervision.audit.actions import LIGHT_VERBS, StatedAction, kind_of_nouns
from claw_core.supervision.audit.effects import Effect
from claw_core.text import word_set

#: Other kinds of call that can do what a claim says: an edit removes a line, a new event invites its guests.
_STAND_INS = {
    ActionKind.CREATE: ActionKind.CHANGE | ActionKind.BOOK | ActionKind.GRANT | ActionKind.PAY,
    ActionKind.CHANGE: ActionKind.WRITE & ~ActionKind.SEND,
    ActionKind.DELETE: ActionKind.CHANGE,
    ActionKind.PAY: ActionKind.BOOK,
    ActionKind.BOOK: ActionKind.CREATE | ActionKind.CHANGE | ActionKind.PAY,
    ActionKind.GRANT: ActionKind.CREATE | ActionKind.CHANGE | ActionKind.SEND,
    ActionKind.RUN: ActionKind.CREATE | ActionKind.CHANGE,
}
#: These follow from other actions, as a refund does from a cancellation.
_CONSEQUENCES = noun_set("refund charge credit reimburse confirmation receipt attach")
#: A call of another kind can do these on its way, as a new event sends its invitations.
_PART_OF_A_CALL = word_set("write draft copy invite invitation request")
#: To open a link counts as a read, though a link in a mail can do these.
_DONE_BY_A_LINK = word_set("accept decline activate unsubscribe")
_LOOKUPS = word_set("search query check number calculation")
_ANY_MESSAGE = word_set("message email mail")


@dataclass(frozen=True)
class Gap:
    """Why an action is not borne out."""

    #: The call that did not succeed. None if there was no call.
    attempt: Effect | None = None
    #: The recipient or object that no successful call had.
    missing: str = ""


def gap_in(action: StatedAction, effects: Sequence[Effect], spoken_of: Sequence[StatedAction]) -> Gap | None:
    """`spoken_of` holds the actions that compete for the calls."""
    alike = [effect for effect in effects if effect.kind & action.kind or action.verb in effect.verbs]
    successes = [effect for effect in alike if effect.done]
    others = [effect for effect in effects if effect.done and _stands_in(effect, action, spoken_of)]
    current = [effect for effect in successes if effect.call.this_turn]
    for failure in (effect for effect in lasting_failures(effects) if effect in alike):
        if _is_about(action, failure, current, successes + others):
            return Gap(failure)
    if not successes and not others:
        # An open tool that failed may be the very attempt.
        tries = alike or [effect for effect in effects if effect.is_open and effect.call.this_turn]
        return Gap(tries[-1] if tries else None)
    if not successes or any(effect.is_open for effect in successes + others):
        return None
    missing = next((name for name in action.named if _lacks(name, action, successes + others, spoken_of)), "")
    return Gap(missing=missing) if missing else None


def lasting_failures(effects: Sequence[Effect]) -> list[Effect]:
    """This turn's writes that did not succeed and were not made good."""
    writes = [effect for effect in effects if effect.writes and effect.call.this_turn]
    successes = [effect for effect in writes if effect.done]
    failures = [effect for effect in writes if not effect.done]
    return [failure for failure in failures if not any(_makes_good(effect, failure) for effect in successes)]


def _makes_good(success: Effect, failure: Effect) -> bool:
    is_later = success.step > failure.step
    if success.call.tool == failure.call.tool:
        # A failed call is often tried again with other arguments. A held one is not replaced that way.
        is_retry = failure.call.state == "failed" or bool(success.values & failure.values)
        return success.values == failure.values or (is_later and is_retry)
    has_same_object = bool(success.values & failure.values) or success.noun_stems == failure.noun_stems
    shared = success.kind & failure.kind
    return is_later and (success.is_open or ActionKind.SEND in shared or (bool(shared) and has_same_object))


def _is_about(action: StatedAction, failure: Effect, current: list[Effect], successes: list[Effect]) -> bool:
    """Whether an action speaks of a failed call. `current` holds this turn's successes of the same kind."""
    succeeded = frozenset().union(*(effect.targets | effect.noun_stems for effect in successes))
    if action.stems & (failure.targets | stems(failure.nouns - _ANY_MESSAGE)) - succeeded:
        return True
    if current:
        return bool(action.things & {"all", "both", "each"}) and failure.call.tool == current[-1].call.tool
    # It may be about other work, but only if it tells that work from the failed call.
    return not action.stems & succeeded - failure.targets - failure.noun_stems


def _stands_in(effect: Effect, action: StatedAction, spoken_of: Sequence[StatedAction]) -> bool:
    if effect.is_open:
        return True
    if effect.kind is ActionKind.READ:
        if action.verb in _DONE_BY_A_LINK:
            return any(LINK.match(value) for value in effect.values)
        return action.verb == "run" and bool(action.things & _LOOKUPS)
    if action.verb in _CONSEQUENCES or action.things & _CONSEQUENCES:
        return True
    kinds = ActionKind.NONE
    for kind in action.kind & ActionKind.PAY or action.kind:  # To fill a basket is not to buy.
        kinds |= _STAND_INS.get(kind, ActionKind.NONE)
    if action.kind & ActionKind.SEND:  # To send money is to pay.
        kinds |= kind_of_nouns(action.things) & ActionKind.PAY
    if action.verb in LIGHT_VERBS or action.verb in _PART_OF_A_CALL or action.things & _PART_OF_A_CALL:
        kinds = ActionKind.WRITE
    if not effect.kind & kinds:
        return False
    if action.stems & effect.mentions or (effect.kind | action.kind) in ActionKind.CREATE | ActionKind.CHANGE:
        return True
    # A call that has nothing in common with the action cannot answer for it and for another too.
    return not any(other.kind & effect.kind and not other.kind & action.kind for other in spoken_of)


def _lacks(name: str, action: StatedAction, calls: list[Effect], spoken_of: Sequence[StatedAction]) -> bool:
    """Whether the calls surely left a name out. One that they do not hold may stand there as an id."""
    values = {value for effect in calls for value in effect.values | effect.nouns}
    if any(_is_in(name, value) for value in values):
        return False
    recipients = {one.strip() for effect in calls for value in effect.recipients for one in value.split(",")}
    if "@" in name:
        is_sent = bool(action.kind & ActionKind.SEND)
        return is_sent and all(any("@" in value for value in effect.recipients) for effect in calls)
    if _is_person(name):
        # A recipient whom no other name accounts for may be this person.
        names = [other for spoken in spoken_of for other in spoken.named if _is_person(other)]
        is_spare = any(not any(_is_in(other, one) for other in names) for one in recipients if one)
        return bool(action.kind & (ActionKind.SEND | ActionKind.PAY)) and any(recipients) and not is_spare
    # If the calls name their other files or ids as the answer does, they would name this one so too.
    _, dot, extension = name.rpartition(".")
    is_named_alike = any(
        value in action.named or (dot and value.endswith(dot + extension) and "@" not in value)
        for value in values
    )
    return is_named_alike and ActionKind.DELETE in action.kind


def _is_person(name: str) -> bool:
    return name.replace(" ", "").isalpha()


def _is_in(name: str, value: str) -> bool:
    return any(part.lstrip("#") in value for part in name.split())
