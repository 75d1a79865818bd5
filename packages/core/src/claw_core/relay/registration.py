"""Getting an id and a token from a relay."""

from dataclasses import dataclass, field

import httpx

from claw_core.config import credentials
from claw_core.config.places import environment
from claw_core.errors import ClawError
from claw_core.providers.http import Connections, Exchange, NoReply
from claw_core.providers.problem import quote
from claw_core.relay.address import over_http, relay_url
from claw_core.relay.message import RelayError, checked_agent_id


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
        raise RelayError(
            f"No answer from {relay}: {reply.cause}. Is `claw-relay serve` running?", "unreachable"
        )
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
