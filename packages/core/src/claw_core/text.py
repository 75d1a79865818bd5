"""Reading names whatever their case and separators, and showing text as text."""

import re

_WORD = re.compile(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z0-9]+|[^\W\x00-\x7f]+")
_SEPARATORS = re.compile(r"[\W_]+")
#: Python calls these printable, but they leave no mark.
_BLANK = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]")


def words(name: str) -> list[str]:
    """`Gmail.SendEmail`, `GMAIL_SEND_EMAIL` and `gmail-send-email` all give gmail, send, email."""
    return [word.lower() for word in _WORD.findall(name)]


def squash(name: str) -> str:
    # Enough for most names, and far cheaper than the pattern.
    joined = name.replace("_", "").replace(".", "")
    return (joined if joined.isalnum() else _SEPARATORS.sub("", joined)).lower()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def excerpt(text: str, limit: int = 60) -> str:
    """The start of a text, on one line and safe to print."""
    line = "".join(letter for letter in " ".join(text[: limit * 4].split()) if letter.isprintable())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def visible(text: object, *, keep_lines: bool = False) -> str:
    """Spell out control, invisible and bidirectional characters, which a mail, a tool or a file may bring in."""
    kept = "\n\t" if keep_lines else ""
    return "".join(
        character
        if character in kept or (character.isprintable() and not _BLANK.match(character))
        else ascii(character)[1:-1]
        for character in str(text)
    )
