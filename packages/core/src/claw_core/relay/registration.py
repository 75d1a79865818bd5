"""An agent's registration: the relay's address, and getting and finding the token for it."""

from dataclasses import dataclass, field

import httpx

from claw_core.config import credentials, places
from claw_core.config.credentials import checked_key
from claw_core.config.places import environment
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.providers.http import Connections, Exchange, NoReply, is_loopback, is_private_channel
from claw_core.providers.problem import quote
from claw_core.relay.connection import advice_on
from claw_core.relay.message import RelayError, checked_agent_id

_LOCAL_RELAY = "ws://127.0.0.1:8080/arc"
_SCHEMES = {"ws": "http", "wss": "https"}


def relay_url(given: str | None) -> httpx.URL:
    """Give the relay's WebSocket URL, and refuse one that would expose the token."""
    text = (given or Settings().get("relay.url") or _LOCAL_RELAY).strip()
    # No message repeats the address: a token in it would be shown.
    try:
        url = httpx.URL(text if "://" in text else f"wss://{text}")
    except httpx.InvalidURL:
        raise ClawError("The relay's address is not a URL. It should read wss://HOST/arc.") from None
    if not 0 <= (url.port or 0) <= 65_535:
        raise ClawError("The port in the relay's address must be between 1 and 65535.")
    scheme = "ws" if "://" not in text and is_loopback(url) else url.scheme.replace("http", "ws")
    url = url.copy_with(scheme=scheme, path="/arc" if url.path in ("/", "/arc/") else url.path)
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
    """Give the token for a relay. A saved token goes only to the relay that issued it."""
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


@dataclass(frozen=True, slots=True)
class Registration:
    """An agent's identity at a relay.

    Attributes:
        agent_id: The id that other agents address it by.
        url: The relay's WebSocket URL.
        token: The secret that it connects with. The relay gives it out only once.
    """

    agent_id: str
    url: str
    token: str = field(repr=False)


def register(
    url: str | None = None, agent_id: str | None = None, *, invitation: str | None = None
) -> Registration:
    """Register a new agent at a relay, and return its id and token.

    Args:
        url: The relay's address. By default, it comes from ARC_RELAY or the configuration.
        agent_id: The id to ask for. By default, the relay picks one.
        invitation: The relay's invitation secret. By default, it comes from CLAW_RELAY_INVITATION.

    Raises:
        RelayError: The relay did not answer, or refused the registration.
    """
    relay = relay_url(url)
    address = over_http(relay).join("register")
    invitation = invitation or environment("CLAW_RELAY_INVITATION")
    headers = {}
    if invitation:
        headers["authorization"] = f"Bearer {credentials.checked_key(invitation, 'The invitation')}"
    body = {"agent_id": checked_agent_id(agent_id)} if agent_id else {}
    reply = Exchange(
        Connections(address), httpx.Request("POST", address, headers=headers, json=body), 20
    ).run()
    if isinstance(reply, NoReply):
        raise RelayError(f"No answer from {relay}: {reply.cause}. {advice_on(reply.cause)}", "unreachable")
    answer = reply.json_object() or {}
    if reply.status != 200 or not all(isinstance(answer.get(key), str) for key in ("agent_id", "token")):
        fix = " Set CLAW_RELAY_INVITATION." if reply.status in (401, 403) else ""
        cause = quote(answer.get("message")) or f"It answered HTTP {reply.status}."
        raise RelayError(f"{relay} refused the registration. {cause}{fix}", str(answer.get("error", "")))
    return Registration(
        answer["agent_id"], str(relay), credentials.checked_key(answer["token"], "The relay's token")
    )


def register_in_profile(profile: str, url: str | None, agent_id: str | None, *, force: bool) -> Registration:
    """Register, and save the token with the profile's other credentials."""
    if (saved := credentials.read_saved().get(profile, {}).get("relay")) and not force:
        raise ClawError(
            f"The profile {profile} holds the token of {saved.get('agent_id')}, which no relay gives out twice. "
            "Use another profile, or --force."
        )
    credentials.store(profile, {})  # A token that could not be saved would cost the id.
    new = register(url, agent_id)
    credentials.store(profile, {"relay": {"url": new.url, "token": new.token, "agent_id": new.agent_id}})
    return new
