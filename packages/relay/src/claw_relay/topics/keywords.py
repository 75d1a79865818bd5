"""The keywords of a text: its words without the commonest, each cut to its English stem."""

import re
import unicodedata
from collections.abc import Iterator

from Stemmer import Stemmer

_STOP_WORDS = frozenset(
    """a about all also am an and any are as at be been both but by can could d did do does each every for from
    had has have he her here him his how i if in into is it its just ll m may me my no not of on or our out please
    re s she should so some t than that the their them then there these they this those to up us ve was we were
    what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
# Chinese, Japanese and Thai are written without spaces, so each pair of characters counts as a word.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2,}")
# The range holds the vowel signs of India's scripts, which are no letters to `\w`.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0e7f])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def keywords_of(text: str) -> frozenset[str]:
    if text.isascii():
        words = _ASCII_WORD.findall(text.lower())
    else:
        words = _WORD.findall(_UNSPACED.sub(_in_pairs, unicodedata.normalize("NFKC", text).casefold()))
    # A stemmer holds the word that it works on, so threads cannot share one. The 0 turns its cache off.
    return frozenset(Stemmer("english", 0).stemWords(set(words) - _STOP_WORDS))


def texts_in(value: object) -> Iterator[str]:
    """The texts of a JSON value, without the names of its fields."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _in_pairs(run: re.Match[str]) -> str:
    return "".join(f" {run[0][start : start + 2]} " for start in range(len(run[0]) - 1))
