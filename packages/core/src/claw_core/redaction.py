"""Taking credentials out of text that claw passes on or keeps."""

import re

REDACTED = "[redacted]"

_LABELLED = re.compile(
    r"""(?ix)(
        \bbearer\s+(?=[\w.~+/=-]{16})
      | (?:(?:access|refresh|id|auth)[_-]?token|api[_-]?key|client[_-]?secret)\\?["']?\s{0,3}[=:]\s{0,3}\\?["']?
      | [?&](?:token|key|signature|sig)=
    )[^\s"'&,;\\]+"""
)
_KNOWN_SHAPES = re.compile(
    r"\b(?:ya29\.|xox[a-z]-|gh[pousr]_|github_pat_|[sr]k_(?:live|test)_|sk-|arc_(?=\w*\d)|ak_|AKIA|eyJ)[\w.-]{16,}"
)


def redact(text: str) -> str:
    return _KNOWN_SHAPES.sub(REDACTED, _LABELLED.sub(rf"\1{REDACTED}", text))
