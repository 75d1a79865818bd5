"""Becoming a client of an issuer: by a registered id, by a metadata document, or by registering. It blocks."""

import time
from dataclasses import replace

import httpx
from mcp.client.auth.utils import should_use_client_metadata_url
from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata

from claw_core.providers.http import is_loopback
from claw_core.providers.mcp.oauth.discovery import Discovery
from claw_core.providers.mcp.oauth.http import GuardedHttp, OAuthError, is_transient
from claw_core.providers.mcp.oauth.options import OAuthOptions
from claw_core.providers.mcp.oauth.records import OAuthClient, OAuthRecords
from claw_core.providers.mcp.oauth.token_endpoint import error_in
from claw_core.serialization import digest
from claw_core.store import DAY

#: An issuer that has dropped a client tells only the browser, so new logins do not rely on one for long.
_REUSED_FOR = DAY
_AUTH_METHODS = ("none", "client_secret_basic", "client_secret_post")


def find_client(
    server: str,
    found: Discovery,
    redirect_url: str,
    options: OAuthOptions,
    records: OAuthRecords,
    http: GuardedHttp,
) -> OAuthClient:
    metadata = found.metadata
    revocation = str(metadata.revocation_endpoint) if metadata.revocation_endpoint else None
    public = OAuthClient(
        str(metadata.issuer), str(metadata.token_endpoint), revocation, found.resource, "", "none"
    )
    if options.client_id:
        method = _auth_method(found, _AUTH_METHODS[1:]) if options.client_secret() else "none"
        return replace(public, id=options.client_id, auth_method=method)
    if options.client_metadata_url and should_use_client_metadata_url(metadata, options.client_metadata_url):
        return replace(public, id=options.client_metadata_url)
    if metadata.registration_endpoint is None:
        raise OAuthError(
            f"{server} does not let clients register themselves. Register one with the redirect URL "
            f"{redirect_url}, and give its client_id."
        )
    # With the endpoints in it, a registration's secret goes only where it came from.
    key = digest(public.issuer, public.token_endpoint, revocation, found.resource, redirect_url, found.scopes)
    if known := records.client(key):
        return known
    asked = _auth_method(found, _AUTH_METHODS)
    given = _register(server, found, redirect_url, asked, http)
    method = given.token_endpoint_auth_method or asked
    if method not in _AUTH_METHODS:
        raise OAuthError(f"{server} registered a client that must prove itself in a way that claw lacks.")
    client = replace(
        public, id=given.client_id, auth_method=method, secret=given.client_secret, registration=key
    )
    lasts = given.client_secret_expires_at - time.time() if given.client_secret_expires_at else float("inf")
    records.save_client(key, client, max(min(lasts / 2, _REUSED_FOR), 1))
    return client


def _auth_method(found: Discovery, preferred: tuple[str, ...]) -> str:
    offered = found.metadata.token_endpoint_auth_methods_supported or ()
    return next((method for method in preferred if method in offered), "client_secret_basic")


def _register(
    server: str, found: Discovery, redirect_url: str, auth_method: str, http: GuardedHttp
) -> OAuthClientInformationFull:
    request = OAuthClientMetadata.model_validate(
        {
            "client_name": "claw",
            "redirect_uris": [redirect_url],
            "token_endpoint_auth_method": auth_method,
            "application_type": "native" if is_loopback(httpx.URL(redirect_url)) else "web",
            "scope": " ".join(found.scopes) or None,
        }
    )
    endpoint = str(found.metadata.registration_endpoint)
    reply = http.send("POST", endpoint, json=request.model_dump(mode="json", exclude_none=True))
    if reply.status not in (200, 201):
        raise OAuthError(
            f"{server} refused to register claw as a client ({error_in(reply)}). If it admits only clients that "
            "it knows, register one and give its client_id.",
            transient=is_transient(reply.status),
        )
    try:
        return OAuthClientInformationFull.model_validate_json(reply.content)
    except ValueError:  # Its words would quote the secret.
        raise OAuthError(f"{server} answered the registration with something that cannot be read.") from None
