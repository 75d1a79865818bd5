"""Redacting texts and nested values, of claw's own keys and of whatever else is found to be a secret."""

import math
import re
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from claw_core.redaction.certainty import REDACTED, Certainty, NameKind, kind_of, looks_generated
from claw_core.redaction.labels import find_labelled
from claw_core.redaction.shapes import find_shaped
from claw_core.serialization import encodable

_SHORTEST_SECRET = 10  # Replacing a shorter stand-in key, such as "test", would damage honest text.

_known_secrets: set[str] = set()
#: Those that come and go, such as users' tokens, with the number of their holders.
_held_secrets: Counter[str] = Counter()
_holding = threading.RLock()

_SHORTEST_LABELLED = len("pwd=x")

# Where `redact_value` cuts. It leaves no mark on a list or table that it has cut.
LONGEST_TEXT = 1_000
MOST_MEMBERS = 200
_DEEPEST = 12
TOO_DEEP = "[nested too deeply]"
_READ_PAST_THE_CUT = 2_500

# For a record, such a word anywhere in a name is enough.
_SOUNDS_SECRET = re.compile(
    r"(?i)pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie|(?:api|private)[_-]?key|^pin$"
)
_NUMERIC_SECRET = re.compile(r"(?i)pass(?:word|code)$|^cv[vc]$")
_WORD_OR_PHRASE = re.compile(r"(?s).{0,7}|[^\W\d_]{1,15}|.*[\s(].*")
_NAME_FIELDS = frozenset(["name", "key", "header", "field", "label", "variable", "parameterkey"])
_VALUE_FIELDS = frozenset(["value", "values", "val", "parametervalue"])
_OPTION = re.compile(r"--[\w-]+")
_HEADER_OR_VARIABLE = re.compile(
    r"(?i:authorization|cookie)|[A-Za-z]+(?:-[A-Za-z]+)+|[A-Z0-9]+(?:_[A-Z0-9]+)+"
)
_HARMLESS = (NameKind.ORDINARY, NameKind.CURSOR)


def keep_secret(secret: str) -> None:
    """Redact this exact value from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        _known_secrets.add(secret)


def hold_secrets(secrets: Iterable[str]) -> None:
    """Redact these exact values until they are released. Each one slows all redaction a little."""
    with _holding:
        _held_secrets.update(secret for secret in secrets if len(secret) >= _SHORTEST_SECRET)


def release_secrets(secrets: Iterable[str]) -> None:
    with _holding:
        for secret in secrets:
            _held_secrets[secret] -= 1
            if _held_secrets[secret] <= 0:
                del _held_secrets[secret]


def known_secrets() -> set[str]:
    return {*_known_secrets, *_held_secrets}


def without_known_secrets(text: str) -> str:
    for secret in (*_known_secrets, *_held_secrets):
        text = text.replace(secret, REDACTED)
    return text


def without_secret(content: bytes, secret: str) -> bytes:
    return content.replace(secret.encode(), REDACTED.encode()) if len(secret) >= _SHORTEST_SECRET else content


def redact(text: str) -> str:
    """For a record that is only read. Whatever may be a secret goes."""
    return redact_text(text, Certainty.POSSIBLE)


def redact_keys(text: str) -> str:
    """For working data. Only claw's own secrets go, and keys and tokens that can be nothing else."""
    return redact_text(text, Certainty.CERTAIN)


def redact_text(text: str, least: Certainty, *, is_cursor: bool = False) -> str:
    if len(text) < _SHORTEST_LABELLED:
        return text
    text = without_known_secrets(text)
    spans = sorted([*find_shaped(text, least, is_cursor=is_cursor), *find_labelled(text, least)])
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if start > position or not pieces:  # Spans that overlap or touch become one.
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def redacted_traceback() -> str:
    """The exception that is being handled, for a log. The user's own code may have put a secret in its message."""
    import traceback

    return redact(traceback.format_exc())


def redact_value(value: Any, longest: int = LONGEST_TEXT) -> Any:
    """For a record: any value as plain JSON of a bounded size, without whatever may be a secret."""
    try:
        value = encodable(value)
    except RecursionError:
        return TOO_DEEP
    return _for_record(value, longest, 0, "")


def _for_record(value: Any, longest: int, depth: int, name: str) -> Any:
    kind = kind_of(name)
    is_count = kind is NameKind.AMBIGUOUS and name.lower().endswith("tokens") and isinstance(value, int)
    if (kind not in _HARMLESS and not is_count) or _SOUNDS_SECRET.search(name):
        return REDACTED
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping | list | tuple) and depth >= _DEEPEST:
        return TOO_DEEP
    if isinstance(value, Mapping):
        fields = dict(islice(value.items(), MOST_MEMBERS))
        return {
            redact(_as_text(key)): _for_record(member, longest, depth + 1, field_name)
            for (key, member), field_name in zip(fields.items(), _field_names(fields), strict=True)
        }
    if isinstance(value, list | tuple):
        items = value[:MOST_MEMBERS]
        return [
            _for_record(member, longest, depth + 1, item_name)
            for member, item_name in zip(items, _item_names(items), strict=True)
        ]
    # Cut after redacting, or half a secret would stay.
    whole = _as_text(value)
    read = whole[: longest + _READ_PAST_THE_CUT]
    text = redact_text(read, Certainty.POSSIBLE, is_cursor=kind is NameKind.CURSOR)
    return text if len(text) <= longest and read == whole else f"{text[:longest]}…"


def redact_whole(value: Any, *, is_secret: bool = False) -> Any:
    """For data that is used again: a value without its secrets, and otherwise as it was. Nothing is cut."""
    # A loop and not recursion, since a value may be nested to any depth.
    result: list[Any] = [None]
    pending: list[tuple[Any, Any, Any, str]] = [(result, 0, value, "secret" if is_secret else "")]
    copies: dict[tuple[int, str], Any] = {}
    while pending:
        parent, key, member, name = pending.pop()
        if not isinstance(member, dict | list | tuple):
            parent[key] = _for_reuse(member, name)
            continue
        if (id(member), name) in copies:  # It is shared, or holds itself.
            parent[key] = copies[id(member), name]
            continue
        if isinstance(member, dict):
            copy: Any = dict(member)
            children = zip(member.items(), _field_names(member), strict=True)
        else:
            copy = list(member)
            children = zip(enumerate(member), _item_names(member), strict=True)
        parent[key] = copies[id(member), name] = copy
        is_inherited = kind_of(name) not in (*_HARMLESS, NameKind.AMBIGUOUS)
        for (child_key, child), child_name in children:
            pending.append((copy, child_key, child, name if is_inherited else child_name or name))
    return result[0]


def _for_reuse(value: Any, name: str) -> Any:
    if value is None or isinstance(value, bool | float):
        return value
    if isinstance(value, int):
        return REDACTED if _NUMERIC_SECRET.search(name) else value
    text, kind = _as_text(value), kind_of(name)
    if kind is NameKind.AMBIGUOUS:
        # Such as a lexer's token, a currency's, or a `password_policy`.
        is_token = name.lower().endswith(("token", "tokens", "pass")) and not _WORD_OR_PHRASE.fullmatch(text)
        if is_token or looks_generated(text):
            return REDACTED
    elif text and kind not in _HARMLESS:
        return REDACTED
    clean = redact_text(text, Certainty.LIKELY, is_cursor=kind is NameKind.CURSOR)
    return value if clean == text else clean


def _field_names(fields: Mapping[Any, Any]) -> list[str]:
    """The name that each value goes by. In `{"name": "API_KEY", "value": ...}` that is not its key."""
    names = list(map(_as_text, fields))
    for name, member in zip(names, fields.values(), strict=True):
        if isinstance(member, str) and name.lower() in _NAME_FIELDS and kind_of(member) not in _HARMLESS:
            return [member if other.lower() in _VALUE_FIELDS else other for other in names]
    return names


def _item_names(items: Sequence[Any]) -> list[str]:
    """An item is named by the one before it in `["--token", ...]` and in `("X-Api-Key", ...)`."""
    names = [""] * len(items)
    for index, item in enumerate(items[:-1]):
        if not isinstance(item, str):
            continue
        following = items[index + 1]
        is_option = _OPTION.fullmatch(item) and not (isinstance(following, str) and following.startswith("-"))
        is_pair = len(items) == 2 and (
            _HEADER_OR_VARIABLE.fullmatch(item)
            or (isinstance(following, str) and not following.isidentifier())
        )
        if is_option or (is_pair and _is_name(item)):
            names[index + 1] = item
    return names


def _is_name(text: str) -> bool:
    return text.replace("-", "_").isidentifier()


def _as_text(value: Any) -> str:
    try:
        return str(value)
    except RecursionError:
        return TOO_DEEP
