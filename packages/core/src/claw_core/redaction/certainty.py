"""How sure claw is that a value is a secret, going by its characters and by the name that it stands under."""

import re
from enum import Enum, IntEnum, auto
from functools import lru_cache

REDACTED = "[redacted]"
#: A value is judged by its start, which keeps the time linear.
JUDGED_LENGTH = 256

#: The start and the end of a secret in a text.
Span = tuple[int, int]

_LONGEST_NAME = 80


class Certainty(IntEnum):
    NONE = 0
    #: It stands where a secret would, and may as well be code or prose: `token = lexer.next()`.
    POSSIBLE = 1
    #: It is a literal value under a secret's name: `password="two words"`.
    LIKELY = 2
    #: It is a key or a token that a machine has issued.
    CERTAIN = 3


_TOKEN = re.compile(r"[\w.~+/=|:%-]{16,}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SHORTEST_AVERAGE_WORD = 3.3
_MOST_DIGITS_IN_A_NAME = 4
_PLACEHOLDER = re.compile(
    r"""(?x) \$[A-Z_]+ | \$[a-z_]+ | \$?\{.* | \$\(.* | <.*>? | %s | %\(?\w+(?:%|\)s) | [*.xX…]+
    | (?i:your|my)[_-][A-Za-z_-]+"""
)


def looks_generated(value: str) -> bool:
    """Whether it reads as random characters, and not as words or a name in a program."""
    value = value[:JUDGED_LENGTH]
    if not _TOKEN.fullmatch(value):
        return False
    return bool(_UUID.search(value)) or any(map(_is_random, _LONG_RUN.findall(value)))


def _is_random(run: str) -> bool:
    average_word = len(run) / len(_WORD_OR_NUMBER.findall(run))
    return average_word < _SHORTEST_AVERAGE_WORD or sum(map(str.isdigit, run)) > _MOST_DIGITS_IN_A_NAME


def is_placeholder(value: str) -> bool:
    """Such as `$TOKEN`, `{token}` or `<your key>`."""
    return bool(_PLACEHOLDER.fullmatch(value[:JUDGED_LENGTH]))


def certainty_of_literal(value: str) -> Certainty:
    """For a value in a place that only a secret takes."""
    if is_placeholder(value):
        return Certainty.POSSIBLE
    return Certainty.CERTAIN if looks_generated(value) else Certainty.LIKELY


class NameKind(Enum):
    ORDINARY = auto()
    #: A place in a listing. It often looks like a token, and the next call needs it.
    CURSOR = auto()
    #: Often a secret and often not, such as `token`.
    AMBIGUOUS = auto()
    SECRET = auto()
    AUTHORIZATION = auto()
    COOKIE = auto()


# These read a name in snake_case. The first that matches decides.
_KINDS = {
    NameKind.CURSOR: re.compile(
        r"""(?x) (?:page|paging|pagination|next|prev|previous|continuation|sync|delta|skip|resume|scroll)_?token$
        | cursor$ | (?:^|_)(?:after|before|next|next_page|marker|offset|bookmark|continuation)$"""
    ),
    NameKind.AUTHORIZATION: re.compile(r"authorization$"),
    NameKind.COOKIE: re.compile(r"cookies?$"),
    NameKind.SECRET: re.compile(
        r"""(?x) (?: pass(?:word|wd|phrase|code) | secret | credential | key_data
            | (?:api|private|access|secret|account|auth|signing|encryption|master|subscription)_?key
            | (?:access|refresh|auth|session|bearer|api|bot|security|private|(?:^|_)id)_?token )s?$
        | (?:^|_)(?:pwd|cvv|cvc)$"""
    ),
    NameKind.AMBIGUOUS: re.compile(
        r"tokens?$ | (?:^|_)(?:pass|auth|otp|jwt|sessionid)$ | (?:secret|password)_(?!id$|name$)", re.VERBOSE
    ),
}
_SECRET_VARIABLE = re.compile(r"_(?:TOKEN|PASS|PAT)$")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")


def kind_of(name: str) -> NameKind:
    return _kind_of(name[-_LONGEST_NAME:].strip())


@lru_cache(maxsize=4_096)
def _kind_of(name: str) -> NameKind:
    snake_case = _WORD_BREAK.sub("_", name).lower().strip("_")
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.search(snake_case)), NameKind.ORDINARY)
    if kind is not NameKind.CURSOR and _SECRET_VARIABLE.search(name):
        return NameKind.SECRET
    if kind is NameKind.ORDINARY and name.endswith("_KEY"):
        return NameKind.AMBIGUOUS
    return kind
