"""Reading a request: which words say what is wanted, and which only carry values."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from claw_core.catalog.search.english import ACTIONS, QUESTION_WORDS, SYNONYMS, WEAK_WORDS
from claw_core.catalog.search.terms import stem, terms, token_terms, tokens

_QUOTED_WEIGHT = 0.15
_WEAK_WEIGHT = 0.3
_SHAPE_WEIGHT = 0.4
_VERB_WEIGHT = 0.8
_SYNONYM_WEIGHT = 0.6
#: A request says what it wants first and the details later: a word this far in counts for half.
_HALF_WEIGHT_AT = 12

_QUOTED = re.compile(r"""(?<!\w)(?:'.*?'(?!\w)|\u2018.*?\u2019(?!\w)|".*?"|\u201c.*?\u201d|`.*?`)""", re.S)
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

ACTION_OF = {stem(verb): action for action, verbs in ACTIONS.items() for verb in verbs.split()}
_VERBS = frozenset(" ".join(ACTIONS.values()).split())
_WEAK = frozenset(map(stem, WEAK_WORDS))


def _synonyms() -> dict[str, list[tuple[str, ...]]]:
    table: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for row in SYNONYMS.strip().splitlines():
        phrases = [tuple(terms(phrase)) for phrase in row.split()]
        for phrase in phrases:
            table[" ".join(phrase)] += [other for other in phrases if other != phrase]
    return dict(table)


SYNONYMS_OF = _synonyms()


@dataclass(frozen=True, slots=True)
class Request:
    #: For each thing asked for, the terms that can stand for it and their weights. A tool scores its best.
    concepts: list[dict[str, float]]
    #: A key of `ACTIONS`, or None if the request has no verb that is known.
    action: str | None
    #: The unquoted words, alone and joined with their neighbours, for spotting a toolkit's name.
    names: frozenset[str]


def read_request(query: str, known: Container[str]) -> Request:
    """`known` holds the terms that some tool has."""
    quoted = " ".join(_QUOTED.findall(query))
    text = _QUOTED.sub(" ", query)
    weights = dict.fromkeys(terms(quoted), _QUOTED_WEIGHT)
    if not terms(text):
        text = query
    for shape, word in _SHAPES:
        text, found = shape.subn(" ", text)
        if found:
            weights[stem(word)] = _SHAPE_WEIGHT

    said = tokens(_OPENING.sub("create", text))
    spoken = [pair for token in said for pair in _weighted_terms(token, known)]
    for position, (term, weight) in enumerate(spoken):
        weights[term] = max(weights.get(term, 0), weight / (1 + position / _HALF_WEIGHT_AT))

    plain = [token.lower() for token in said]
    action, verb = _action(plain)
    concepts = {term: _with_synonyms(term, weight) for term, weight in weights.items()}
    for first, second in pairwise(term for term, _ in spoken):
        for short, *_ in SYNONYMS_OF.get(f"{first} {second}", ()):
            concepts[second].setdefault(short, weights[second])
    if action:
        alike = dict.fromkeys(map(stem, ACTIONS[action].split()[:3]), _VERB_WEIGHT * _SYNONYM_WEIGHT)
        concepts[verb] = alike | concepts.get(verb, {})
    names = {"".join(plain[at : at + size]) for at in range(len(plain)) for size in (1, 2, 3)}
    return Request(list(concepts.values()), action, frozenset(names))


def _weighted_terms(token: str, known: Container[str]) -> list[tuple[str, float]]:
    whole = token_terms(token.lower())
    is_known = all(term in known or term in SYNONYMS_OF for term in whole)
    if not is_known and len(parts := token_terms(token)) > 1:
        # GitHub is a known word. An unknown compound is a tool's name if it has a verb, else somebody's own.
        weight = 1.0 if any(part in ACTION_OF for part in parts) else _WEAK_WEIGHT
        return [(part, weight) for part in parts]
    return [
        (term, _WEAK_WEIGHT if term in _WEAK else _VERB_WEIGHT if term in ACTION_OF else 1.0)
        for term in whole
    ]


def _with_synonyms(term: str, weight: float) -> dict[str, float]:
    others = (other for phrase in SYNONYMS_OF.get(term, ()) for other in phrase)
    return dict.fromkeys(others, weight * _SYNONYM_WEIGHT) | {term: weight}


def _action(plain: list[str]) -> tuple[str | None, str]:
    """What the request does, and the term of the verb that says so."""
    if (
        plain
        and plain[0] in QUESTION_WORDS
        and plain[:2] not in (["how", "do"], ["how", "to"], ["how", "can"])
    ):
        return "read", ""
    for position, word in enumerate(plain):
        # After an article the word is a noun: "the list", "a draft".
        is_noun = position > 0 and plain[position - 1] in ("a", "an", "the", "my", "this", "that")
        if word in _VERBS and not is_noun:
            return ACTION_OF[stem(word)], stem(word)
    return None, ""
