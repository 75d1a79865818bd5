"""Finding out who signs a server's users in (RFC 9728, then RFC 8414). All of it blocks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx
import httpx2
from mcp.client.auth import utils
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed
from pydantic import BaseModel, ValidationError

from claw_core.providers.mcp.address import REPEAT_ELSEWHERE, HttpAddress
from claw_core.providers.mcp.oauth.http import GuardedHttp, OAuthError, is_transient, shown
from claw_core.providers.mcp.oauth.options import OAuthOptions

_Document = TypeVar("_Document", bound=BaseModel)

_PING = {"jsonrpc": "2.0", "id": 0, "method": "ping"}


@dataclass(frozen=True, slots=True)
class Discovery:
    metadata: OAuthMetadata
    #: The server's canonical URL, for which the tokens are made.
    resource: str
    scopes: tuple[str, ...]


def challenge_field(challenge: str, name: str) -> str | None:
    """One parameter of a WWW-Authenticate header."""
    response = httpx2.Response(401, headers={b"www-authenticate": challenge.encode()})
    return utils.extract_field_from_www_auth(response, name)


def discover(server: str, address: HttpAddress, options: OAuthOptions, http: GuardedHttp) -> Discovery:
    challenge = _challenge(address, http)
    resource = str(httpx.URL(address.url).copy_with(query=None))
    places = utils.build_protected_resource_metadata_discovery_urls(
        challenge_field(challenge, "resource_metadata"), resource
    )
    protected = _first_document(server, http, places, ProtectedResourceMetadata)
    if protected:
        # Otherwise a server could have users fetch it a token for another server.
        if not check_resource_allowed(resource, str(protected.resource)):
            raise OAuthError(f"{server} asks for tokens that are meant for another address than its own.")
        resource = str(protected.resource)
    issuer = _issuer(server, resource, protected, options.issuer)
    metadata = _metadata(server, http, issuer)
    scope = " ".join(options.scopes) if options.scopes is not None else challenge_field(challenge, "scope")
    # With no word from the server, the SDK would ask for every scope that the issuer has.
    if scope is not None or (protected and protected.scopes_supported):
        scope = utils.get_client_metadata_scopes(scope, protected, metadata, ["refresh_token"])
    return Discovery(metadata, resource, tuple((scope or "").split()))


def _challenge(address: HttpAddress, http: GuardedHttp) -> str:
    """The WWW-Authenticate header with which the server refuses a request that has no token."""
    headers = {**address.headers(), "accept": "application/json, text/event-stream"}
    reply = http.send("POST", address.url, headers=headers, json=_PING)
    if reply.status in REPEAT_ELSEWHERE:
        # Many servers add or remove a final slash so. The server's headers must go to no other origin.
        with suppress(httpx.InvalidURL):
            url = httpx.URL(address.url)
            target = url.join(reply.headers.get("location", ""))
            if (target.scheme, target.netloc) == (url.scheme, url.netloc):
                reply = http.send("POST", str(target), headers=headers, json=_PING)
    return str(reply.headers.get("www-authenticate", ""))


def _issuer(
    server: str, resource: str, protected: ProtectedResourceMetadata | None, named: str | None
) -> str:
    if protected is None:  # Before the protocol of June 2025, a server was its own issuer.
        return named or str(httpx.URL(resource).copy_with(raw_path=b"/")).rstrip("/")
    listed = [str(issuer) for issuer in protected.authorization_servers]
    fitting = [issuer for issuer in listed if named is None or utils.issuers_match(issuer, named)]
    if not fitting:
        raise OAuthError(
            f"{server} does not list {named} as an issuer, but one at {shown(httpx.URL(listed[0]))}. "
            "Check the option issuer."
        )
    return fitting[0]


def _metadata(server: str, http: GuardedHttp, issuer: str) -> OAuthMetadata:
    places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, issuer)
    metadata = _first_document(server, http, places, OAuthMetadata)
    where = shown(httpx.URL(issuer))
    if metadata is None:
        raise OAuthError(
            f"{server} does not say how to sign in: {where} has no OAuth metadata, and claw follows no redirect "
            "to any. If the server takes a key, give it a token in place of oauth."
        )
    if not utils.issuers_match(str(metadata.issuer), issuer):
        raise OAuthError(f"The OAuth metadata at {where}, which {server} names, is that of another issuer.")
    if "S256" not in (metadata.code_challenge_methods_supported or ()):
        raise OAuthError(
            f"{where} does not offer PKCE with S256, so signing in to {server} would not be safe."
        )
    # Before the user is asked, and not after they have agreed.
    for endpoint in (metadata.authorization_endpoint, metadata.token_endpoint):
        http.admit(str(endpoint))
    return metadata


def _first_document(
    server: str, http: GuardedHttp, places: Iterable[str], model: type[_Document]
) -> _Document | None:
    for place in dict.fromkeys(places):
        reply = http.send("GET", place)
        if is_transient(reply.status):
            raise OAuthError(f"The OAuth metadata of {server} gave HTTP {reply.status}.", transient=True)
        if reply.status == 200:
            try:
                return model.model_validate_json(reply.content)
            except ValidationError:
                continue  # Many sites answer any path with their home page.
    return None
