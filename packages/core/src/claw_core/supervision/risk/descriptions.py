"""What a description says that its tool does, as against what it merely mentions."""

import re
from collections.abc import Iterator

from claw_core.language.morphology import verb_of_gerund
from claw_core.language.tokenizer import first_sentence, split_sentences, split_words, tokenize
from claw_core.language.verbs import BASE_FORMS, ERASING_VERBS, VERB_TIERS
from claw_core.supervision.risk.tiers import OBJECT_ENDS, object_of, with_phrasal_verbs
from claw_core.text import word_set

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

_COMPLETING = (
    r"complete|finali[sz]e|finish|confirm|settle|capture|process|authori[sz]e|execute|make|submit|approve"
)
_PAYMENTS = sorted(word_set("payment payout transaction transfer refund charge purchase checkout withdrawal"))
_MONEY = rf"(?:{'|'.join(_PAYMENTS)})s?"
_ACTIVE = re.compile(
    rf"\b(?:{_COMPLETING}|completing|finali[sz]ing)(?:e?s)? ((?:[\w'-]+ ){{0,3}}?){_MONEY}\b"
)
_PASSIVE = re.compile(
    rf"\b{_MONEY} (?:is|are|will be|gets?) (?:then )?(?:completed|finali[sz]ed|settled|captured|executed)\b"
)

#: With one of these before it, a clause denies the payment or only looks into it.
_NOT_STATED = word_set(
    """not never without cannot can't doesn't don't won't before after whether if when until how can could able
    ready enough sufficient who"""
)
#: The words that may come before a verb whose subject is the tool.
_THE_TOOL = word_set(
    """this it the tool function action call endpoint method step use used to is will also then and for so
    thereby a successful verification"""
)
#: After the payment, any other word makes it a topic, as in "complete transaction history".
_AFTER_AN_OBJECT = OBJECT_ENDS | word_set("after once then the a now process flow upon through")


def stated_acts(text: str) -> list[tuple[str, list[str]]]:
    """The verbs of an opening that have the tool as their subject, each with its object. The main one leads."""
    sentence = first_sentence(text)
    words = [
        word for clause in sentence.split(",") for word in (",", *split_words(clause)) if not word.isdigit()
    ]
    acts: list[tuple[str, list[str]]] = []
    start = next((at for at, word in enumerate(words) if not _leads_in(word)), len(words))
    words = words[start:]
    if words[:1] in (["return"], ["returns"]) and not _RECEIPTS.isdisjoint(words[:6]):
        words = []
    if words:
        conjugated = words[0].endswith("s")
        phrasal = with_phrasal_verbs([BASE_FORMS.get(words[0], words[0].removesuffix("s")), *words[1:2]])
        if len(phrasal) < len(words[:2]):
            words = [*phrasal, *words[2:]]
        if words[0] in ("return", "returns") and _GOODS.isdisjoint(words[:4]):
            acts.append(("get", []))
        elif verb := _base_form(words[0]):
            acts.append((verb, object_of(words[1:])))
        acts += _further_acts(words, conjugated)
    if later := _LATER_ERASING.search(text, len(sentence) - 1):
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
        return verb_of_gerund(word, VERB_TIERS)
    return BASE_FORMS.get(word)


def _is_coordinate(words: list[str], at: int) -> bool:
    subordinate = {"to", "can", "may", "that", "which", "who", "as", "like", "including", "of", "for"}
    if words[at] not in VERB_TIERS:  # Conjugated, so its subject is the tool unless a clause began.
        subordinate -= {"to", "of", "for"}
    return at + 1 < len(words) and words[at + 1] != "," and subordinate.isdisjoint(words[:at])


def completed_payment(text: str, *, is_named_as_read: bool) -> str | None:
    """The words that say so. Under a name such as get_ or list_, the tool itself must be their subject."""
    if not any(map(text.__contains__, _PAYMENTS)):
        return None
    for number, sentence in enumerate(split_sentences(text)):
        # The first sentence is about the tool. Later ones are often advice about others.
        is_about_tool = number == 0 and not is_named_as_read
        for clause in re.split(r"[,:()—]| - ", sentence.rstrip(".;!?")):
            if said := _payment_in_clause(
                clause, is_about_tool=is_about_tool, may_be_passive=not is_named_as_read
            ):
                return said
    return None


def _payment_in_clause(clause: str, *, is_about_tool: bool, may_be_passive: bool) -> str | None:
    for found in _ACTIVE.finditer(clause):
        before, after = tokenize(clause[: found.start()]), tokenize(clause[found.end() :])
        is_object = OBJECT_ENDS.isdisjoint(found[1].split()) and "sure" not in found[1]
        ends_there = not after or after[0] in _AFTER_AN_OBJECT or after[0].endswith(("ly", "ing", "ed"))
        is_verb = not before or before[-1] in _THE_TOOL - {"a", "the"} or before[-1].endswith("ly")
        # "To complete the payment, call ..." is advice.
        is_subject = _THE_TOOL.issuperset(before) and before != ["to"]
        is_stated = is_subject or (is_about_tool and _NOT_STATED.isdisjoint(before))
        if is_object and ends_there and is_verb and is_stated:
            return found[0]
    passive = _PASSIVE.search(clause)
    if passive and may_be_passive and _THE_TOOL.issuperset(tokenize(clause[: passive.start()])):
        return passive[0]
    return None
