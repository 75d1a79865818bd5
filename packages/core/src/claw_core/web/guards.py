"""What keeps other sites from using a person's browser against the console."""

import hmac
import re
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claw_core.errors import ClawError
from claw_core.store import DAY, Store

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
LARGEST_BODY = 1024 * 1024

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    # A waiting call's arguments may hold secrets.
    "cache-control": "no-store",
}

_HOST = re.compile(r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]+)?")
_FORM_KEY_LIFE = 365 * DAY


def checked_hosts(hosts: Collection[str]) -> list[str]:
    """Give the names without their ports, since the name alone tells a rebound request from an honest one."""
    names = []
    for host in [hosts] if isinstance(hosts, str) else hosts:
        host = str(host).strip().lower()
        wildcard = "*" if host.startswith("*.") else ""
        if not (match := _HOST.fullmatch(host.removeprefix(wildcard))):
            raise ClawError(f'hosts takes names such as "app.example.com" or "*.example.com", not {host!r}.')
        names.append(wildcard + match["name"])
    return names


def checked_origins(origins: Collection[str]) -> list[str]:
    checked = []
    for origin in [origins] if isinstance(origins, str) else origins:
        origin = str(origin).strip().lower().removesuffix("/")
        scheme, _, host = origin.partition("://")
        if scheme not in ("http", "https") or not _HOST.fullmatch(host):
            raise ClawError(f'origins takes addresses such as "https://app.example.com", not {origin!r}.')
        checked.append(origin)
    return checked


class GuardMiddleware:
    """Refuses a request for a host that is not the console's, and puts the security headers on every response.

    A page that has pointed its own name at this server (DNS rebinding) still sends that name as the host.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app = app
        self._names = set(hosts)
        self._suffixes = tuple(host[1:] for host in hosts if host.startswith("*"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http" and not self._is_ours(Headers(scope=scope).get("host", "")):
            text = "The console is not served under this host name. Add the name to create_app(hosts=[...])."
            app = PlainTextResponse(text, 400)
        await app(scope, receive, send_with_headers)

    def _is_ours(self, host: str) -> bool:
        match = _HOST.fullmatch(host.lower())
        return match is not None and (match["name"] in self._names or match["name"].endswith(self._suffixes))


def refuse_other_origins(request: Request, trusted: Collection[str]) -> None:
    """Refuse a request that a browser sent for another site's page. Other clients send neither header."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if origin in trusted:
        return
    if site is not None:
        is_own = site in ("same-origin", "none")
    else:
        is_own = origin is None or origin.partition("://")[2] == request.headers["host"]
    if not is_own:
        raise HTTPException(403, "This request came from another site, so nothing was changed.")


def form_token(store: Store, user_id: str) -> str:
    """Give the token that a viewer's forms carry. Its key is in the store, so that every worker accepts it."""
    while not (key := store.get("console", "form-key")):
        store.add("console", "form-key", secrets.token_hex(32), _FORM_KEY_LIFE)
    return hmac.new(key.encode(), user_id.encode(errors="surrogatepass"), "sha256").hexdigest()


def is_same_secret(shown: str, secret: str) -> bool:
    return hmac.compare_digest(shown.encode(errors="replace"), secret.encode())


async def bounded_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                raise HTTPException(413, "The request is larger than 1 MiB, so nothing was changed.")
    except ClientDisconnect:  # As when a person leaves the inbox while it asks for news.
        raise HTTPException(400, "The request was cut off, so nothing was changed.") from None
    return bytes(body)


def is_web_address(url: str) -> bool:
    """Say whether a link leads to a page. One such as `javascript:` would run in the console's own."""
    return url.lower().startswith(("https://", "http://")) and bool(urlsplit(url).netloc)
