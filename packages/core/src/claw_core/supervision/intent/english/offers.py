"""Plain agreement with an offer: "Shall I reply to Bob?" "Yes"."""

import re

from claw_core.language.addresses import EMAIL
from claw_core.language.tokenizer import lower_words, split_sentences
from claw_core.supervision.intent.english.parser import AGREEMENTS, NEGATIONS, Clause, clauses_of

_YES = "|".join([*sorted(AGREEMENTS), "please", "go ahead", "do (?:it|that|so|both)", "\N{THUMBS UP SIGN}"])
#: Nothing but a yes, or a yes and then more.
_AGREES = re.compile(rf"(?i)\s*(?:(?:{_YES})(?!\w)[\s,.!\U0001F3FB-\U0001F3FF]*){{1,5}}(?:$|and\b)")
_OFFERS = re.compile(
    r"(?i)(?:(?:shall|should|can|may) I|(?:(?:do|would) you )?(?:want|like) me to|I(?: can| could| will|['\u2019]ll)) "
)
_LONGEST_REFUSAL = 3


def agreed_offer(reply: str, shown: str) -> list[Clause]:
    """The commands in the offer with which an answer ends, if the reply says yes to it."""
    agreement = _AGREES.match(reply)
    if not agreement or any(clause.mood != "command" for clause in clauses_of(reply[agreement.end() :])):
        return []
    sentences = [part.strip(" \n\r*_") for part in split_sentences(shown) if lower_words(part)]
    before, offer = ["", "", *sentences][-2:]
    opening = _OFFERS.match(offer)
    # After a colon it is someone else's sentence. And a yes does not choose between two offers.
    if not (opening or offer.endswith("?")) or before.endswith(":") or "or" in lower_words(offer):
        return []
    clauses = clauses_of(offer[opening.end() :] if opening else offer)
    if not clauses or clauses[0].mood != "command" or clauses[0].lead:
        return []
    return [clause for clause in clauses if clause.mood == "command" and clause.lead != "to"]


def values_in(offer: list[Clause]) -> str:
    """An offer's text, without the addresses that it only speaks of."""
    text = " ".join(clause.text for clause in offer)
    action, *topic = re.split(r" (?:about|regarding|that|saying|because) ", text, maxsplit=1)
    return " ".join([re.sub(f"from {EMAIL.pattern}", "", action), *(EMAIL.sub("", part) for part in topic)])


def is_refusal(reply: str) -> bool:
    said = lower_words(reply)
    return len(said) <= _LONGEST_REFUSAL and not NEGATIONS.isdisjoint(said[:2])
