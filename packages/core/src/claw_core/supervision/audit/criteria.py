"""Turning a task into statements that can be checked."""

from claw_core.supervision.audit.english import DETERMINERS, Kind
from claw_core.supervision.audit.request import Ask, asks_in, is_question
from claw_core.text import third_person

_BE = ("is", "are", "was", "were")


def criteria_of(task: str) -> list[str]:
    """One criterion for each thing that the task asks for."""
    criteria = list(dict.fromkeys(map(_criterion, asks_in(task))))
    return criteria or (["The answer responds to the task."] if task.strip() else [])


def _criterion(ask: Ask) -> str:
    first, _, rest = ask.text.partition(" ")
    verb = first.lower()
    if ask.action is None:
        criterion = _to_say(ask, verb, rest)
    elif verb in ("want", "need", "like"):
        criterion = f"The answer or a successful call provides {rest}."
    elif ask.action.kind is Kind.NONE:
        criterion = f'Every call needed to "{verb} {rest}'.rstrip() + '" has succeeded.'
    else:
        criterion = f"A call that {third_person(verb)} {rest}".rstrip() + " has succeeded."
    return (
        f"If the task's condition holds, {criterion[0].lower()}{criterion[1:]}"
        if ask.conditional
        else criterion
    )


def _to_say(ask: Ask, verb: str, rest: str) -> str:
    second, _, subject = rest.partition(" ")
    if is_question(ask.words):
        # Only a short subject can be moved before its verb without parsing it.
        if verb not in _BE and second in _BE and 3 < len(ask.words) <= 5 and ask.words[2] in DETERMINERS:
            return f"The answer says {verb} {subject} {second}."
        return f'The answer settles the question "{ask.text}?"'
    if verb in ("tell", "show", "give") and second in ("me", "us"):
        return f"The answer {'says' if verb == 'tell' else third_person(verb)} {subject}."
    if verb == "let" and subject.startswith("know "):
        return f"The answer says {subject.removeprefix('know ')}."
    return f'The answer gives what "{ask.text}" asks for.'
