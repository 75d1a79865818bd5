"""Turning text into the terms that requests and tools are compared by."""

import re
import unicodedata
from functools import lru_cache

from claw_core.catalog.search.english import STOP_WORDS
from claw_core.text import words

_TOKEN = re.compile(r"[^\W_]+")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_VOWEL = re.compile(r"[aeiouy]")
_PLURAL = re.compile(r"(?<=\w[^sui])s$|(?<=pr)s$")
_ENDING = re.compile(r"(?:ing|(?<!e)ed|(?<=\w{3}[st])ion|(?<=\w{4})ly)$")
_DOUBLED = re.compile(r"(?<=\w\w)([^aeiousz])\1$")
# Their stems would be those of other common words.
_WHOLE = frozenset({"news", "meeting", "setting", "direction", "notion"})


def tokens(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _TOKEN.findall(text)


def stem(word: str) -> str:
    """One form for create, creates, created, creating and creation."""
    if word not in _WHOLE:
        word = _PLURAL.sub("", word)
    if word in _WHOLE or len(word) < 4:
        return word
    root = _ENDING.sub("", word)
    if len(root) > 2 and _VOWEL.search(root):
        word = root
    word = _DOUBLED.sub(r"\1", word.removesuffix("e"))
    return word[:-1] + "i" if word.endswith("y") else word


@lru_cache(maxsize=4096)
def token_terms(token: str) -> tuple[str, ...]:
    """The stems of a token's words: `listPullRequests` gives list, pul, request."""
    return tuple(stem(word) for word in words(token) if word not in STOP_WORDS and not word.isdigit())


def terms(text: str) -> list[str]:
    return [term for token in tokens(text) for term in token_terms(token)]
