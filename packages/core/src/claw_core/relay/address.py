"""Which relay, and with which token."""

import httpx

from claw_core.config import places
from claw_core.config.credentials import checked_key
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.providers.http import is_loopback, is_private_channel

_LOCAL_RELAY = "ws://127.0.0.1:8080/arc"
_SCHEMES = {"ws": "http", "wss": "https"}


def relay_url(given: str | None) -> httpx.URL:
    text = (given or Settings().get("relay.url") or _LOCAL_RELAY).strip()
    # No message repeats the address: a token in it would be shown.
    try:
        url = httpx.URL(text if "://" in text else f"wss://{text}")
    except httpx.InvalidURL:
        raise ClawError("The relay's address is not a URL. It should read wss://HOST/arc.") from None
    if not 0 <= (url.port or 0) <= 65_535:
        raise ClawError("The port in the relay's address must be between 1 and 65535.")
    scheme = "ws" if "://" not in text and is_loopback(url) else url.scheme.replace("http", "ws")
    url = url.copy_with(scheme=scheme, path="/arc" if url.path == "/" else url.path)
    if scheme not in _SCHEMES or not is_private_channel(over_http(url)):
        raise ClawError(
            "The relay's address must start with wss://. A token goes over plain ws:// only to loopback."
        )
    if url.userinfo or url.query or url.fragment:
        raise ClawError("The relay's address must hold no token, query or fragment. Set ARC_TOKEN.")
    return url


def over_http(url: httpx.URL) -> httpx.URL:
    return url.copy_with(scheme=_SCHEMES[url.scheme])


def relay_token(given: str | None, url: httpx.URL, settings: Settings | None = None) -> str:
    if given is None:
        settings = settings or Settings()
        found = settings.find("relay.token")
        is_saved = found.source == str(places.credentials_file())
        if is_saved and url != (own := relay_url(settings.saved("relay").get("url", _LOCAL_RELAY))):
            raise ClawError(
                f"The saved token is for {own}, and goes to no other relay. Register there, or set ARC_TOKEN."
            )
        given = found.value
    if not (given and given.strip()):
        raise ClawError("There is no token for the relay. Run `claw relay register`, or set ARC_TOKEN.")
    return checked_key(given, "The relay's token")
