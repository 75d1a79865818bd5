"""What a description says that its tool does, as against what it merely mentions."""

import re
from collections.abc import Iterator

from claw_core.supervision.risk.verbs import object_of, with_phrasal_verbs
from claw_core.supervision.risk.vocabulary import BASE_FORMS, ERASING_VERBS, VERB_TIERS
from claw_core.text import word_set

#: Far more than a model is shown by default. It bounds the work on a description of any size.
_READ_CHARACTERS = 4_000

# LlamaIndex puts `name(signature)` on the first line.
_SIGNATURE = re.compile(r"\s*[\w.-]+\(.*(?:\n|$)")
_LABEL = re.compile(
    r"\s*(?:\[[^\]]{0,30}\]|\([^)]{0,30}\)|(?:deprecated|beta|warning|note)\b[^:.]{0,60}[:.])"
)
_SENTENCE_END = re.compile(r"[.;!?](?:\s|$)|\n\s*\n")
_WORD = re.compile(r"[a-z]+|,")
_LEAD_IN = word_set(
    """this the a an tool function action endpoint method operation api it use used useful call can be is will
    to for that which when you your need want lets allows enables helps users also bulk batch soft hard ,"""
)
#: A tool that "returns" one of these has done something first.
_RECEIPTS = word_set("true none nothing success successful confirmation ok")
_GOODS = word_set("item items order goods product products purchase")
_REMOVING = ERASING_VERBS | {"remove"}
_JOINTS = word_set("and or then ,")
_OBJECT_OPENINGS = word_set("it them a an the each all")
_ERASING = "|".join(sorted(ERASING_VERBS))
_LATER_ERASING = re.compile(
    rf"[.;:!]\s+(?:(?:it|this|the|tool|action|operation|also|then|\w+ly) )*(?:(?:will (?:\w+ )?)({_ERASING})"
    rf"|({_ERASING})s|(?<=permanently )removes?)\b(?! (?:no|nothing|are|is)\b)"
)


def opening(description: str) -> str:
    """The start of a description in lower case, without a signature or a label such as "Deprecated:"."""
    signature = _SIGNATURE.match(description)
    start = signature.end() if signature else 0
    text = description[start : start + _READ_CHARACTERS].lower()
    label = _LABEL.match(text)
    return text[label.end() :] if label else text


def stated_acts(text: str) -> list[tuple[str, list[str]]]:
    """The verbs of an opening that have the tool as their subject, each with its object. The main one leads."""
    end = _SENTENCE_END.search(text)
    words = _WORD.findall(text, 0, end.start() if end else len(text))
    acts: list[tuple[str, list[str]]] = []
    start = next((at for at, word in enumerate(words) if not _leads_in(word)), len(words))
    words = words[start:]
    if words[:1] in (["return"], ["returns"]) and not _RECEIPTS.isdisjoint(words[:6]):
        words = []
    if words:
        conjugated = words[0].endswith("s")
        phrasal = with_phrasal_verbs([words[0].removesuffix("s"), *words[1:2]])
        if len(phrasal) < len(words[:2]):
            words = [*phrasal, *words[2:]]
        if words[0] in ("return", "returns") and _GOODS.isdisjoint(words[:4]):
            acts.append(("get", []))
        elif verb := _base_form(words[0]):
            acts.append((verb, object_of(words[1:])))
        acts += _further_acts(words, conjugated)
    if end and (later := _LATER_ERASING.search(text, end.start())):
        acts.append((later[1] or later[2] or "delete", []))
    return acts


def _further_acts(words: list[str], conjugated: bool) -> Iterator[tuple[str, list[str]]]:
    """The verbs joined to the main one. They agree with it, and have an object."""
    for joint in range(1, len(words) - 2):
        if words[joint] not in _JOINTS:
            continue
        at = joint + 2 if _is_adverb(words[joint + 1]) else joint + 1
        verb = BASE_FORMS.get(words[at])
        if verb is None or conjugated == (words[at] == verb) or not _is_coordinate(words, at):
            continue
        if verb == "overwrite" and words[joint] == "or":
            continue  # "Creates or overwrites a file" is how any tool that writes one behaves.
        # In "lists tasks and updates" the second is a noun; in "and updates them" it is not.
        if verb in _REMOVING or words[at + 1] in _OBJECT_OPENINGS:
            yield verb, object_of(words[at + 1 :])


def _is_adverb(word: str) -> bool:
    return word.endswith("ly") and word not in BASE_FORMS


def _leads_in(word: str) -> bool:
    return word in _LEAD_IN or _is_adverb(word)


def _base_form(word: str) -> str | None:
    if word.endswith("ing"):  # "Useful for deleting", "for getting"
        stem = word[:-3]
        return BASE_FORMS.get(stem + "e") or BASE_FORMS.get(stem) or BASE_FORMS.get(stem[:-1])
    return BASE_FORMS.get(word)


def _is_coordinate(words: list[str], at: int) -> bool:
    subordinate = {"to", "can", "may", "that", "which", "who", "as", "like", "including", "of", "for"}
    if words[at] not in VERB_TIERS:  # Conjugated, so its subject is the tool unless a clause began.
        subordinate -= {"to", "of", "for"}
    return at + 1 < len(words) and words[at + 1] != "," and subordinate.isdisjoint(words[:at])
