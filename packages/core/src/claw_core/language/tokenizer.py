"""Splitting text into sentences, tokens and words. To split an identifier, use `claw_core.text.words`."""

import re
from collections.abc import Iterator

# Every repetition in these patterns is bounded or cannot fail, which keeps the time linear.
# A lookahead for a pattern's first character spares it the rest at most places, and changes no match.
_OPENING_MARKS = "\"\u201c`'\u2018"
_QUOTATION = (
    rf"(?=[{_OPENING_MARKS}])"
    + r"""(?<!\w) (?:
      "[^"\n]{1,600}" | \u201c[^\u201c\u201d\n]{1,600}\u201d | `[^`\n]{1,600}`
    | ['\u2018] (?: [^'\u2018\u2019\n] | (?<=\w)['\u2019](?=\w) ){1,300} ['\u2019]
) (?!\w)"""
)
_TOKEN = r"""[#@]?\w+ (?: [-.@/+'\u2019]\w+ | (?<=\d)[:,]\d+ )* | [.!?;:,()$€£—] | (?<=\ )-(?=\ )"""
_SENTENCE_END = r"""(?P<end>
      [;\n]
    | [.!?] (?<!\b[MD]r\.) (?<!\bMs\.) (?<!\bMrs\.) (?<!\bProf\.) (?<!\b[Ee]\.g\.) (?<!\b[Ii]\.e\.) (?<!\bvs\.)
      (?: \)?(?=\s|$) | (?=[A-Z][a-z]*(?:[\s',]|$)) )  # People leave out the space: "Thanks.Send it."
)"""

#: A quotation on one line, with its marks. An apostrophe neither opens nor closes one.
QUOTATION = re.compile(_QUOTATION, re.VERBOSE)
_WORDS = re.compile(r"[^\W_]+")
_ASCII_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_TOKENS = re.compile(_TOKEN, re.VERBOSE)
_QUOTATIONS_AND_TOKENS = re.compile(f"(?P<quotation>{_QUOTATION}) | {_TOKEN}", re.VERBOSE)
_ENDS = re.compile(_SENTENCE_END, re.VERBOSE)
_QUOTATIONS_AND_ENDS = re.compile(
    rf"(?=[;\n.!?{_OPENING_MARKS}]) (?: {_QUOTATION} | {_SENTENCE_END} )", re.VERBOSE
)


def split_sentences(text: str, *, keep_quotations: bool = False) -> Iterator[str]:
    """Yield each sentence with its closing mark. Joined together, the sentences are the text again.

    A semicolon and a line break end a sentence too, and the full stop of "Dr." or "e.g." does not.
    With `keep_quotations`, no sentence ends inside a quotation.
    """
    pattern = _QUOTATIONS_AND_ENDS if keep_quotations else _ENDS
    start = 0
    for found in pattern.finditer(text):
        if found["end"]:
            yield text[start : found.end()]
            start = found.end()
    if start < len(text):
        yield text[start:]


def first_sentence(text: str) -> str:
    return next(split_sentences(text), "")


def tokenize(text: str) -> list[str]:
    """The punctuation marks and the words as written: "don't", "#general" and "a.txt" are one token each."""
    return _TOKENS.findall(text)


def locate_tokens(text: str) -> Iterator[re.Match[str]]:
    """The tokens with their positions. A quotation is one token, which sets the group "quotation"."""
    return _QUOTATIONS_AND_TOKENS.finditer(text)


def split_words(text: str) -> list[str]:
    """Each run of letters and digits, so that "Kim's a.txt" gives Kim, s, a and txt."""
    if text.isascii():  # Several times as fast as the pattern.
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORDS.findall(text)


def lower_words(text: str) -> list[str]:
    """The same in lower case. Sessions store fingerprints of these, so the result must not change."""
    return split_words(text.lower())


def without_quotations(text: str) -> str:
    return QUOTATION.sub(" ", text) if _may_quote(text) else text


def _may_quote(text: str) -> bool:
    return any(mark in text for mark in _OPENING_MARKS)


def unquote(text: str) -> str:
    """Put each quoted phrase on a line of its own, without its marks, so that it reads as a sentence."""

    def on_its_own_line(quotation: re.Match[str]) -> str:
        phrase = quotation[0][1:-1]
        return f"\n{unquote(phrase)}\n" if " " in phrase else quotation[0]

    return QUOTATION.sub(on_its_own_line, text) if _may_quote(text) else text
