"""Redacting a text."""

from claw_core.redaction.certainty import REDACTED, Certainty
from claw_core.redaction.known import without_known_secrets
from claw_core.redaction.labels import find_labelled
from claw_core.redaction.shapes import find_shaped

_SHORTEST_LABELLED = len("pwd=x")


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
