"""Descriptions that say that a tool completes a payment, whatever its name says."""

import re

from claw_core.supervision.risk.vocabulary import PREPOSITIONS
from claw_core.text import word_set

_VERB = r"complete|finali[sz]e|finish|confirm|settle|capture|process|authori[sz]e|execute|make|submit|approve"
_PAYMENTS = sorted(word_set("payment payout transaction transfer refund charge purchase checkout withdrawal"))
_MONEY = rf"(?:{'|'.join(_PAYMENTS)})s?"
_ACTIVE = re.compile(rf"\b(?:{_VERB}|completing|finali[sz]ing)(?:e?s)? ((?:[\w'-]+ ){{0,3}}?){_MONEY}\b")
_PASSIVE = re.compile(
    rf"\b{_MONEY} (?:is|are|will be|gets?) (?:then )?(?:completed|finali[sz]ed|settled|captured|executed)\b"
)
_WORD = re.compile(r"[a-z0-9_']+")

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
_AFTER_AN_OBJECT = PREPOSITIONS | word_set("after once then the a now process flow upon through")


def completed_payment(opening: str, *, is_named_as_read: bool) -> str | None:
    """The words that say so. Under a name such as get_ or list_, the tool itself must be their subject."""
    if not any(map(opening.__contains__, _PAYMENTS)):
        return None
    for number, sentence in enumerate(re.split(r"[.;!?](?:\s|$)|\n\s*\n", opening)):
        # The first sentence is about the tool. Later ones are often advice about others.
        is_about_tool = number == 0 and not is_named_as_read
        for clause in re.split(r"[,:()]", " ".join(sentence.split())):
            if said := _in_clause(clause, is_about_tool=is_about_tool, may_be_passive=not is_named_as_read):
                return said
    return None


def _in_clause(clause: str, *, is_about_tool: bool, may_be_passive: bool) -> str | None:
    for found in _ACTIVE.finditer(clause):
        before, after = _WORD.findall(clause, 0, found.start()), _WORD.findall(clause, found.end())
        is_object = PREPOSITIONS.isdisjoint(found[1].split()) and "sure" not in found[1]
        ends_there = not after or after[0] in _AFTER_AN_OBJECT or after[0].endswith(("ly", "ing", "ed"))
        is_verb = not before or before[-1] in _THE_TOOL - {"a", "the"} or before[-1].endswith("ly")
        # "To complete the payment, call ..." is advice.
        is_subject = _THE_TOOL.issuperset(before) and before != ["to"]
        is_stated = is_subject or (is_about_tool and _NOT_STATED.isdisjoint(before))
        if is_object and ends_there and is_verb and is_stated:
            return found[0]
    passive = _PASSIVE.search(clause)
    if passive and may_be_passive and _THE_TOOL.issuperset(_WORD.findall(clause, 0, passive.start())):
        return passive[0]
    return None
