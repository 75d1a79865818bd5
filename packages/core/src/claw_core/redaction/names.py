"""What the name of a field, a variable, a header or an option says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache

_LONGEST_NAME = 80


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
