"""How an application presents itself to a server's authorization server."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from claw_core.config.credentials import checked_key
from claw_core.errors import ClawError
from claw_core.providers.base import names
from claw_core.providers.http import is_private_channel

#: The options of `Mcp` that mean nothing without `oauth`.
OAUTH_KEYS = ("redirect_url", "issuer", "client_id", "client_secret", "client_metadata_url", "scopes")


@dataclass(frozen=True, slots=True)
class OAuthOptions:
    redirect_url: str | None
    issuer: str | None
    client_id: str | None
    #: A closure keeps the secret out of vars(), pickles and debuggers' views.
    client_secret: Callable[[], str | None] = field(repr=False)
    client_metadata_url: str | None
    #: None leaves the choice to the server.
    scopes: tuple[str, ...] | None


def console_callback(console_url: str, name: str) -> str | None:
    """The console's callback for one server, unless a code would travel to it in clear.

    Each server has its own, so that one cannot have the code that another has issued sent to itself.
    """
    url = f"{console_url.strip().rstrip('/')}/connections/callback/{name}"
    return url if is_private_channel(httpx.URL(url)) else None


def with_console(options: OAuthOptions, name: str, console_url: str | None) -> OAuthOptions:
    """With no redirect URL of their own, the options get the console's."""
    if options.redirect_url or not console_url:
        return options
    return replace(options, redirect_url=console_callback(console_url, name))


def oauth_options(server: str, options: Mapping[str, Any]) -> OAuthOptions:
    texts = {key: _text(options[key], f"{key} of {server}") for key in OAUTH_KEYS if key != "scopes"}
    for key in ("redirect_url", "issuer", "client_metadata_url"):
        _check_url(texts[key], f"{key} of {server}")
    secret = texts["client_secret"]
    if secret and not (texts["client_id"] and texts["issuer"]):
        raise ClawError(
            f"The client_secret of {server} needs client_id, and the issuer at which that client is registered. "
            "Otherwise the server could choose who is sent the secret."
        )
    secret = secret and checked_key(secret, f"The client_secret of {server}")
    document = texts["client_metadata_url"]
    if document and (httpx.URL(document).scheme != "https" or httpx.URL(document).path == "/"):
        raise ClawError(f"The client_metadata_url of {server} must start with https:// and have a path.")
    scopes = None
    if options["scopes"] is not None:
        scopes = tuple(" ".join(names(options["scopes"], f"The scopes of {server}")).split())
    return OAuthOptions(
        texts["redirect_url"], texts["issuer"], texts["client_id"], lambda: secret, document, scopes
    )


def _text(value: object, what: str) -> str | None:
    if value is None:
        return None
    if not (isinstance(value, str) and value.strip()):
        raise ClawError(f"The {what} must be text that is not empty.")
    return value.strip()


def _check_url(text: str | None, what: str) -> None:
    if text is None:
        return
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise ClawError(f"The {what} is not a URL.") from None
    if not is_private_channel(url) or url.userinfo or url.fragment:
        raise ClawError(
            f"The {what} must start with https://, or http:// on loopback, and hold no password or fragment."
        )
