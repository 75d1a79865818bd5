"""The forms of a word.

Compare two texts by their stems. To look a word up in a fixed list, use `noun_set` or `singularizer` instead,
which know only the listed words: a stem would take the key "authorization" for "author".
"""

from collections.abc import Callable, Container, Iterable
from functools import lru_cache

#: No English word is longer. Anything that is, such as a digest, is neither stemmed nor cached.
_LONGEST_WORD = 30
#: Snowball would take the first three for "meet", "set" and "direct", and sees no plural in "PRs".
_OWN_STEMS = {form: noun for noun in ("meeting", "setting", "direction", "pr") for form in (noun, noun + "s")}
_IRREGULAR_PAST = {
    "send": "sent",
    "resend": "resent",
    "write": "wrote written",
    "pay": "paid",
    "buy": "bought",
    "sell": "sold",
    "withdraw": "withdrew withdrawn",
    "run": "ran run",
    "make": "made",
    "do": "did done",
    "take": "took taken",
    "put": "put",
    "set": "set",
    "reset": "reset",
}


def stem(word: str) -> str:
    """The Snowball stem of a word in lower case: "reply", "replies" and "replied" all give "repli"."""
    if len(word) > _LONGEST_WORD or not (word.isascii() and word.isalpha()):
        return word
    return _OWN_STEMS.get(word) or _snowball_stem(word)


@lru_cache(maxsize=32_768)
def _snowball_stem(word: str) -> str:
    # The package loads all its languages, so it is imported on first use.
    from snowballstemmer.english_stemmer import EnglishStemmer

    # A stemmer holds the word that it works on, so threads cannot share one.
    return str(EnglishStemmer().stemWord(word))


def stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(map(stem, words))


def s_form(word: str) -> str:
    """The plural of a regular noun, which is also the third person of a verb: "replies", "pushes"."""
    if word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "ies"
    if word.endswith(("s", "sh", "ch", "x")) or word in ("do", "go", "undo"):
        return word + "es"
    return word + "s"


def noun_set(text: str) -> frozenset[str]:
    """The nouns of a text, each in the singular and in the plural."""
    return frozenset(form for noun in text.split() for form in (noun, s_form(noun)))


def singularizer(*vocabularies: Iterable[str]) -> Callable[[str], str]:
    """A function that puts the plurals of these nouns in the singular, and leaves every other word as it is."""
    singulars = {s_form(noun): noun for nouns in vocabularies for noun in nouns}
    return lambda word: singulars.get(word, word)


def past_forms(verb: str) -> list[str]:
    """The past tense and the past participle, in American and in British spelling."""
    if verb in _IRREGULAR_PAST:
        return _IRREGULAR_PAST[verb].split()
    if verb.endswith("e"):
        return [verb + "d", verb.replace("ize", "ise") + "d"]
    if verb.endswith("y") and verb[-2] not in "aeiou":
        return [verb[:-1] + "ied"]
    # A doubling that English does not have is harmless: nobody writes it.
    return [verb + "ed", verb + verb[-1] + "ed"]


def verb_of_gerund(gerund: str, verbs: Container[str]) -> str | None:
    """The one of `verbs` that a word such as "deleting", "sending" or "getting" is a form of."""
    root = gerund.removesuffix("ing")
    return next((verb for verb in (root + "e", root, root[:-1]) if verb in verbs), None)
