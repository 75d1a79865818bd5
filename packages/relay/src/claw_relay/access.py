"""Who may register, and who may see the agents' names."""

import hashlib
import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from aiohttp import web

from claw_relay.settings import Settings

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def new_token() -> str:
    return "tok_" + secrets.token_urlsafe(24)


def digest(secret: str) -> str:
    """A fast hash is enough for tokens, which are 192 random bits."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()


def bearer(request: web.Request) -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_local(request: web.Request, settings: Settings) -> bool:
    """Whether a program on this machine asks: not a web page, by any name of ours, and not through a proxy."""
    if not is_loopback(settings.host) or any(name in request.headers for name in _PROXY_HEADERS):
        return False
    urls = ["//" + request.headers.get("Host", "localhost"), *request.headers.getall("Origin", [])]
    try:
        return all(is_loopback(urlsplit(url).hostname or "") for url in urls)
    except ValueError:
        return False


def is_invited(request: web.Request, settings: Settings) -> bool:
    if not settings.invitation:
        return False
    return hmac.compare_digest(digest(bearer(request)), digest(settings.invitation))


def may_register(request: web.Request, settings: Settings) -> bool:
    if settings.open_registration:
        return True
    return is_invited(request, settings) if settings.invitation else is_local(request, settings)
