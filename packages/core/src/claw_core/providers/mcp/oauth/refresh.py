"""Keeping a user's access token fresh. One worker refreshes it, and the others wait for the result.

An issuer that rotates refresh tokens takes a second use of one for theft, and ends the whole grant.
"""

import logging
import time
from dataclasses import replace

from claw_core.providers.mcp.oauth.http import OAuthError
from claw_core.providers.mcp.oauth.records import OAuthRecords, Tokens
from claw_core.providers.mcp.oauth.token_endpoint import TokenEndpoint
from claw_core.sans_io import Invoke, Operation, Sleep

_POLL_EVERY = 0.05
_SLOWEST_POLL = 1.0
#: Longer than the lease of a worker that has died.
_LONGEST_WAIT = 45.0
_GRANT_HAS_ENDED = ("invalid_grant", "bad_refresh_token", "unauthorized_client", "unsupported_grant_type")

logger = logging.getLogger("claw")


def has_expired(tokens: Tokens) -> bool:
    return not tokens.access_token or (tokens.expires_at is not None and time.time() >= tokens.expires_at)


class TokenRefresher:
    def __init__(self, server: str, records: OAuthRecords, endpoint: TokenEndpoint) -> None:
        self._server, self._records, self._endpoint = server, records, endpoint

    def current(self, user_id: str) -> Operation[Tokens | None]:
        """Tokens that should work now, or None if the user must connect."""
        tokens = self._records.tokens(self._records.owner(user_id))
        if tokens and tokens.refresh_token and tokens.refresh_at and time.time() >= tokens.refresh_at:
            try:
                return (yield from self.replace(user_id, tokens))
            except OAuthError as error:
                if has_expired(tokens):
                    raise
                logger.warning("A token was not refreshed, and is used while it lasts. %s", error)
        return None if tokens is None or has_expired(tokens) else tokens

    def replace(self, user_id: str, stale: Tokens) -> Operation[Tokens | None]:
        """The tokens that follow these, or None if there are none to be had."""
        deadline, pause = time.monotonic() + _LONGEST_WAIT, _POLL_EVERY
        while time.monotonic() < deadline:
            # As one step on a thread, so that a cancelled call cannot lose a rotated token.
            is_settled, tokens = yield Invoke(self._try_refresh, user_id, stale)
            if is_settled:
                return tokens if tokens and tokens.access_token else None
            yield Sleep(pause)
            pause = min(2 * pause, _SLOWEST_POLL)
        raise OAuthError(f"Another worker is taking too long to refresh the token for {self._server}.")

    def _try_refresh(self, user_id: str, stale: Tokens) -> tuple[bool, Tokens | None]:
        owner = self._records.owner(user_id)
        with self._records.refresh_lease(owner) as is_held:
            tokens = self._records.tokens(owner)
            if tokens is None or (tokens.login_id, tokens.refreshes) != (stale.login_id, stale.refreshes):
                return True, tokens
            if not tokens.refresh_token:
                return True, None
            if not is_held:
                return False, None
            # Without a result, the user has been disconnected or has connected anew, which the next try reads.
            refreshed = self._refresh(user_id, tokens, tokens.refresh_token)
            return refreshed is not None, refreshed

    def _refresh(self, user_id: str, tokens: Tokens, refresh_token: str) -> Tokens | None:
        try:
            fields = self._endpoint.request(
                tokens.client, grant_type="refresh_token", refresh_token=refresh_token
            )
        except OAuthError as error:
            # A configured client that is refused has a wrong secret, which must not cost every user their grant.
            is_client_gone = error.problem.code == "invalid_client" and tokens.client.registration is not None
            if error.problem.transient or not (is_client_gone or error.problem.code in _GRANT_HAS_ENDED):
                raise
            if is_client_gone:
                self._records.drop_client(tokens.client)
            return self._records.update_tokens(user_id, tokens.login_id, access_token="", refresh_token=None)
        updated = self._records.update_tokens(
            user_id, tokens.login_id, refreshes=tokens.refreshes + 1, **fields
        )
        if updated is None and self._records.tokens(self._records.owner(user_id)) is None:
            # Whoever disconnected the user had the old ones.
            self._endpoint.revoke(replace(tokens, **fields))
        return updated
