"""The rules by which a cassette without a `redaction` version was written.

Its requests match only those that are redacted in the same way, so these rules must never change.
"""

import re
from typing import Any

from claw_core.redaction import REDACTED, without_known_secrets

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
_SECRET_FIELD = re.compile(
    r"(?i)(?:pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie"
    r"|(?:api|private|access|secret)[_-]?key|(?<!page_)(?<!page)(?<!next_)token)s?$|^cv[vc]$"
)
_SHORTEST_SECRET = 10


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
