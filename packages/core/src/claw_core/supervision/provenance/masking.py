"""Showing a value from a call's arguments. Taken out of its place, a password no longer looks like one."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from claw_core.redaction import REDACTED, redact_value
from claw_core.supervision.provenance.destinations import names_a_recipient, texts_of

_HOST = re.compile(r"(?:[^/]*@)?+([\w-]+(?:\.[\w-]+)+)")


def without_secret_fields(key: str, value: Any) -> Any:
    """None stands for whatever has a secret's name, at any depth. A recipient stays, whatever it is called."""
    if not names_a_recipient(key) and redact_value({key: ""}) == {key: REDACTED}:
        return None
    if isinstance(value, Mapping):
        return {name: without_secret_fields(str(name), member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [without_secret_fields("", member) for member in value]
    return value


class Mask:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = arguments

    def shown(self, value: str) -> str:
        """The value, unless the redacted arguments no longer hold it. Where a link leads is no secret."""
        for text, redacted in self._texts_with_secrets:
            if value.lower() in text and value.lower() not in redacted:
                host = _HOST.match(value) if redacted != REDACTED else None
                return f"{host[1]}/{REDACTED}" if host else REDACTED
        return value

    @cached_property
    def _texts_with_secrets(self) -> list[tuple[str, str]]:
        pairs = []
        in_the_open = set(texts_of(without_secret_fields("", self._arguments)))
        for key, text in texts_of(self._arguments):
            (redacted,) = redact_value({key: text}, len(text) + len(REDACTED)).values()
            if (key, text) not in in_the_open:
                pairs.append((text.lower(), REDACTED))
            elif redacted != text and not names_a_recipient(key):
                pairs.append((text.lower(), redacted.lower()))
        return pairs
