"""Showing a value from a call's arguments. Taken out of its place, a password no longer looks like one."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from claw_core.redaction import REDACTED, redact_value
from claw_core.supervision.provenance.destinations import names_a_recipient, texts_of

_HOST = re.compile(r"(?:[^/]*@)?+([\w-]+(?:\.[\w-]+)+)")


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
        for key, text in texts_of(self._arguments):
            (redacted,) = redact_value({key: text}, len(text) + len(REDACTED)).values()
            if redacted != text and not names_a_recipient(key):
                pairs.append((text.lower(), redacted.lower()))
        return pairs
