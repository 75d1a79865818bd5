"""How a server is reached: by a URL, or by starting a command."""

import json
import os
import re
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import httpx

from claw_core.config.credentials import checked_key
from claw_core.config.places import full_path
from claw_core.config.syntax import command_line
from claw_core.errors import ClawError
from claw_core.providers.http import is_loopback, is_private_channel
from claw_core.redaction import keep_secret, secrets_in
from claw_core.serialization import digest

_SECRET_OPTION = re.compile(r"(?i)--(?:[\w-]*-)?(?:api-?key|token|secret|password)")
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]+)@")

#: The redirects that ask for the very same request at another address. The first has not been carried out.
REPEAT_ELSEWHERE = (307, 308)

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
#: How this machine reaches the network, and its locale. Without them a child fails behind a company's proxy.
_INHERITED = (
    *_PROXIES, *map(str.lower, _PROXIES), "NODE_USE_ENV_PROXY", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "LANG", "LC_ALL", "TZ", "TMPDIR",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class HttpAddress:
    origin: str
    identity: str
    url: str = field(repr=False)
    #: A closure keeps the token out of vars(), pickles and debuggers' views.
    headers: Callable[[], dict[str, str]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class StdioAddress:
    origin: str
    identity: str
    command: list[str] = field(repr=False)
    cwd: Path
    env: Callable[[], dict[str, str]] = field(repr=False)


def http_address(
    server: str, address: str, token: str | None, headers: Mapping[str, str] | None
) -> HttpAddress:
    # No message repeats the address or a header: a key pasted into one would be shown.
    try:
        url = httpx.URL(address.strip())
    except (httpx.InvalidURL, AttributeError):
        raise ClawError(f"The url of {server} is not a URL.") from None
    if not is_private_channel(url):
        raise ClawError(f"The url of {server} must start with https://. Plain http:// is only for loopback.")
    if url.userinfo or url.fragment:
        raise ClawError(f"The url of {server} must hold no password or fragment. Use token or headers.")
    sent = checked_headers(server, headers)
    if token is not None:
        if not token.strip() or "authorization" in sent:
            raise ClawError(
                f"{server} takes a token that is not empty, or an Authorization header: one only."
            )
        sent["authorization"] = f"Bearer {checked_key(token, f'The token of {server}')}"
    _keep_secrets({**url.params, **sent})
    origin = str(url.copy_with(query=None)) + (f"#{digest(url.query)[:8]}" if url.query else "")
    return HttpAddress(origin, digest(str(url), sent), str(url), lambda: dict(sent))


def proxy_for(url: httpx.URL) -> str | None:
    # A proxy would carry a loopback request, token and all, off this machine in clear.
    if is_loopback(url) or urllib.request.proxy_bypass(url.host):
        return None
    proxy = urllib.request.getproxies().get("https")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy  # As curl and httpx read it.


def checked_headers(server: str, headers: Mapping[str, str] | None) -> dict[str, str]:
    sent = {name.lower(): value.strip() for name, value in _table(headers, f"headers of {server}").items()}
    for name, value in sent.items():
        if not (re.fullmatch(r"[a-z0-9_-]+", name) and value.isascii() and value.isprintable()):
            raise ClawError(f"A header of {server} holds a stray character. Copy it again.")
    return sent


def stdio_address(
    server: str,
    command: str | Sequence[str | os.PathLike[str]],
    env: Mapping[str, str] | None,
    cwd: str | os.PathLike[str] | None,
) -> StdioAddress:
    try:
        line = command_line(command if isinstance(command, str) else [os.fspath(word) for word in command])
    except (ValueError, TypeError):
        raise ClawError(f'The command of {server} must be a list such as ["python", "server.py"].') from None
    given = _table(env, f"env of {server}")
    _keep_secrets(given)
    _keep_secrets_of_command(line)
    folder = full_path(cwd or ".")  # Fixed now, so that a restart runs the same program.
    origin = f"stdio:{Path(line[0]).name}#{digest(line)[:8]}"
    return StdioAddress(origin, digest(line, given, str(folder)), line, folder, lambda: dict(given))


def inherited_variables() -> dict[str, str]:
    """What a child gets of claw's environment, beside the few variables that the SDK passes on."""
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    _keep_secrets(variables)  # A proxy's address may hold a password.
    return variables


def _table(table: Mapping[str, str] | None, what: str) -> dict[str, str]:
    table = {} if table is None else table
    if not (isinstance(table, Mapping) and all(isinstance(x, str) for pair in table.items() for x in pair)):
        raise ClawError(f"The {what} must map names to text.")
    return dict(table)


def _keep_secrets(table: Mapping[str, str]) -> None:
    for secret in secrets_in(table):
        _keep(secret)
    for value in table.values():
        _keep_url_password(value)


def _keep_secrets_of_command(line: list[str]) -> None:
    for word, following in pairwise([*line, ""]):
        option, has_value, value = word.partition("=")
        if _SECRET_OPTION.fullmatch(option):
            _keep(value if has_value else following)
        _keep_url_password(word)


def _keep_url_password(text: str) -> None:
    if password := _URL_PASSWORD.search(text):
        _keep(password[1])


def _keep(secret: str) -> None:
    keep_secret(secret)
    # Servers often answer with JSON inside a text.
    keep_secret(json.dumps(secret)[1:-1])
    keep_secret(json.dumps(secret, ensure_ascii=False)[1:-1])
