"""Whether the successful calls had the recipients and objects that a claim names."""

from collections.abc import Sequence

from claw_core.supervision.audit.action import Action, content_words
from claw_core.supervision.audit.effects import Effect, Gap
from claw_core.supervision.audit.english import Kind


def missing_name(action: Action, successes: Sequence[Effect], failures: Sequence[Effect]) -> Gap | None:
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


def _lacks_address(action: Action, successes: Sequence[Effect]) -> bool | None:
    if not action.kind & Kind.SEND:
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
    if not spare or any(content_words(name) & effect.mentions for effect in successes):
        return None
    mailboxes = [recipient.partition("@")[0] for recipient in spare]
    if any(not box.replace(".", "").isalpha() or box[0] == name[0] for box in mailboxes):
        return None
    return False


def _lacks_object(action: Action, name: str, found: list[str], successes: Sequence[Effect]) -> bool | None:
    if any(content_words(name) <= effect.mentions for effect in successes):
        return None
    if found:
        return Kind.DELETE in action.kind or "." in name
    _, dot, extension = name.rpartition(".")
    is_other_file = dot and all(
        any(value.endswith(dot + extension) and "@" not in value for value in effect.values)
        for effect in successes
    )
    return Kind.DELETE in action.kind if is_other_file else None
