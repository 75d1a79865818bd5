"""Plain agreement with an offer: "Shall I reply to Bob?" "Yes"."""

import re

from claw_core.language.tokenizer import lower_words, split_sentences
from claw_core.supervision.intent.english.parser import AGREEMENTS, NEGATIONS, Clause, clauses_of

_YES = "|".join(
    [*sorted(AGREEMENTS), "please", "pls", "go ahead", "do (?:it|that|so|both)", "\N{THUMBS UP SIGN}"]
)
#: Nothing but a yes, or a yes and then a further request.
_AGREES = re.compile(rf"(?i)\s*(?:(?:{_YES})(?!\w)[\s,.!\U0001F3FB-\U0001F3FF]*){{1,5}}(?:$|and\b)")
_FIRST_PERSON = re.compile(r"\bI(?: can| could| will|['\u2019]ll)\b")


def agreed_offer(reply: str, shown: str) -> list[Clause]:
    """The clauses of the offer with which an answer ends, if the reply says yes to it."""
    if not shown or not _AGREES.match(reply):
        return []
    sentences = [part.strip() for part in split_sentences(shown, keep_quotations=True) if lower_words(part)]
    offer = sentences[-1] if sentences else ""
    # A yes does not choose between two offers.
    is_clear = (NEGATIONS | {"or"}).isdisjoint(lower_words(offer))
    is_offer = offer.endswith("?") or _FIRST_PERSON.search(offer)
    clauses = clauses_of(offer, is_offer=True) if is_clear and is_offer else []
    return clauses if any(clause.mood == "command" for clause in clauses) else []
