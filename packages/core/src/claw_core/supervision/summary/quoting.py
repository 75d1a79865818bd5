"""Putting other people's text into claw's sentences, so that a reader can tell which is which."""

import re
from collections.abc import Sequence

from claw_core.text import visible

#: The backslash, and whatever could pass for the closing quotation mark.
_NEEDS_ESCAPE = re.compile('[\\\\"\u201c-\u201f\u2033\u02ba\u02dd\u02ee\u3003\u301d-\u301f\uff02]')
#: A single word that can only be an address, a channel, a link or a number.
_SPEAKS_FOR_ITSELF = re.compile(r"(?=.*\w)(?=.*[@#./\d])[\w@.+/:?=&%#~-]+", re.ASCII)


def quoted(text: str, longest: int | None = None, *, is_code: bool = False) -> str:
    """On one line, and cut to `longest` characters if that is given.

    In code a line's end parts two commands or ends a comment, so it is spelled out.
    """
    line = re.sub(r"[ \t]+" if is_code else r"[ \t\r\n]+", " ", text).strip()
    if longest and len(line) > longest:
        line = line[:longest].rstrip() + "…"
    return '"' + visible(_NEEDS_ESCAPE.sub(r"\\\g<0>", line)) + '"'


def shown_value(text: str, longest: int | None = None) -> str:
    is_bare = len(text) <= (longest or len(text)) and _SPEAKS_FOR_ITSELF.fullmatch(text)
    return text if is_bare else quoted(text, longest)


def listed(phrases: Sequence[str], most: int | None = None) -> str:
    if most and len(phrases) > most + 1:
        phrases = [*phrases[:most], f"{len(phrases) - most} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
