"""How a server is reached: by a URL, or by starting a command."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from claw_core.config.credentials import checked_key
from claw_core.config.places import full_path
from claw_core.config.readers import command_line
from claw_core.config.schema import SECRET_NAME
from claw_core.errors import ClawError
from claw_core.providers.http import is_loopback, is_private_channel
from claw_core.redaction import keep_secret
from claw_core.values import digest


@dataclass(frozen=True, slots=True)
class Remote:
    origin: str
    identity: str
    is_local: bool
    url: str = field(repr=False)
    #: A closure keeps the token out of vars(), pickles and debuggers' views.
    headers: Callable[[], dict[str, str]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Child:
    origin: str
    identity: str
    command: list[str] = field(repr=False)
    cwd: Path
    env: Callable[[], dict[str, str]] = field(repr=False)


def remote(server: str, address: str, token: str | None, headers: Mapping[str, str] | None) -> Remote:
    # No message repeats the address or a header: a key pasted into one would be shown.
    try:
        url = httpx.URL(address.strip())
    except (httpx.InvalidURL, AttributeError):
        raise ClawError(f"The url of {server} is not a URL.") from None
    if not is_private_channel(url):
        raise ClawError(f"The url of {server} must start with https://. Plain http:// is only for loopback.")
    if url.userinfo or url.fragment:
        raise ClawError(f"The url of {server} must hold no password or fragment. Use token or headers.")
    sent = {name.lower(): value.strip() for name, value in _table(headers, f"headers of {server}").items()}
    for name, value in sent.items():
        if not (re.fullmatch(r"[a-z0-9_-]+", name) and value.isascii() and value.isprintable()):
            raise ClawError(f"A header of {server} holds a stray character. Copy it again.")
    if token is not None:
        if not token.strip() or "authorization" in sent:
            raise ClawError(
                f"{server} takes a token that is not empty, or an Authorization header: one only."
            )
        sent["authorization"] = f"Bearer {checked_key(token, f'The token of {server}')}"
    _keep_secrets({**url.params, **sent})
    origin = str(url.copy_with(query=None)) + (f"#{digest(url.query)[:8]}" if url.query else "")
    return Remote(origin, digest(str(url), sent), is_loopback(url), str(url), lambda: dict(sent))


def child(
    server: str,
    command: str | Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    cwd: str | os.PathLike[str] | None,
) -> Child:
    try:
        words = command_line(command if isinstance(command, str) else [os.fspath(word) for word in command])
    except (ValueError, TypeError):
        raise ClawError(f'The command of {server} must be a list such as ["python", "server.py"].') from None
    given = _table(env, f"env of {server}")
    _keep_secrets(given)
    folder = full_path(cwd or ".")  # Fixed now, so that a restart runs the same program.
    origin = f"stdio:{Path(words[0]).name}#{digest(words)[:8]}"
    return Child(origin, digest(words, given, str(folder)), words, folder, lambda: dict(given))


def _table(table: Mapping[str, str] | None, what: str) -> dict[str, str]:
    table = {} if table is None else table
    if not (isinstance(table, Mapping) and all(isinstance(x, str) for pair in table.items() for x in pair)):
        raise ClawError(f"The {what} must map names to text.")
    return dict(table)


def _keep_secrets(table: Mapping[str, str]) -> None:
    for name, value in table.items():
        is_a_place = name.lower().endswith(("file", "path", "dir", "url"))
        if (SECRET_NAME.search(name) and not is_a_place) or name in ("authorization", "cookie"):
            keep_secret(re.sub(r"(?i)^(bearer|basic|token) +", "", value))
