"""Where a value in a text ends, in the notations that people and programs use."""

import re

from claw_core.redaction.certainty import Span, looks_generated

#: Backslashes stand before a quote in JSON that is itself inside a string.
OPENING_QUOTE = re.compile(r"""[bfru$]?(?P<escapes>\\{0,15})(?P<quote>"{3}(?!")|'{3}(?!')|["'`])""")
_QUOTES = {quote: re.compile(rf"(?<!\\)(\\*+){quote}") for quote in ('"""', "'''", '"', "'", "`")}
_FIRST_WORD = re.compile(r"\S{1,256}+(?= )")
_BRACKET = re.compile(r"""[\[\]{}]|"(?:[^"\\]|\\.)*+"?""")
_BLOCK = re.compile(r"[|>][+-]?\r?\n(?P<indent>[ \t]++)(?P<lines>.*+(?:\n\r?(?=\n)|\n(?P=indent).*+)*+)")


def quoted(text: str, opening: re.Match[str]) -> Span:
    """What is inside the quotes. If they never close, the text was cut off, and the value is all the rest."""
    start, quote, escapes = opening.end(), opening["quote"], len(opening["escapes"])
    position = start
    while found := _QUOTES[quote].search(text, position):
        position = found.end()
        if not _closes(len(found[1]), escapes, quote):
            continue
        if quote == "'" and text.startswith("'", position):  # SQL doubles a quote to escape it.
            position += 1
            continue
        return start, position - len(quote) - escapes
    word = _FIRST_WORD.match(text, start)
    if word and looks_generated(word[0]):  # Such a key has no spaces.
        return word.span()
    return start, len(text)


def _closes(backslashes: int, escapes: int, quote: str) -> bool:
    if quote == "'":  # JSON doubles the backslash before a single quote, and adds none.
        return backslashes == escapes
    # At this depth of escaping, one backslash of the value's own is written as this many.
    own_backslash = 2 * (escapes + 1)
    return backslashes % own_backslash == escapes


def bracketed(text: str, start: int) -> Span:
    depth = 0
    for found in _BRACKET.finditer(text, start):
        if found[0] in ("[", "{"):
            depth += 1
        elif found[0] in ("]", "}"):
            depth -= 1
        if depth == 0:
            return start, found.end()
    return start, len(text)


def yaml_block(text: str, start: int) -> Span | None:
    found = _BLOCK.match(text, start)
    return found.span("lines") if found else None


def length_of(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    found = pattern.match(text, start)
    return found.end() - start if found else 0
