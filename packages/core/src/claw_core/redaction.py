"""Taking credentials out of text that claw passes on or keeps."""

import math
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from claw_core.values import encodable

REDACTED = "[redacted]"

_LABELLED = re.compile(
    r"""(?ix)(
        \bbearer\s+(?=[\w.~+/=-]{16})
      | (?:(?:access|refresh|id|auth)[_-]?token|api[_-]?key|client[_-]?secret)\\?["']?\s{0,3}[=:]\s{0,3}\\?["']?
      | password\\?["']?\s{0,3}[=:]\s{0,3}\\?["']?
      | [?&](?:token|key|signature|sig)=
      # Only the end of a name is matched, which keeps the time linear. A plain word and a colon are prose.
      | (?:secret|passwd|passphrase|credentials?|(?:access|secret|private)[_-]?key|(?<!page_)(?<!page)(?<!next_)token)
        (?:\\?["']\s{0,3}[=:]|\s{0,3}=(?!=))\s{0,3}\\?["']?
      | [_-](?:secret|(?:access|secret|private)[_-]?key|(?<!page_)(?<!next_)token):\s{0,3}\\?["']?
      | (?-i:_(?:KEY|PASS|PWD|PAT)|(?:SECRET|PASSWORD)_[A-Z0-9_]{1,40})=\\?["']?
      | --(?:password|token|secret|api-key)\ {1,3}(?!-)\\?["']?
    )[^\s"'&,;\\]+"""
)
_IN_URL = re.compile(r"(://[^\s:/@]{0,64}:)[^\s/@]{1,128}(?=@)")
_KNOWN_SHAPES = re.compile(
    r"\b(?:ya29\.|xox[a-z]-|gh[pousr]_|github_pat_|[sr]k_(?:live|test)_|sk-|arc_(?=\w*\d)|ak_|AKIA|eyJ)[\w.-]{16,}"
)


_SECRET_KEY = re.compile(
    r"(?i)pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie|(?:api|private)[_-]?key"
    r"|(?<!page_)(?<!page)(?<!next_)token$|^cv[vc]$"
)
# Stricter, for a value that is used again: a "secretary" or an "authorization_url" must come back whole.
_SECRET_FIELD = re.compile(
    r"(?i)(?:pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie"
    r"|(?:api|private|access|secret)[_-]?key|(?<!page_)(?<!page)(?<!next_)token)s?$|^cv[vc]$"
)
_SHORTEST_SECRET = 10  # Replacing a shorter stand-in key, such as "test", would damage honest text.
_MOST_MEMBERS = 200
_DEEPEST = 12

_known_secrets: set[str] = set()


def keep_secret(secret: str) -> None:
    """Redact this exact value from now on."""
    if len(secret) >= _SHORTEST_SECRET:
        _known_secrets.add(secret)


def known_secrets() -> set[str]:
    return set(_known_secrets)


def without_known_secrets(text: str) -> str:
    for secret in tuple(_known_secrets):
        text = text.replace(secret, REDACTED)
    return text


def looks_like_a_key(text: str) -> bool:
    return bool(_KNOWN_SHAPES.search(text))


def without_secret(content: bytes, secret: str) -> bytes:
    return content.replace(secret.encode(), REDACTED.encode()) if len(secret) >= _SHORTEST_SECRET else content


def redact(text: str) -> str:
    if len(text) < _SHORTEST_SECRET:
        return text
    text = _KNOWN_SHAPES.sub(REDACTED, without_known_secrets(text))
    if ":" in text or "=" in text or "earer" in text or "--" in text:
        text = _IN_URL.sub(rf"\1{REDACTED}", _LABELLED.sub(rf"\1{REDACTED}", text))
    return text


def redact_whole(value: Any, *, is_secret: bool = False) -> Any:
    """A value without its secrets, and otherwise as it was: nothing is cut."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {
            key: redact_whole(member, is_secret=is_secret or bool(_SECRET_FIELD.search(str(key))))
            for key, member in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact_whole(member, is_secret=is_secret) for member in value]
    text = str(value)
    clean = REDACTED if is_secret and text else redact(text)
    return value if clean == text else clean


def redact_value(value: Any, longest: int = 1_000, depth: int = 0) -> Any:
    """Any value as plain JSON of a bounded size, without its secrets."""
    if depth == 0:
        value = encodable(value)
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping) and depth < _DEEPEST:
        return {
            redact(str(key)): REDACTED
            if _SECRET_KEY.search(str(key))
            else redact_value(member, longest, depth + 1)
            for key, member in islice(value.items(), _MOST_MEMBERS)
        }
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [redact_value(member, longest, depth + 1) for member in value[:_MOST_MEMBERS]]
    # Cut after redacting, or half a secret would stay.
    text = redact(str(value)[: longest + 500])
    return text if len(text) <= longest else f"{text[:longest]}…"
