"""Secrets that the text before them gives away, as in `password=...`, `--token ...` or a header."""

import base64
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from claw_core.redaction.certainty import (
    JUDGED_LENGTH,
    REDACTED,
    Certainty,
    NameKind,
    Span,
    certainty_of_literal,
    kind_of,
    looks_generated,
)

# Every name of a secret holds one of these, and only the words that do are looked at.
_HINT = re.compile(
    "pass|pwd|secret|token|key|auth|cookie|credential|sig|_pat|cv[vc]|otp|jwt|sessionid|bearer|(?<=identified )by"
)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NAME_PART = re.compile(r"[\w-]*+")

_LABEL = re.compile(
    r"""(?x) (?P<name>[\w-]++)
    (?: (?P<pair> (?:\\{0,15}["'])? (?:[\s,]|\\++n){1,80}+ (?:\\{0,15}["'])? [Vv]alue (?:\\{0,15}["'])? [ ]?[=:] )
      | (?P<closing_quote>\\{0,15}["']\]?)? [ \t]{0,40}+
        (?P<sign> :[ ]?[A-Za-z]{3,12}[ ]=(?!=) | => | := | =(?![=~]) | :(?!:|//) )
      | (?P<comma> \\{0,15}["'], ) (?=\s{0,40}+\\{0,15}["'])
      | (?P<tag> > ) (?=[^<]{1,4096}+</)
      | (?P<space> [ ] ) )
    [ \t]{0,40}+"""
)
_NEXT_LINE = re.compile(r"\r?\n\s{0,80}+(?=\S)")
_STARTS_LINE = re.compile(r"(?:^|\n)[ \t]*+(?:- )?\Z")
_IN_QUERY = re.compile(r"(?i)(?:^|-)(?:key|sig|signature)$")
_PASSWORD = re.compile(r"(?i)pass(?:word|wd|phrase|code)$|pwd$")
_ALSO_PROSE = frozenset(["secret", "secrets", "credential", "credentials", "token", "tokens", "pass", "auth"])

# Punctuation is part of a value, unless the value ends there or another one starts.
_WORD = r"""(?: [^\s"'`,;&\\] | ["'`](?=\w) | \\(?![\\"'nrt]) | [,;&](?![\s"'\\&]|\Z|[\w -]{1,40}+[=:]) )"""
_BARE = re.compile(rf"{_WORD}++", re.VERBOSE)
_BARE_IN_QUERY = re.compile(r"""[^\s"'&#<>)\\]++""")
_REST_OF_LINE = re.compile(rf"{_WORD}++ (?: (?<![.!?])[ ]++(?![#-]) {_WORD}++ )*+", re.VERBOSE)
_UP_TO_SEMICOLON = re.compile(r"""[^;\n"'\\]++""")
_UP_TO_TAG = re.compile(r"[^<]++")
_SETTING = r"""[\w.-]++=(?:\\*+"[^"\n]*+"(?!\w)|[^\s"',\\]*+)"""
_AUTHORIZATION = re.compile(
    rf"[A-Za-z][\w-]{{1,30}}+[ ]++(?P<value>{_SETTING}(?:,[ ]*+{_SETTING})++|{_WORD}++)", re.VERBOSE
)
_COOKIES = re.compile(
    r"""[^\s"'=;\\]++=(?:\\*+"[^\s"]*+"|[^\s"';\\]*+)(?:;[ ]*+[^\s"'=;\\]++=(?:\\*+"[^\s"]*+"|[^\s"';\\]*+))*+"""
)
_BEARER_TOKEN = re.compile(r"[\w.~+/=-]{16,}+")

_CODE = re.compile(
    r"""(?x) [A-Za-z_][\w.]*+[(\[].* | [A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++ | [A-Za-z]*+(?:_[A-Za-z]++)++ | [/~(\[].*
    | (?i: none|null|nil|undefined|true|false|str|string|bytes|int|any|await|new|required|optional )"""
)
_COMMAND_PASSWORD = re.compile(
    r"""(?x) \b(?: curl\b[^\n]{0,300}?[ ](?:-u[ ]?|--user[ =])(?P<quote>["']?)[^\s:"']{0,128}+:
    | (?:mysql\w{0,8}|mariadb)\b[^\n]{0,300}?[ ]-p
    | (?:sshpass|docker[ ]login\b[^\n]{0,300}?)[ ]-p[ ]?
    | redis-cli\b[^\n]{0,300}?[ ]-a[ ] )"""
)
_COMMANDS = ("curl", "mysql", "mariadb", "sshpass", "docker login", "redis-cli")

#: Backslashes stand before a quote in JSON that is itself inside a string.
_OPENING_QUOTE = re.compile(r"""[bfru$]?(?P<escapes>\\{0,15})(?P<quote>"{3}(?!")|'{3}(?!')|["'`])""")
_QUOTES = {quote: re.compile(rf"(?<!\\)(\\*+){quote}") for quote in ('"""', "'''", '"', "'", "`")}
_FIRST_WORD = re.compile(r"\S{1,256}+(?= )")
_BRACKET = re.compile(r"""[\[\]{}]|"(?:[^"\\]|\\.)*+"?""")
_BLOCK = re.compile(r"[|>][+-]?\r?\n(?P<indent>[ \t]++)(?P<lines>.*+(?:\n\r?(?=\n)|\n(?P=indent).*+)*+)")


@dataclass(frozen=True, slots=True)
class _Found:
    span: Span
    certainty: Certainty


def find_labelled(text: str, least: Certainty) -> Iterator[Span]:
    lowered = text.translate(_ASCII_LOWER)  # Unlike lower(), it never changes the length.
    position = 0
    while hint := _HINT.search(lowered, position):
        name_start = hint.start() - length_of(_NAME_PART, text[position : hint.start()][::-1])
        label = _LABEL.match(text, name_start)
        found = _Label(text, label, least).secret() if label else None
        if found and found.certainty >= least and found.span[0] < found.span[1]:
            yield found.span
            position = found.span[1]
        else:  # The value may hold a label of its own.
            position = hint.start() + length_of(_NAME_PART, text, hint.start())
    if any(command in text for command in _COMMANDS):
        yield from _command_passwords(text, least)


def _command_passwords(text: str, least: Certainty) -> Iterator[Span]:
    position = 0
    while option := _COMMAND_PASSWORD.search(text, position):
        position = option.end()
        if opening := _OPENING_QUOTE.match(text, position):
            start, end = _inside_quotes(text, opening)
        elif value := (_UP_TO_SEMICOLON if option["quote"] else _BARE).match(text, position):
            start, end = value.span()
        else:
            continue
        if start < end and certainty_of_literal(text[start:end]) >= least:
            yield start, end
        position = end


class _Label:
    """A name, and the sign that ties a value to it."""

    def __init__(self, text: str, found: re.Match[str], least: Certainty) -> None:
        self._text, self._found, self._least = text, found, least
        self._name, self._start = found["name"], found.end()
        self._before = text[found.start() - 1 : found.start()]
        if self._before == "\\":  # The "n" of an escaped line break is no part of the name.
            self._name = self._name[1:]

    def secret(self) -> _Found | None:
        if self._found["space"] and not self._name.startswith("--"):
            return self._after_keyword()
        kind = kind_of(self._name)
        if self._is_in_query and _IN_QUERY.search(self._name):
            kind = kind if kind is NameKind.SECRET else NameKind.AMBIGUOUS
        if kind in (NameKind.ORDINARY, NameKind.CURSOR):
            return None
        if self._found["space"] and self._text.startswith("-", self._start):
            return None  # It is a switch, and another option follows.
        if self._found["closing_quote"] and (gap := _NEXT_LINE.match(self._text, self._start)):
            self._start = gap.end()
        if opening := _OPENING_QUOTE.match(self._text, self._start):
            return self._quoted(kind, opening)
        if self._text.startswith(REDACTED, self._start):
            return None
        return self._unquoted(kind)

    @property
    def _is_in_query(self) -> bool:
        return self._before in ("?", "&") and self._found["sign"] == "="

    def _after_keyword(self) -> _Found | None:
        """`Bearer ...`, and SQL's `PASSWORD '...'` and `IDENTIFIED BY '...'`."""
        text, word = self._text, self._name.lower()
        if word == "bearer":
            value = self._read(_BEARER_TOKEN)
            if looks_generated(value):
                return self._extend(_BEARER_TOKEN, Certainty.CERTAIN)
            has_digit = any(map(str.isdigit, value))
            return self._extend(_BEARER_TOKEN, Certainty.LIKELY if has_digit else Certainty.POSSIBLE)
        is_sql = self._name == "PASSWORD" or (
            word == "by" and self._text_before().lower().endswith("identified ")
        )
        if (is_sql or word == "password") and (opening := _OPENING_QUOTE.match(text, self._start)):
            if not is_sql and not text[opening.end() : opening.end() + 1].isalnum():
                return None  # The quote closes a text that ends in this word.
            found = self._quoted(NameKind.SECRET, opening)
            return found if is_sql else _Found(found.span, Certainty.POSSIBLE)
        return None

    def _quoted(self, kind: NameKind, opening: re.Match[str]) -> _Found:
        start, end = _inside_quotes(self._text, opening)
        value = self._text[start : min(end, start + JUDGED_LENGTH)]
        if self._may_be_no_value(value):
            certainty = Certainty.POSSIBLE
        elif kind is NameKind.AUTHORIZATION:
            certainty = _certainty_of_header(value.split(" ", 1)[-1])
        elif kind is NameKind.COOKIE:
            certainty = Certainty.LIKELY if "=" in value or looks_generated(value) else Certainty.POSSIBLE
        elif kind is NameKind.AMBIGUOUS:
            certainty = Certainty.LIKELY if looks_generated(value) else Certainty.POSSIBLE
        else:
            certainty = certainty_of_literal(value)
        return _Found((start, end), certainty)

    def _may_be_no_value(self, quoted: str) -> bool:
        if self._found["comma"]:  # As in the columns ("password", "email").
            credentials = quoted.rpartition(" ")[2]
            return not (self._name.startswith("--") or _certainty_of_header(credentials) is Certainty.CERTAIN)
        # As in input("Password: "), where the quote closes the text that holds the label.
        return not self._found["closing_quote"] and quoted[:1] in (")", ",", ";", "}", "]", " ", "\n")

    def _unquoted(self, kind: NameKind) -> _Found | None:
        text, start = self._text, self._start
        if kind is NameKind.COOKIE:
            return self._extend(_COOKIES, Certainty.LIKELY) if self._read(_COOKIES) else None
        if kind is NameKind.AUTHORIZATION:
            if header := self._authorization():
                return header
            kind = NameKind.AMBIGUOUS
        if text.startswith(("[", "{"), start):
            # Most often a schema or a template, so it is read only for a record.
            is_wanted = self._least is Certainty.POSSIBLE
            return _Found(_bracketed(text, start), Certainty.POSSIBLE) if is_wanted else None
        most = Certainty.LIKELY if kind is NameKind.AMBIGUOUS else Certainty.CERTAIN
        if self._least <= Certainty.LIKELY and (block := _yaml_block(text, start)):
            return _Found(block, Certainty.LIKELY)
        pattern = self._pattern_of_value()
        value = self._read(pattern).strip().rstrip(")]}.:")
        if not value:
            return None
        if looks_generated(value):
            return self._extend(pattern, most)
        if self._is_prose(value):
            return None
        if kind is NameKind.AMBIGUOUS or self._is_code(value):
            return self._extend(pattern, Certainty.POSSIBLE)
        return self._extend(pattern, certainty_of_literal(value))

    def _authorization(self) -> _Found | None:
        """A scheme, such as Basic or Digest, and its credentials."""
        start = _AUTHORIZATION.match(self._text, self._start, self._start + JUDGED_LENGTH)
        if start is None or looks_generated(start[0].partition(" ")[0]):
            return None
        certainty = _certainty_of_header(start["value"])
        whole = certainty >= self._least and _AUTHORIZATION.match(self._text, self._start)
        return _Found((whole or start).span("value"), certainty)

    def _pattern_of_value(self) -> re.Pattern[str]:
        if self._found["tag"]:
            return _UP_TO_TAG
        if self._is_in_query:
            return _BARE_IN_QUERY
        if _PASSWORD.search(self._name[-12:]):  # Only a password may hold spaces.
            if self._before == ";":
                return _UP_TO_SEMICOLON
            # In a shell, a command may follow `NAME=value`.
            if self._found[0].endswith(" ") and self._found["sign"] and self._starts_line():
                return _REST_OF_LINE
        return _BARE

    def _is_prose(self, value: str) -> bool:
        """As in "The secret: start early"."""
        is_sentence = self._found["sign"] == ":" and not self._found["closing_quote"]
        is_count = self._name.lower().endswith("tokens") and value.isdigit()
        return is_count or (is_sentence and self._name.lower() in _ALSO_PROSE and value.isalpha())

    def _is_code(self, value: str) -> bool:
        """Whether it may name or compute the secret, and not be it."""
        first_word = value.split(" ")[0]
        if _CODE.fullmatch(first_word):
            return True
        if not first_word.isalpha():
            return False
        after = self._text[self._start + len(value) : self._start + len(value) + 1]
        is_assigned = self._found[0].endswith("= ")
        is_in_sentence = self._found["sign"] == ":" and after == " "
        is_argument = after in (",", ")")
        return is_assigned or is_in_sentence or is_argument or kind_of(value) is not NameKind.ORDINARY

    def _text_before(self) -> str:
        return self._text[max(self._found.start() - 80, 0) : self._found.start()]

    def _starts_line(self) -> bool:
        return bool(_STARTS_LINE.search(self._text_before()))

    def _read(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._start, self._start + JUDGED_LENGTH)
        return found[0] if found else ""

    def _extend(self, pattern: re.Pattern[str], certainty: Certainty) -> _Found | None:
        """The whole value. One that stays is not read to its end, as each label in it would do so again."""
        found = pattern.match(self._text, self._start) if certainty >= self._least else None
        if found is None:
            return None
        return _Found((self._start, self._start + _length_without_closers(found[0])), certainty)


def _length_without_closers(value: str) -> int:
    """A closing bracket at its end belongs to the text around it, unless the value opened one."""
    return len(value) if any(opener in value for opener in "([{") else len(value.rstrip(")]}"))


def _certainty_of_header(credentials: str) -> Certainty:
    if _is_basic_login(credentials) or looks_generated(credentials):
        return Certainty.CERTAIN
    if not credentials or credentials.isalpha() or _CODE.fullmatch(credentials):
        return Certainty.POSSIBLE
    return certainty_of_literal(credentials)


def _is_basic_login(credentials: str) -> bool:
    try:
        login = base64.b64decode(credentials, validate=True).decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


def _inside_quotes(text: str, opening: re.Match[str]) -> Span:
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


def _bracketed(text: str, start: int) -> Span:
    depth = 0
    for found in _BRACKET.finditer(text, start):
        if found[0] in ("[", "{"):
            depth += 1
        elif found[0] in ("]", "}"):
            depth -= 1
        if depth == 0:
            return start, found.end()
    return start, len(text)


def _yaml_block(text: str, start: int) -> Span | None:
    found = _BLOCK.match(text, start)
    return found.span("lines") if found else None


def length_of(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    found = pattern.match(text, start)
    return found.end() - start if found else 0
