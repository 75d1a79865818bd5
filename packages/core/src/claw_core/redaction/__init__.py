"""Taking credentials out of text and values. How much goes depends on what becomes of the rest.

- `redact` and `redact_value` are for a record that is only read, such as a trace or a log.
- `redact_whole` is for data that is stored and used again, such as a cassette or the result of a write.
- `redact_keys` is for working data on its way to another agent.
"""

from claw_core.redaction.certainty import REDACTED
from claw_core.redaction.redactors import (
    hold_secrets,
    keep_secret,
    known_secrets,
    redact,
    redact_keys,
    redact_value,
    redact_whole,
    redacted_traceback,
    release_secrets,
    without_known_secrets,
    without_secret,
)
from claw_core.redaction.shapes import looks_like_a_key
from claw_core.redaction.variables import SECRET_NAME, secrets_in

__all__ = [
    "REDACTED",
    "SECRET_NAME",
    "hold_secrets",
    "keep_secret",
    "known_secrets",
    "looks_like_a_key",
    "redact",
    "redact_keys",
    "redact_value",
    "redact_whole",
    "redacted_traceback",
    "release_secrets",
    "secrets_in",
    "without_known_secrets",
    "without_secret",
]
