"""Keeping the secrets among fixed arguments from everyone but the vendor."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from claw_core.redaction import REDACTED, redact_whole

#: A shorter secret may stand inside honest words by chance, so it counts only as a word of its own.
_DISTINCTIVE = 10
_SHORTEST_START = 6


def masked(key: str, value: Any) -> Any:
    """The value without what its name or its form shows to be a secret."""
    return redact_whole({key: value})[key]


def has_secret(key: str, value: Any) -> bool:
    return bool(masked(key, value) != value)


def hidden_texts(value: Any, shown: Any) -> Iterator[str]:
    """The texts that were taken out of a value to give `shown`."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from hidden_texts(member, shown[key])
    elif isinstance(value, list):
        for member, shown_member in zip(value, shown, strict=True):
            yield from hidden_texts(member, shown_member)
    elif value != shown:
        gaps = re.fullmatch("(.+?)".join(map(re.escape, shown.split(REDACTED))), str(value), re.DOTALL)
        for text in gaps.groups() if gaps else [str(value)]:
            yield text
            if scheme := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", text):
                yield scheme[1]


def pattern_for(secret: str) -> re.Pattern[str]:
    """Finds a secret as it is, and as a link or a JSON text would hold it."""
    content = secret.encode(errors="replace")
    forms = {secret, quote(content, safe=""), quote_plus(content), json.dumps(secret)[1:-1]}
    either = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.compile(either if len(secret) >= _DISTINCTIVE else rf"(?<![^\W_])(?:{either})(?![^\W_])")


class Secrets:
    """The secrets that one call carries. A vendor may repeat them in a result or an error."""

    def __init__(self) -> None:
        self._patterns: dict[str, re.Pattern[str]] = {}

    def add(self, secret: str) -> None:
        """A cassette wraps this, to keep the secret out of its file."""
        self._patterns[secret] = pattern_for(secret)

    def removed_from_error(self, message: str) -> str:
        """A vendor's words are cut to length, which may leave only the start of a secret."""
        cleaned: str = self.removed_from(message)
        for secret in self._patterns:
            for length in range(len(secret) - 1, _SHORTEST_START - 1, -1):
                cleaned = cleaned.replace(secret[:length], REDACTED)
        return cleaned

    def removed_from(self, value: Any) -> Any:
        if not self._patterns:
            return value
        if isinstance(value, dict):
            return {self.removed_from(key): self.removed_from(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.removed_from(member) for member in value]
        if not isinstance(value, str):
            return REDACTED if str(value) in self._patterns else value
        for secret in sorted(self._patterns, key=len, reverse=True):  # One may hold another.
            value = self._patterns[secret].sub(REDACTED, value)
        return value
