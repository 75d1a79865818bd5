"""Secrets that their own form gives away: vendors' tokens, JWTs, private keys, and credentials in URLs."""

import base64
import re
from collections.abc import Iterator
from itertools import zip_longest

from claw_core.redaction.certainty import (
    JUDGED_LENGTH,
    Certainty,
    NameKind,
    Span,
    certainty_of_literal,
    kind_of,
    looks_generated,
)
from claw_core.redaction.labels import length_of

_PREFIXED = re.compile(
    r"""(?x) (?=[yxgsrAGSwpdahne]) (?: (?<![\w-]) | (?<=\\[nrt]) | (?<=%20|%3D) )
    (?: (?P<vendor> ya29\. | xox[a-z]- | xapp- | gh[pousr]_ | github_pat_ | glpat- | [sr]k_(?:live|test)_ | whsec_
          | AKIA | ASIA(?=[A-Z0-9]{16}\b) | AIza | GOCSPX- | shpat_ | dop_v1_ | pypi-AgE | sk-(?:ant|proj)- )
      | (?P<common> sk- | arc_ | ak_ | hf_ | npm_ | gsk_ | ntn_ | SG\. )
      | eyJ )
    (?P<body> [\w.-]{15,}[\w-] )"""
)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16}")
_NAME_BEFORE = re.compile(r"""(?<![\w-])([\w-]++)[\\"' ]*+[=:][\\"' ]*+$""")

_KEY_MARKER = re.compile(
    r"(?P<edge>BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{0,5}|Private-Lines: \d+"
)
# What may part the lines of a key that is quoted, escaped, indented or commented out.
_KEY_LINES = re.compile(
    r"""(?x) (?: (?:[\s"',>\#]|\\++[nr"]|\+\s)*+
        (?: (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+ | (?:[A-Za-z0-9+/=]|\\++/){16,}+ ) )*+
    (?: (?:\r?\n|\\++[nr])++ [ \t]*+ [A-Za-z0-9+/=]++ (?![ ]\w) | [ ][A-Za-z0-9+/=]++\Z )?"""
)
_KEY_LINES_BACKWARDS = re.compile(r"-*+(?:[ \t]*+[\r\n]|[A-Za-z0-9+/=\\])*+")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{16,}")

# A password may hold an @ or a slash. Digits and a slash are a port and a path.
_URL_PASSWORD = re.compile(
    r"""(?x) :(?:\\?/){2} [^\s:/"'\[]{0,256}+ : (?!\d*+\\?[/?\#,])
    ( [^\s/"]{1,2048}(?=@[\w\[$<{-]) | [^\s@":]{1,128}+(?=@[\w\[]) )"""
)
_URL_TOKEN = re.compile(
    r"""(?x) :// (?: ([\w.~-]{16,}+)@
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,}+)
    | api\.telegram\.org/bot([\w:-]{16,}+) )"""
)


def looks_like_a_key(text: str) -> bool:
    return any(_certainty_of_token(found) for found in _PREFIXED.finditer(text))


def find_shaped(text: str, least: Certainty, *, is_cursor: bool) -> Iterator[Span]:
    for found in _PREFIXED.finditer(text):
        # A cursor may be a signed JWT, but is never a vendor's key.
        is_exempt = not found["vendor"] and (is_cursor or _follows_cursor_name(text, found.start()))
        if not is_exempt and _certainty_of_token(found) >= least:
            yield found.span()
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from _private_keys(text, least)
    if ":/" in text or ":\\/" in text:
        for found in _URL_PASSWORD.finditer(text):
            if certainty_of_literal(found[1]) >= least:
                yield found.span(1)
        for found in _URL_TOKEN.finditer(text):
            group = found.lastindex or 0
            if least <= Certainty.LIKELY and looks_generated(found[group]):
                yield found.span(group)


def _certainty_of_token(found: re.Match[str]) -> Certainty:
    body = found["body"][:JUDGED_LENGTH]
    if found["vendor"]:
        return Certainty.CERTAIN
    if not found["common"]:  # Any JSON object starts with "eyJ" in base64.
        return Certainty.CERTAIN if _is_jwt(found[0]) else Certainty.POSSIBLE
    if _UNBROKEN.search(body) or looks_generated(body):
        return Certainty.CERTAIN
    return Certainty.POSSIBLE if any(map(str.isdigit, body)) else Certainty.NONE


def _is_jwt(token: str) -> bool:
    header, dot, _ = token.partition(".")
    whole_groups = header[: len(header) // 4 * 4]
    return bool(dot) and header.isascii() and b'"alg"' in base64.urlsafe_b64decode(whole_groups)


def _follows_cursor_name(text: str, start: int) -> bool:
    name = _NAME_BEFORE.search(text[max(start - 60, 0) : start])
    return name is not None and kind_of(name[1]) is NameKind.CURSOR


def _private_keys(text: str, least: Certainty) -> Iterator[Span]:
    """The lines between the markers. Either marker may have been cut off."""
    previous_end, is_open = 0, False
    markers = list(_KEY_MARKER.finditer(text))
    for marker, following in zip_longest(markers, markers[1:]):
        if marker["edge"] != "END":
            start = marker.end()
            end = start + length_of(_KEY_LINES, text[start : following.start() if following else None])
        else:
            before = text[previous_end : marker.start()].rstrip("- ")
            end = previous_end + len(before)
            start = previous_end if is_open else end - length_of(_KEY_LINES_BACKWARDS, before[::-1])
        # A program that handles keys names the markers too.
        holds_key = any(map(looks_generated, _BASE64_RUN.findall(text, start, end)))
        if start < end and (holds_key or least is Certainty.POSSIBLE):
            yield start, end
        previous_end, is_open = marker.end(), marker["edge"] == "BEGIN"
