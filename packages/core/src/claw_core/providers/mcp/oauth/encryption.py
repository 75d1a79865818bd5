"""Encrypting what OAuth keeps in the store, and where the key for that comes from."""

import base64
import hashlib
import json
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from claw_core.config import places
from claw_core.config.files import exists, read_text, save
from claw_core.errors import ClawError
from claw_core.redaction import keep_secret

FORMAT_VERSION = "1"
_SHORTEST_KEY = 32
_SALT_BYTES = 16
_NONCE_BYTES = 12

_MAKE_ONE = 'Make one with `python -c "import secrets; print(secrets.token_urlsafe(32))"`.'

# A store in memory ends with the process, and so may its key.
_PROCESS_KEY = secrets.token_urlsafe(32)


class Undecryptable(ClawError):
    pass


class TokenCipher:
    """AES-256-GCM. The first key encrypts, and any of them decrypts, so that a key can be replaced.

    A value is stored as `VERSION.KEY_ID.BASE64`. It opens only for the purpose that it was encrypted for, so
    whoever can write to the store cannot move one user's tokens to another user or server.
    """

    def __init__(self, keys: Sequence[str]) -> None:
        by_id = {hashlib.sha256(f"claw key id {key}".encode()).hexdigest()[:8]: key for key in keys}
        self._newest = next(iter(by_id))
        self._key = by_id.get  # Not the table, which vars() would show.

    def encrypt(self, value: object, purpose: str) -> str:
        salt, nonce = os.urandom(_SALT_BYTES), os.urandom(_NONCE_BYTES)
        cipher = self._cipher(self._newest, salt)
        encrypted = cipher.encrypt(nonce, json.dumps(value).encode(), _bound_to(purpose))
        return f"{FORMAT_VERSION}.{self._newest}.{base64.b64encode(salt + nonce + encrypted).decode()}"

    def decrypt(self, text: object, purpose: str) -> Any:
        from cryptography.exceptions import InvalidTag

        version, _, rest = str(text).partition(".")
        key_id, _, encoded = rest.partition(".")
        if version.isdigit() and version != FORMAT_VERSION:
            raise Undecryptable("A newer claw has stored these tokens. Upgrade claw.")
        with suppress(InvalidTag, ValueError):
            data = base64.b64decode(encoded, validate=True)
            salt, data = data[:_SALT_BYTES], data[_SALT_BYTES:]
            if data and version == FORMAT_VERSION:
                cipher = self._cipher(key_id, salt)
                return json.loads(
                    cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], _bound_to(purpose))
                )
        raise Undecryptable("The stored tokens are damaged, or were made for someone else. Connect again.")

    def _cipher(self, key_id: str, salt: bytes) -> Any:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        key = self._key(key_id)
        if key is None:
            raise Undecryptable(
                "The stored tokens were encrypted with another key. Give every worker the same CLAW_TOKEN_KEY. "
                "If the old key is lost, connect again."
            )
        return AESGCM(HKDF(SHA256(), 32, salt, b"claw tokens").derive(key.encode()))


def _bound_to(purpose: str) -> bytes:
    return f"{FORMAT_VERSION}:{purpose}".encode()


def token_keys(configured: str | None, store_location: str | None) -> list[str]:
    """The configured keys. Without any, a store that only this machine can reach gets a key of its own."""
    if configured:
        return _checked_keys(configured, "CLAW_TOKEN_KEY")
    if store_location is None:
        return [_PROCESS_KEY]
    if "://" in store_location:
        raise ClawError(
            "Users' OAuth tokens are encrypted in the store, and a shared store needs a key that all its workers "
            f"have. Set CLAW_TOKEN_KEY. {_MAKE_ONE}"
        )
    path = places.token_key_file()
    if not exists(path):
        draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
        save(draft, secrets.token_urlsafe(32) + "\n")
        try:
            # Unlike a rename, a link never replaces the key that another process has just made.
            os.link(draft, path)
        except OSError as error:
            if not exists(path):
                raise ClawError(f"{path} cannot be made: {error.strerror}. Set CLAW_TOKEN_KEY.") from None
        finally:
            draft.unlink()
    return _checked_keys(read_text(path), str(path))


def _checked_keys(text: str, source: str) -> list[str]:
    keys = text.replace(",", " ").split()
    if min(map(len, keys), default=0) < _SHORTEST_KEY:
        raise ClawError(f"Each key in {source} must have {_SHORTEST_KEY} characters or more. {_MAKE_ONE}")
    for key in keys:
        keep_secret(key)
    return keys
