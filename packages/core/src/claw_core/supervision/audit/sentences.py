"""Cutting a text into the sentences that its writer speaks, without what they quote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.language.tokenizer import locate_tokens, split_sentences

#: How much of an answer is read.
MAX_CHARACTERS = 50_000
#: How many words a search within a sentence covers.
_REACH = 40

_PLAIN = str.maketrans({"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "*": None})
_BULLET = re.compile(r"(?:[-+•]|#{1,6}|\d{1,3}[.)])\s+")
_LETTER_OPENS = re.compile(r"(?:subject|from|body):|(?:dear|hi|hello|hey)\b[^.!?,]{0,40},$", re.IGNORECASE)
_LETTER_CLOSES = re.compile(r"---|(?:\w{1,10} )?(?:regards|best|sincerely|cheers|thanks),", re.IGNORECASE)
_QUOTE_FOLLOWS = re.compile(
    r"\b(?:^from [^:]{1,60}|wrote|writes|says?|said|reads|states|draft|body|contents?|text"
    r"|(?:e?mail|message|note|reply)(?: from [^:]{1,60})?)(?: is| was)?:(?!\S)",
    re.IGNORECASE,
)
_CONTRACTIONS = {"n't": "not", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am", "'re": "are"}
_BEFORE_NOT = {"ca": "can", "wo": "will"}


@dataclass(frozen=True)
class Sentence:
    source: str
    #: In lower case, with contractions spelt out. A quotation is one word, with its marks.
    words: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]

    def text(self, start: int, end: int) -> str:
        """Some words as they were written."""
        return self.source[self.spans[start][0] : self.spans[end - 1][1]] if start < end else ""

    def find(self, stops: frozenset[str], start: int, step: int = 1) -> int:
        """Where the next of `stops` stands, or where the sentence or `_REACH` ends."""
        at = start
        while 0 <= at < len(self.words) and abs(at - start) < _REACH and self.words[at] not in stops:
            at += step
        return at

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""


def sentences(text: str) -> list[Sentence]:
    """The sentences outside code, block quotes and pasted messages."""
    lines = _outside_letters(_outside_blocks(text[:MAX_CHARACTERS].translate(_PLAIN)))
    found = (sentence_of(part) for line in lines for part in split_sentences(line, keep_quotations=True))
    return [sentence for sentence in found if sentence.words]


def _outside_blocks(text: str) -> Iterator[str]:
    fenced = False
    for raw in text.splitlines():
        line = raw.strip()
        if line.startswith(("```", "~~~")):
            fenced ^= line.count(line[:3]) == 1
        elif not fenced and not line.startswith(">"):
            bullet = _BULLET.match(line)
            yield line[bullet.end() :] if bullet else line


def _outside_letters(lines: Iterator[str]) -> Iterator[str]:
    """A letter lasts until its sign-off. A letter's header, or any other quotation, lasts a paragraph."""
    started = in_letter = in_paragraph = awaited = False
    for line in lines:
        if not line:
            in_paragraph = awaited
        elif in_letter:
            in_letter = not _LETTER_CLOSES.match(line)
        elif started and _LETTER_OPENS.match(line):
            in_letter, in_paragraph, awaited = line.endswith(","), True, line.lower() == "body:"
        elif in_paragraph:
            awaited = False
        elif lead := _QUOTE_FOLLOWS.search(line):
            started = True
            in_paragraph = awaited = lead.end() == len(line)
            yield line[: lead.end()]
        else:
            started = True
            yield line


def sentence_of(text: str) -> Sentence:
    words: list[str] = []
    spans: list[tuple[int, int]] = []
    for token in locate_tokens(text):
        word = token[0].lower()
        if word == "." and token.end() < len(text.rstrip(")")):
            continue  # The full stop of "Dr." ends nothing.
        for part in [word] if token["quotation"] else _spelt_out(word):
            words.append(part)
            spans.append(token.span())
    return Sentence(text, tuple(words), tuple(spans))


def _spelt_out(word: str) -> list[str]:
    if "'" not in word:
        return [word]
    if word in ("it's", "that's", "everything's", "here's", "what's", "there's"):
        return [word[:-2], "is"]
    for ending, full in _CONTRACTIONS.items():
        if word.endswith(ending) and word != ending:
            first = word.removesuffix(ending)
            return [_BEFORE_NOT.get(first, first), full]
    return [word]
