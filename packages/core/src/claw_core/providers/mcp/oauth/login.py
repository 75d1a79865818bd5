"""The two halves of a login: making the link, and taking the browser's return. Both block."""

import base64
import hashlib
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import httpx

from claw_core.providers.base import Confirmation, Consent, ConsentState
from claw_core.providers.mcp.address import HttpAddress
from claw_core.providers.mcp.oauth.encryption import Undecryptable
from claw_core.providers.mcp.oauth.http import GuardedHttp, OAuthError
from claw_core.providers.mcp.oauth.options import OAuthOptions
from claw_core.providers.mcp.oauth.records import OAuthRecords, PendingLogin, Tokens
from claw_core.providers.mcp.oauth.token_endpoint import TokenEndpoint
from claw_core.providers.mcp.sdk import require_sdk
from claw_core.serialization import digest

#: A link is shown for up to nine minutes, and the person then needs time to sign in.
_LOGIN_SECONDS = 20 * 60.0
_LONGEST_CODE = 4_000

#: What an issuer adds to the redirect URL, and claw reads.
CALLBACK_PARAMETERS = ("state", "code", "iss", "error")


def login_id_of(state: object) -> str:
    """The id may be shown and stored, since the state cannot be told from it."""
    return digest(state)


class OAuthLogins:
    def __init__(
        self,
        server: str,
        address: HttpAddress,
        options: OAuthOptions,
        records: OAuthRecords,
        http: GuardedHttp,
    ) -> None:
        self._server, self._address, self._options = server, address, options
        self._records, self._http = records, http
        self._token_endpoint = TokenEndpoint(server, options, http)

    def start(self, user_id: str, redirect_url: str, further_scopes: Sequence[str]) -> Consent:
        self._records.require_key()
        require_sdk()
        from claw_core.providers.mcp.oauth.discovery import discover
        from claw_core.providers.mcp.oauth.registration import find_client

        found = discover(self._server, self._address, self._options, self._http)
        found = replace(found, scopes=tuple(dict.fromkeys([*found.scopes, *further_scopes])))
        client = find_client(self._server, found, redirect_url, self._options, self._records, self._http)
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
        login = PendingLogin(
            client=client,
            owner=self._records.owner(user_id),
            made=time.time(),
            redirect_url=redirect_url,
            scopes=list(found.scopes),
            sends_issuer=bool(found.metadata.authorization_response_iss_parameter_supported),
            verifier=verifier,
        )
        self._records.save_login(user_id, login_id_of(state), login)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": client.id,
            "redirect_uri": redirect_url,
            "state": state,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": client.resource,
        }
        if found.scopes:
            query["scope"] = " ".join(found.scopes)
        if "offline_access" in found.scopes:
            query["prompt"] = "consent"  # OpenID Connect gives no refresh token without it.
        link = httpx.URL(str(found.metadata.authorization_endpoint)).copy_merge_params(query)
        return Consent(login_id_of(state), "pending", str(link))

    def state(self, login_id: str) -> ConsentState:
        login = self._records.login(login_id)
        if login is None:
            return "ended"
        with suppress(Undecryptable):
            tokens = self._records.tokens(login.owner)
            # By this link, whatever the workers' clocks say, or by another since this one was made.
            if tokens and (tokens.login_id == login_id or tokens.granted_at >= login.made):
                return "granted"
        return "pending" if login.stage in ("open", "finishing") and not _has_expired(login) else "ended"

    def finish(self, query: Mapping[str, str], user_id: str) -> Confirmation:
        """`user_id` is whoever is known to be at the browser."""
        login_id = login_id_of(query.get("state"))
        login = self._records.login(login_id)
        if login is None or _has_expired(login):
            return Confirmation("ended")
        if login.owner != self._records.owner(user_id):
            # The code is for this person's account, so the link's owner must never be able to use it.
            self._records.advance_login(login_id, "open", "ended")
            return Confirmation("wrong_user")
        if not self._records.advance_login(login_id, "open", "finishing"):
            return Confirmation("ended")
        is_granted = False
        try:
            is_granted = self._redeem(login_id, login, query, user_id)
        finally:
            self._records.advance_login(login_id, "finishing", "granted" if is_granted else "ended")
        return Confirmation("granted" if is_granted else "ended", login_id)

    def _redeem(self, login_id: str, login: PendingLogin, query: Mapping[str, str], user_id: str) -> bool:
        """False if the user declined, or has been forgotten meanwhile."""
        if (login.sends_issuer or "iss" in query) and query.get("iss") != login.client.issuer:
            raise OAuthError(f"The browser did not come back from the issuer that {self._server} uses.")
        if query.get("error") == "access_denied":
            return False
        code = query.get("code")
        if "error" in query or not (
            isinstance(code, str) and code.isascii() and 0 < len(code) <= _LONGEST_CODE
        ):
            raise OAuthError(
                f"{self._server} refused the login ({str(query.get('error', 'no code'))[:40]!r})."
            )
        try:
            fields = self._token_endpoint.request(
                login.client,
                grant_type="authorization_code",
                code=code,
                redirect_uri=login.redirect_url,
                code_verifier=login.verifier,
            )
        except OAuthError as error:
            if error.problem.code == "invalid_client":
                self._records.drop_client(login.client)
            raise
        tokens = replace(Tokens(login.client, login_id, time.time(), login.scopes), **fields)
        self._records.save_tokens(user_id, tokens)
        # `forget` may have run while the issuer answered. It has then erased the login, and found no tokens.
        if self._records.login(login_id) is None:
            self._records.erase_tokens(login.owner)
            self._token_endpoint.revoke(tokens)
            return False
        return True


def _has_expired(login: PendingLogin) -> bool:
    return time.time() - login.made > _LOGIN_SECONDS
