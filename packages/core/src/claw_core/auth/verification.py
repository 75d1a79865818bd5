"""Telling a vendor who is in the browser, so that a forwarded link connects nobody's account."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from claw_core.auth.consent import Consents, StartedConsent
from claw_core.errors import ClawError, NotFound
from claw_core.providers.base import Confirmation, Provider, Vendor
from claw_core.providers.kinds import is_mcp_with_oauth
from claw_core.providers.problem import VendorError
from claw_core.redaction import REDACTED
from claw_core.sans_io import Operation

_PLAUSIBLE_SECRET = re.compile(r"[!-~]{1,2000}")

logger = logging.getLogger("claw")


@dataclass(frozen=True, slots=True)
class Verification:
    """What a vendor said when it was told who had opened a consent link.

    Attributes:
        state: It is "granted" if the account is now connected, and "wrong_user" if the link was made for
            someone else. It is "ended" if the link is unknown, used or expired, and "pending" if Arcade
            accepted the user and has not finished yet.
        vendor: "Arcade", "Composio" or "Mcp".
        toolkit: The toolkit that the consent was for, if that is known.
        return_url: Where to send the browser: the link's own `return_url`, or else the toolbox's. It is always
            an address that your application gave, or None.
    """

    state: Literal["granted", "pending", "wrong_user", "ended"]
    vendor: str
    toolkit: str | None = None
    return_url: str | None = None


def verify_user(
    providers: Sequence[Provider],
    query: Mapping[str, str],
    consents_at: Callable[[Provider], Consents],
    server: str | None = None,
) -> Operation[Verification]:
    if not isinstance(query, Mapping):
        raise ClawError(f"verify takes the request's query as a mapping, not {type(query).__name__}.")
    if server is not None:
        return (yield from _finish_oauth(providers, server, query, consents_at))
    projects = {
        p.api.identity: p for p in providers if isinstance(p, Vendor) and p.verifier_parameter in query
    }
    if not projects:
        raise ClawError(
            "There is nothing to verify. Arcade sends flow_id and Composio sends session_uri, "
            "and the toolbox must have the vendor that sent it."
        )
    candidates = [(vendor, consents_at(vendor)) for vendor in projects.values()]
    # Composio spends the secret even for another project's key, so the project with the newest link goes first.
    candidates.sort(key=lambda pair: max((link.made for link in pair[1].started()), default=0), reverse=True)
    for vendor, consents in candidates:
        verification = yield from _verify_at(vendor, consents, query[vendor.verifier_parameter])
        if verification.state != "ended":
            break
    return verification


def _finish_oauth(
    providers: Sequence[Provider],
    server: str,
    query: Mapping[str, str],
    consents_at: Callable[[Provider], Consents],
) -> Operation[Verification]:
    name = str(server).strip().lower()
    provider = next((p for p in providers if is_mcp_with_oauth(p) and p.name == name), None)
    if provider is None:
        raise NotFound(f"The toolbox has no MCP server {name[:40]!r} with oauth.")
    consents = consents_at(provider)
    confirmation = yield from provider.accounts.finish_login(consents.user_id, query)
    return _verification(provider, consents, confirmation)


def _verify_at(vendor: Vendor, consents: Consents, secret: object) -> Operation[Verification]:
    if not isinstance(secret, str):
        raise ClawError(f"{vendor.verifier_parameter} must be text, not {type(secret).__name__}.")
    confirmation = Confirmation("ended")
    if _PLAUSIBLE_SECRET.fullmatch(secret):
        try:
            confirmation = yield from vendor.confirm_user(secret, consents.user_id)
        except VendorError as error:
            message = error.problem.message.replace(secret, REDACTED)
            raise VendorError(replace(error.problem, message=message)) from None
    return _verification(vendor, consents, confirmation)


def _verification(vendor: Provider, consents: Consents, confirmation: Confirmation) -> Verification:
    if confirmation.state == "wrong_user":
        logger.warning(
            "%r opened a link of %s that was made for another user.", consents.user_id, vendor.label
        )
    # A user who has declined at an MCP server still goes back to where their link leads.
    has_declined = is_mcp_with_oauth(vendor) and confirmation.consent_id is not None
    if confirmation.state in ("wrong_user", "ended") and not has_declined:
        return Verification(confirmation.state, vendor.vendor, return_url=consents.return_url)
    consents.forget_connected()
    link = _link_of(confirmation, consents.started())
    if link is None:
        return Verification(confirmation.state, vendor.vendor, confirmation.toolkit, consents.return_url)
    return Verification(
        confirmation.state, vendor.vendor, link.toolkit, link.return_url or consents.return_url
    )


def _link_of(confirmation: Confirmation, started: Sequence[StartedConsent]) -> StartedConsent | None:
    """Arcade may give a finished consent a new id. Its `next_uri` only picks among this user's own links."""
    by_id = [link for link in started if link.id == confirmation.consent_id]
    by_address = [link for link in started if link.return_url and link.return_url == confirmation.next_url]
    return max(by_id or by_address, key=lambda link: link.made, default=None)
