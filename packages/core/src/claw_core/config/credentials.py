"""The credentials file: keys and users, for each profile and vendor."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claw_core.config.files import exists, read_text, save
from claw_core.config.places import credentials_file
from claw_core.errors import ClawError
from claw_core.redaction import keep_secret

if TYPE_CHECKING:
    from claw_core.config.models import GivenKey

_FORMAT_VERSION = 1
#: The key of `claw sandbox`. It is no secret, and is fixed so that saved settings work after a restart.
SANDBOX_KEY = "arc_sandbox_key"
DEFAULT_PROFILE = "default"
VENDORS = ("arcade", "composio")
_SECRET_FIELDS = ("api_key", "token", "webhook_secret", "slack_url")
_FORM = "It should be one JSON object, with the fields apiKey and userId."

#: For each vendor, the relay or the notices, its fields.
Credentials = dict[str, dict[str, str]]


def read_saved() -> dict[str, Credentials]:
    """By profile. Most programs read this file, so the form that claw writes is read without pydantic."""
    path = credentials_file()
    if not exists(path):
        return {}
    saved = _json_object(read_text(path), str(path))
    if "version" not in saved:  # Written by hand, in the form that `setup --from` takes.
        return {DEFAULT_PROFILE: _given(saved, str(path), None)}
    if saved["version"] != _FORMAT_VERSION:
        raise ClawError(f"{path} has format {saved['version']!r}, from a newer claw. Upgrade claw-core.")
    try:
        profiles: dict[str, Credentials] = saved["profiles"]
        for fields in (fields for credentials in profiles.values() for fields in credentials.values()):
            for name in _SECRET_FIELDS:
                keep_secret(fields.get(name, ""))
    except (KeyError, AttributeError, TypeError):
        raise ClawError(f"{path} is damaged. Run `claw credentials clear --all`, then `setup`.") from None
    return profiles


def store(profile: str, credentials: Credentials) -> None:
    profiles = read_saved()
    for section, fields in credentials.items():
        profiles.setdefault(profile, {}).setdefault(section, {}).update(fields)
    _write(profiles)


def clear(profile: str | None, section: str | None = None) -> None:
    """With no profile, everything, even a file that cannot be read."""
    profiles = {}
    if profile is not None:
        profiles = read_saved()
        kept = profiles.get(profile, {}).items()
        profiles[profile] = {name: fields for name, fields in kept if section not in (None, name)}
    if any(profiles.values()):
        _write(profiles)
    else:
        credentials_file().unlink(missing_ok=True)


def _write(profiles: dict[str, Credentials]) -> None:
    path = credentials_file()
    save(path, json.dumps({"version": _FORMAT_VERSION, "profiles": profiles}, indent=2))
    # The folder may be a mount of someone else's. The file is private anyway.
    with suppress(PermissionError):
        path.parent.chmod(0o700)


def read_given(path: Path, vendor: str | None) -> Credentials:
    """A file of the user's: {"apiKey": ..., "userId": ...}, alone or under each vendor's name."""
    return _given(_json_object(read_text(path), str(path)), str(path), vendor)


def typed(key: str, user: str, vendor: str | None) -> Credentials:
    """What a person typed, once `checked_key` has passed the key."""
    return _given({"apiKey": key, "userId": user}, "what you typed", vendor)


def _given(table: dict[str, Any], place: str, vendor: str | None) -> Credentials:
    from claw_core.config.models import GivenKey, GivenKeys
    from claw_core.config.validation import validated

    if table and all(isinstance(value, dict) for value in table.values()):
        return {
            name: _saved_form(given, f"{place}, {name}")
            for name, given in validated(GivenKeys, table, place)
            if given
        }
    fields = _saved_form(validated(GivenKey, table, place), place)
    return {vendor or _vendor_of(fields["api_key"]): fields}


def _vendor_of(key: str) -> str:
    return "composio" if key.startswith("ak_") else "arcade"


def _saved_form(given: "GivenKey", place: str) -> dict[str, str]:
    if not given.api_key:
        raise ClawError(f"{place} holds no key. {_FORM}")
    fields = {"api_key": checked_key(given.api_key, f"The key in {place}")}
    if given.user_id:
        fields["user_id"] = given.user_id
    if given.webhook_secret:
        fields["webhook_secret"] = checked_key(given.webhook_secret, f"The webhook secret in {place}")
    return fields


def checked_key(key: str, what: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ClawError(f"{what} holds a space or a stray character. Copy it again.")
    keep_secret(key)
    return key


def _json_object(text: str, place: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise ClawError(f"{place} gives one field twice. Keep one.")
        return dict(pairs)

    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise ClawError(f"{place} is not JSON ({error}). {_FORM}") from None
    if not isinstance(value, dict):
        raise ClawError(f"{place} is not an object. {_FORM}")
    return value
