"""Asking an issuer for tokens, and revoking them. It blocks."""

import base64
import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from claw_core.providers.http import HttpReply
from claw_core.providers.mcp.oauth.http import GuardedHttp, OAuthError, is_transient
from claw_core.providers.mcp.oauth.options import OAuthOptions
from claw_core.providers.mcp.oauth.records import OAuthClient, Tokens

#: A token is refreshed this long before it expires, or half way if it lasts less than twice that.
_MARGIN = 60.0
_LONGEST_LIFE = 10**9
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")
_FITS_A_HEADER = re.compile(r"[!-~]{1,32000}")


def error_in(reply: HttpReply) -> str:
    """The error's code, or else the status. Its description is left out, as it may repeat a token."""
    code = str((reply.json_object() or {}).get("error", ""))
    return code if _ERROR_CODE.fullmatch(code) else f"HTTP {reply.status}"


class TokenEndpoint:
    def __init__(self, server: str, options: OAuthOptions, http: GuardedHttp) -> None:
        self._server, self._options, self._http = server, options, http

    def request(self, client: OAuthClient, **grant: str) -> dict[str, Any]:
        """Give the fields of `Tokens` that the issuer's answer sets."""
        from mcp.shared.auth import OAuthToken

        asked_at = time.time()
        reply = self._post(client, client.token_endpoint, {**grant, "resource": client.resource})
        # Some issuers send an error with status 200.
        if reply.status != 200 or (reply.json_object() or {}).get("error"):
            code = error_in(reply)
            raise OAuthError(
                f"{self._server} gave no token ({code}).", transient=is_transient(reply.status), code=code
            )
        token = None
        with suppress(ValueError):  # Its words would quote the tokens.
            token = OAuthToken.model_validate_json(reply.content)
        if token is None or not _FITS_A_HEADER.fullmatch(token.access_token):
            raise OAuthError(f"{self._server} gave an answer that holds no bearer token.")
        fields: dict[str, Any] = {"access_token": token.access_token, "refresh_at": None, "expires_at": None}
        if token.expires_in and 0 < token.expires_in < _LONGEST_LIFE:
            fields["expires_at"] = asked_at + token.expires_in
            fields["refresh_at"] = fields["expires_at"] - min(_MARGIN, token.expires_in / 2)
        # What the answer leaves out stays as it was.
        if token.refresh_token:
            fields["refresh_token"] = token.refresh_token
        if token.scope:
            fields["scopes"] = token.scope.split()
        return fields

    def revoke(self, tokens: Tokens) -> bool:
        """Whether the issuer has confirmed it (RFC 7009)."""
        held = {"refresh_token": tokens.refresh_token, "access_token": tokens.access_token}
        forms = [{"token": token, "token_type_hint": kind} for kind, token in held.items() if token]
        if not (tokens.client.revocation_endpoint and forms):
            return False
        replies = []
        with suppress(OAuthError):
            for form in forms:
                replies.append(self._post(tokens.client, tokens.client.revocation_endpoint, form))
        # The first is what keeps the grant alive. An issuer need not be able to revoke an access token.
        return bool(replies) and replies[0].status == 200

    def _post(self, client: OAuthClient, endpoint: str, form: dict[str, str]) -> HttpReply:
        secret = client.secret or self._configured_secret(client)
        named = {**form, "client_id": client.id}
        if not secret or client.auth_method == "none":
            return self._http.send("POST", endpoint, data=named)
        if client.auth_method == "client_secret_post":
            return self._http.send("POST", endpoint, data={**named, "client_secret": secret})
        pair = f"{quote(client.id, safe='')}:{quote(secret, safe='')}"
        headers = {"authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        reply = self._http.send("POST", endpoint, headers=headers, data=named)
        # Some issuers need client_id beside the header, and others take it for a second way to authenticate.
        if reply.status == 400 and error_in(reply) == "invalid_request":
            return self._http.send("POST", endpoint, headers=headers, data=form)
        return reply

    def _configured_secret(self, client: OAuthClient) -> str | None:
        options = self._options
        is_its_issuer = client.issuer.rstrip("/") == (options.issuer or "").rstrip("/")
        return options.client_secret() if is_its_issuer and client.id == options.client_id else None
