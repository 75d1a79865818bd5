"""The keys and tokens that claw itself was given, which it knows by their exact value."""

from claw_core.redaction.certainty import REDACTED

_SHORTEST_SECRET = 10  # Replacing a shorter stand-in key, such as "test", would damage honest text.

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


def without_secret(content: bytes, secret: str) -> bytes:
    return content.replace(secret.encode(), REDACTED.encode()) if len(secret) >= _SHORTEST_SECRET else content
