"""Turning text into search terms, and reading a query: which words say what is wanted, and which are values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from claw_core.language.lexicon import AUXILIARIES, DAYS, MONTHS, QUESTION_WORDS, STOP_WORDS
from claw_core.language.morphology import stem, stems
from claw_core.language.tokenizer import QUOTATION, split_words
from claw_core.language.verbs import SEARCH_ACTIONS
from claw_core.text import word_set, words

_IGNORED = (STOP_WORDS - {"my"}) | word_set("""
    above actually after again anything because before being below both cannot didn doesn doing don down during
    either else even ever further going having hello help hers hey hi however im isn itself kindly let like maybe
    might mine more most much must myself need nor now off oh ok okay once only onto other ours over own per really
    same shall since something such sure thank thanks thing things though through too try trying under until upon
    very via want wanted whether while within without won yes yet yours
""")

#: These mostly give an argument's value, and say little of which tool is meant.
_WEAK_WORDS = (
    DAYS
    | MONTHS
    | word_set("""
    all my who new one two three four five six seven eight nine ten twenty hundred first second third last
    next previous ago today tomorrow yesterday tonight morning afternoon evening minute hour day week month
    quarter year called named titled say following include use
""")
)


#: The verbs that tools use most for each action. A query's own verb also stands for these.
_USUAL_VERBS = {
    "read": ("get", "list", "search"),
    "create": ("create", "add", "insert"),
    "send": ("send", "post", "reply"),
    "change": ("update", "edit", "set"),
    "delete": ("delete", "remove", "trash"),
}

#: Each row holds words that people use for one thing. A hyphen joins the words of a phrase.
_SYNONYMS = """
    email mail inbox
    message chat dm
    conversation thread chat channel
    reply respond response answer
    comment reply remark
    event meeting appointment
    calendar agenda schedule
    free available availability
    document doc
    page note article
    spreadsheet sheet workbook worksheet
    presentation slide deck
    folder directory
    image picture photo
    video clip movie
    song track music
    issue ticket bug
    task todo
    repository repo
    pr pull-request
    database db
    user person people member
    customer client
    company organization org business
    invoice bill
    payment charge
    product item
    price cost
    url link
    website site webpage web internet
    direction route
    location place address
    job vacancy
    hotel accommodation
    news headline
    information info detail metadata
    content text body
    title name
    label tag
    status state
    rule policy guideline
    setting configuration config preference
    count number many
    recent latest newest
    search find lookup
    run execute
    start begin launch
    stop pause halt
    copy duplicate clone
    buy purchase order
"""

_ACCENTS = re.compile(r"[\u0300-\u036f]")

_QUOTED_WEIGHT = 0.15
_WEAK_WEIGHT = 0.3
_SHAPE_WEIGHT = 0.4
_VERB_WEIGHT = 0.8
_SYNONYM_WEIGHT = 0.6
#: A request says what it wants first and the details later: a word this far in counts for half.
_HALF_WEIGHT_AT = 12

#: These verbs mean "create" only before such a noun: to open a file is to read it.
_OPENING = re.compile(r"\b(?:open|file|raise|log)(?= an? (?:new )?(?:issue|ticket|bug|case|pull|pr)\b)", re.I)
#: Values, and the word that each stands for.
_SHAPES = (
    (re.compile(r"\b(?:https?://|www\.)\S+"), "url"),
    (re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+"), "email"),
    (re.compile(r"(?<!\w)#(?=[a-z])[\w-]+"), "channel"),
    (re.compile(r"(?<!\w)@[\w-]+"), "user"),
    (re.compile(r"\b[A-Z]{2,}-\d+\b|(?<![\w-])(?=[\w-]*\d)[\w-]{12,}"), "id"),
)


# These three tables hold stems, so they are built on first use.


def _unaccented_words(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return split_words(text)


@lru_cache(maxsize=16_384)
def _word_terms(compound: str) -> tuple[str, ...]:
    """The stems of a compound's words: `listPullRequests` gives list, pull, request."""
    return tuple(stem(word) for word in words(compound) if word not in _IGNORED and not word.isdigit())


def terms(text: str) -> list[str]:
    return [term for compound in _unaccented_words(text) for term in _word_terms(compound)]


@cache
def action_by_stem() -> dict[str, str]:
    return {stem(verb): action for verb, action in SEARCH_ACTIONS.items()}


@cache
def _weak_stems() -> frozenset[str]:
    return stems(_WEAK_WORDS)


@cache
def synonyms() -> dict[str, list[tuple[str, ...]]]:
    table: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for row in _SYNONYMS.strip().splitlines():
        phrases = [tuple(terms(phrase)) for phrase in row.split()]
        for phrase in phrases:
            table[" ".join(phrase)] += [other for other in phrases if other != phrase]
    return dict(table)


@dataclass(frozen=True, slots=True)
class Query:
    #: For each thing asked for, the terms that can stand for it and their weights. A tool scores its best.
    concepts: list[dict[str, float]]
    #: A key of `_USUAL_VERBS`, or None if the request has no verb that is known.
    action: str | None
    #: The unquoted words, alone and joined with their neighbours, for spotting a toolkit's name.
    names: frozenset[str]


def parse_query(query: str, known: Container[str]) -> Query:
    """`known` holds the terms that some tool has."""
    quoted = " ".join(QUOTATION.findall(query))
    text = QUOTATION.sub(" ", query)
    weights = dict.fromkeys(terms(quoted), _QUOTED_WEIGHT)
    if not terms(text):
        text = query
    for shape, word in _SHAPES:
        text, found = shape.subn(" ", text)
        if found:
            weights[stem(word)] = _SHAPE_WEIGHT

    said = _unaccented_words(_OPENING.sub("create", text))
    spoken = [pair for token in said for pair in _weighted_terms(token, known)]
    for position, (term, weight) in enumerate(spoken):
        weights[term] = max(weights.get(term, 0), weight / (1 + position / _HALF_WEIGHT_AT))

    plain = [token.lower() for token in said]
    action, verb = _action(plain)
    concepts = {term: _with_synonyms(term, weight) for term, weight in weights.items()}
    for first, second in pairwise(term for term, _ in spoken):
        for short, *_ in synonyms().get(f"{first} {second}", ()):
            concepts[second].setdefault(short, weights[second])
    if action:
        alike = dict.fromkeys(map(stem, _USUAL_VERBS[action]), _VERB_WEIGHT * _SYNONYM_WEIGHT)
        concepts[verb] = alike | concepts.get(verb, {})
    names = {"".join(plain[at : at + size]) for at in range(len(plain)) for size in (1, 2, 3)}
    return Query(list(concepts.values()), action, frozenset(names))


def _weighted_terms(token: str, known: Container[str]) -> list[tuple[str, float]]:
    whole = _word_terms(token.lower())
    is_known = all(term in known or term in synonyms() for term in whole)
    if not is_known and len(parts := _word_terms(token)) > 1:
        # GitHub is a known word. An unknown compound is a tool's name if it has a verb, else somebody's own.
        weight = 1.0 if any(part in action_by_stem() for part in parts) else _WEAK_WEIGHT
        return [(part, weight) for part in parts]
    return [(term, _weight_of(term)) for term in whole]


def _weight_of(term: str) -> float:
    if term in _weak_stems():
        return _WEAK_WEIGHT
    return _VERB_WEIGHT if term in action_by_stem() else 1.0


def _with_synonyms(term: str, weight: float) -> dict[str, float]:
    others = (other for phrase in synonyms().get(term, ()) for other in phrase)
    return dict.fromkeys(others, weight * _SYNONYM_WEIGHT) | {term: weight}


def _action(plain: list[str]) -> tuple[str | None, str]:
    """What the request does, and the term of the verb that says so."""
    is_question = not (QUESTION_WORDS | AUXILIARIES | {"any"}).isdisjoint(plain[:1])
    if is_question and plain[:2] not in (["how", "do"], ["how", "to"], ["how", "can"]):
        return "read", ""
    for position, word in enumerate(plain):
        # After an article the word is a noun: "the list", "a draft".
        is_noun = position > 0 and plain[position - 1] in ("a", "an", "the", "my", "this", "that")
        if word in SEARCH_ACTIONS and not is_noun:
            return SEARCH_ACTIONS[word], stem(word)
    return None, ""
