"""The record of `claw trust`: for the path of each trusted claw.toml, a hash of its text."""

import hashlib
import json
import os
from pathlib import Path

from claw_core.config import places
from claw_core.config.files import exists, read_text, save
from claw_core.errors import ClawError

_FORMAT_VERSION = 1


def is_trusted(path: Path, text: str) -> bool:
    """`text` is what the caller has read and will use, so the file cannot change between check and use."""
    return _read().get(_key(path)) == _hash(text)


def was_trusted(path: Path) -> bool:
    """Whatever its text is now."""
    return _key(path) in _read()


def trust(path: Path, text: str) -> None:
    _write(_read() | {_key(path): _hash(text)})


def revoke(path: Path) -> None:
    hashes = _read()
    if hashes.pop(_key(path), None) is None:
        raise ClawError(f"{path} is not trusted. `claw trust --list` shows the files that are.")
    _write(hashes)


def states() -> dict[str, str]:
    """For each path in the record: "trusted", "changed" or "missing"."""
    return {path: _state(Path(path), known) for path, known in sorted(_read().items())}


def _state(path: Path, known: str) -> str:
    if not exists(path):
        return "missing"
    try:
        return "trusted" if _hash(read_text(path)) == known else "changed"
    except ClawError:
        return "changed"


def _key(path: Path) -> str:
    # A link to a trusted file is not followed: the paths in it would be relative to another folder.
    return os.path.normcase(path.parent.resolve() / path.name)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read() -> dict[str, str]:
    path = places.trust_file()
    if not exists(path):
        return {}
    from claw_core.config.models import TrustRecord

    try:
        record = json.loads(read_text(path))
        if isinstance(record, dict) and record.get("version", _FORMAT_VERSION) != _FORMAT_VERSION:
            raise ClawError(f"{path} has format {record['version']!r}, from a newer claw. Upgrade claw-core.")
        return TrustRecord.model_validate(record).sha256
    except (ValueError, RecursionError):  # pydantic's error is a ValueError too.
        raise ClawError(
            f"{path} is damaged. Delete it, and run `claw trust` again in each project."
        ) from None


def _write(hashes: dict[str, str]) -> None:
    save(places.trust_file(), json.dumps({"version": _FORMAT_VERSION, "sha256": hashes}, indent=2))
