"""The options of `Mcp` that make a server tell its users apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from claw_core.errors import ClawError
from claw_core.providers.mcp.address import HttpAddress, StdioAddress
from claw_core.providers.mcp.oauth.options import OAUTH_KEYS, OAuthOptions, oauth_options
from claw_core.providers.mcp.user_headers import FindHeaders, header_finder
from claw_core.providers.mcp.user_sessions import MakeEndpoint, UserSessions


@dataclass(frozen=True, slots=True)
class PerUser:
    """What all the toolboxes that hold one such server share."""

    address: HttpAddress
    sessions: UserSessions
    oauth: OAuthOptions | None
    find_headers: FindHeaders | None = field(repr=False)
    list_as: str | None


def per_user(
    server: str, address: HttpAddress | StdioAddress, options: Mapping[str, Any], make_endpoint: MakeEndpoint
) -> PerUser | None:
    """None for a server that acts for all users alike."""
    has_oauth, user_headers, list_as = options["oauth"], options["user_headers"], options["list_as"]
    if not isinstance(has_oauth, bool):
        raise ClawError(f"The oauth of {server} must be True or False.")
    stray = [key for key in OAUTH_KEYS if options[key] is not None]
    if stray and not has_oauth:
        raise ClawError(f"{server} has {stray[0]}, which is for OAuth. Set oauth to true, or take it out.")
    if not has_oauth and user_headers is None:
        if list_as is not None:
            raise ClawError(f"{server} has list_as, which goes with oauth or user_headers.")
        return None
    if not isinstance(address, HttpAddress):
        raise ClawError(f"{server} is a command. Only a url takes oauth or user_headers.")
    if has_oauth and "authorization" in address.headers():
        raise ClawError(f"{server} takes oauth, or a token or an Authorization header: one only.")
    if not (list_as is None or (isinstance(list_as, str) and list_as.strip())):
        raise ClawError(f"The list_as of {server} must be a user's id, as text.")
    return PerUser(
        address,
        UserSessions(server, address, make_endpoint),
        oauth_options(server, options) if has_oauth else None,
        None if user_headers is None else header_finder(server, user_headers),
        list_as,
    )
