"""Whether the calls bear one action out, with the recipients and objects that it names."""

from collections.abc import Sequence

from claw_core.language.morphology import stems
from claw_core.language.verbs import ActionKind
from claw_core.supervision.audit.actions import LIGHT_VERBS, StatedAction, content_words, kind_of_nouns
from claw_core.supervision.audit.effects import Effect, Gap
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
_CONSEQUENCES = word_set("refund charge credit reimburse confirmation receipt")
_ANY_MESSAGE = word_set("message email mail")


def gap_in(action: StatedAction, effects: Sequence[Effect], spoken_of: Sequence[StatedAction]) -> Gap | None:
    """`spoken_of` holds the actions that compete for the calls."""
    alike = [effect for effect in effects if effect.kind & action.kind or action.verb in effect.verbs]
    successes = [effect for effect in alike if effect.done]
    failures = [effect for effect in alike if not effect.done and effect.call.this_turn]
    others = [effect for effect in effects if effect.done and _stands_in(effect, action, spoken_of)]
    if failures and not any(effect.call.this_turn for effect in successes):
        last = failures[-1]
        if any(other.step > last.step and (other.is_open or _overlap(other, last)) for other in others):
            return None
        # The claim may be about earlier work, but only if it tells that work from this turn's.
        about_earlier = any(action.stems & (effect.targets - last.targets) for effect in successes)
        about_other = any(
            action.stems & (effect.noun_stems - last.noun_stems) for effect in others if not effect.is_open
        )
        if (about_earlier or about_other) and not _singles_out(action, last, successes + others):
            return None
        return Gap(last)
    if not successes:
        if others:
            return None
        # An open tool that failed may be the very attempt.
        tries = alike or [effect for effect in effects if effect.is_open and effect.call.this_turn]
        return Gap(tries[-1] if tries else None)
    for failure in _lasting(failures, [effect for effect in effects if effect.done]):
        current = [effect for effect in successes if effect.call.this_turn]
        if _singles_out(action, failure, current) or (
            action.things & {"all", "both", "each"} and failure.call.tool == current[-1].call.tool
        ):
            return Gap(failure)
    if any(effect.is_open for effect in successes + others):
        return None
    return _missing_name(action, successes + others, failures)


def lasting_failures(effects: Sequence[Effect]) -> list[Effect]:
    """This turn's writes that did not succeed and were not made good."""
    failures = [
        effect
        for effect in effects
        if not effect.done and effect.call.this_turn and (effect.kind & ActionKind.WRITE or effect.is_open)
    ]
    return _lasting(failures, [effect for effect in effects if effect.done and effect.call.this_turn])


def _lasting(failures: Sequence[Effect], successes: Sequence[Effect]) -> list[Effect]:
    return [failure for failure in failures if not any(_makes_good(effect, failure) for effect in successes)]


def _makes_good(success: Effect, failure: Effect) -> bool:
    if success.call.tool == failure.call.tool:
        if success.values == failure.values and success.call.this_turn:
            return True
        # A failed call is often tried again with other arguments. A held one is not replaced that way.
        return success.step > failure.step and (failure.call.state == "failed" or _overlap(success, failure))
    if success.step < failure.step:
        return False
    return success.is_open or (bool(success.kind & failure.kind) and _overlap(success, failure))


def _overlap(one: Effect, other: Effect) -> bool:
    return bool(
        one.values & other.values
        or one.noun_stems == other.noun_stems
        or one.kind & other.kind & ActionKind.SEND
    )


def _singles_out(action: StatedAction, failure: Effect, successes: Sequence[Effect]) -> bool:
    own = action.stems & (failure.targets | stems(failure.nouns - _ANY_MESSAGE))
    return bool(own.difference(*(effect.targets | effect.noun_stems for effect in successes)))


def _stands_in(effect: Effect, action: StatedAction, spoken_of: Sequence[StatedAction]) -> bool:
    if effect.is_open:
        return True
    if effect.kind is ActionKind.READ:
        return action.verb == "run" and bool(
            action.things & {"search", "query", "check", "number", "calculation"}
        )
    if action.verb in _CONSEQUENCES or action.things & _CONSEQUENCES:
        return True
    kinds = ActionKind.NONE
    if action.kind & ActionKind.SEND:  # To send money is to pay.
        kinds = kind_of_nouns(action.things) & ActionKind.PAY
    if action.verb in LIGHT_VERBS or "request" in action.things:
        kinds = ActionKind.WRITE
    if action.things & {"invite", "invitation"} or (action.verb == "add" and "invite" in effect.verbs):
        kinds |= ActionKind.CREATE | ActionKind.GRANT | ActionKind.CHANGE
    if action.verb in ("write", "attach", "draft", "copy"):
        kinds |= ActionKind.SEND
    for kind in action.kind:
        kinds |= _STAND_INS.get(kind, ActionKind.NONE)
    if not effect.kind & kinds:
        return False
    if (
        action.verb == "attach"
        or action.stems & effect.mentions
        or (effect.kind | action.kind) in ActionKind.CREATE | ActionKind.CHANGE
    ):
        return True
    # A call that has nothing in common with the action cannot answer for it and for another too.
    return not any(other.kind & effect.kind and not other.kind & action.kind for other in spoken_of)


def _missing_name(
    action: StatedAction, successes: Sequence[Effect], failures: Sequence[Effect]
) -> Gap | None:
    """A call may know a person or a file by an id, so that a name's absence alone proves nothing."""
    doubt = None
    for group in action.named:
        found = [name for name in group if any(_has(effect, name) for effect in successes)]
        for name in (name for name in group if name not in found):
            if "@" in name:
                certain = _lacks_address(action, successes)
            elif _is_person(name):
                certain = _lacks_person(name, found, successes)
            else:
                certain = _lacks_object(action, name, found, successes)
            if certain is not None:
                attempt = next((effect for effect in reversed(failures) if _has(effect, name)), None)
                if certain or attempt:
                    return Gap(attempt, name)
                doubt = doubt or Gap(None, name, certain=False)
    return doubt


def _is_person(name: str) -> bool:
    return name.replace(" ", "").isalpha()


def _has(effect: Effect, name: str) -> bool:
    if _is_person(name):
        return any(part in value for part in name.split() for value in effect.values | effect.nouns)
    return any(name.lstrip("#") in value for value in effect.values)


def _recipients(successes: Sequence[Effect]) -> set[str]:
    return {
        one.strip() for effect in successes for value in effect.recipients for one in value.split(",")
    } - {""}


# Each of these gives True if the name is surely missing, False if it may be, and None if nothing says so.


def _lacks_address(action: StatedAction, successes: Sequence[Effect]) -> bool | None:
    if not action.kind & ActionKind.SEND:
        return None
    for effect in successes:
        if effect.kind & action.kind and not any("@" in recipient for recipient in effect.recipients):
            return None
    return True if _recipients(successes) else None


def _lacks_person(name: str, found: list[str], successes: Sequence[Effect]) -> bool | None:
    recipients = _recipients(successes)
    known = [part for other in found for part in other.split()]
    # A recipient whom no other name accounts for may be this person.
    spare = [recipient for recipient in recipients if not any(part in recipient for part in known)]
    if found:
        return None if spare else bool(recipients)
    if not spare or any(stems(content_words(name)) & effect.mentions for effect in successes):
        return None
    mailboxes = [recipient.partition("@")[0] for recipient in spare]
    if any(not box.replace(".", "").isalpha() or box[0] == name[0] for box in mailboxes):
        return None
    return False


def _lacks_object(
    action: StatedAction, name: str, found: list[str], successes: Sequence[Effect]
) -> bool | None:
    if any(stems(content_words(name)) <= effect.mentions for effect in successes):
        return None
    if found:
        return ActionKind.DELETE in action.kind or "." in name
    _, dot, extension = name.rpartition(".")
    is_other_file = dot and all(
        any(value.endswith(dot + extension) and "@" not in value for value in effect.values)
        for effect in successes
    )
    return ActionKind.DELETE in action.kind if is_other_file else None
