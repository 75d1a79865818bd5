"""Users' accounts at one server, in the terms of the provider interface: consent, grants, and calls with a token."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace

import httpx

from claw_core.errors import ClawError, StoreError
from claw_core.providers.base import AccessGrant, Confirmation, Consent, ConsentState
from claw_core.providers.mcp.address import HttpAddress
from claw_core.providers.mcp.endpoint import Answer
from claw_core.providers.mcp.oauth.encryption import Undecryptable
from claw_core.providers.mcp.oauth.guard import AddressGuard
from claw_core.providers.mcp.oauth.http import GuardedHttp, OAuthError
from claw_core.providers.mcp.oauth.login import OAuthLogins
from claw_core.providers.mcp.oauth.options import OAuthOptions
from claw_core.providers.mcp.oauth.records import OAuthRecords, Tokens
from claw_core.providers.mcp.oauth.refresh import TokenRefresher, has_expired
from claw_core.providers.mcp.oauth.token_endpoint import TokenEndpoint
from claw_core.providers.problem import Fate, Problem
from claw_core.sans_io import Invoke, Operation

_GRANT_PREFIX = "mcp_"
_MOST_SCOPES = 100


class OAuthAccounts:
    """`name` is the server's own, and `server` is what messages call it."""

    def __init__(
        self, name: str, server: str, address: HttpAddress, options: OAuthOptions, records: OAuthRecords
    ) -> None:
        self.name, self.server, self.records = name, server, records
        self._redirect_url = options.redirect_url
        #: An application that has chosen the scopes wants no more than those.
        self._may_widen = options.scopes is None
        guard = AddressGuard(httpx.URL(address.url), httpx.URL(options.issuer) if options.issuer else None)
        http = GuardedHttp(server, guard)
        self._token_endpoint = TokenEndpoint(server, options, http)
        self._logins = OAuthLogins(server, address, options, records, http)
        self._refresher = TokenRefresher(server, records, self._token_endpoint)

    def with_token(
        self, user_id: str, tool: str | None, send: Callable[[Tokens], Operation[Answer]]
    ) -> Operation[Answer]:
        """Send a request with the user's token. One that is refused has not run, and gets a second try."""
        try:
            tokens = yield from self._refresher.current(user_id)
            if tokens is None:
                return self._lacks_consent()
            answer = yield from send(tokens)
            if _refusal(answer) == 401:
                newer = yield from self._refresher.replace(user_id, tokens)
                if newer:
                    tokens, answer = newer, (yield from send(newer))
        except OAuthError as error:
            return error.problem
        except (Undecryptable, StoreError) as error:
            return Problem(f"The user's token for {self.server} cannot be read. {error}", Fate.NOT_RUN)
        try:
            return self._learn_from(answer, user_id, tool or "", tokens)
        except (Undecryptable, StoreError):  # The call may have run, so its answer must get through.
            return answer

    def _learn_from(self, answer: Answer, user_id: str, tool: str, tokens: Tokens) -> Answer:
        if not isinstance(answer, Problem):
            if tokens.is_refused or tool in tokens.lacking:
                lacking = {other: scopes for other, scopes in tokens.lacking.items() if other != tool}
                self.records.update_tokens(user_id, tokens.login_id, is_refused=False, lacking=lacking)
            return answer
        if _refusal(answer) == 401:
            self.records.update_tokens(user_id, tokens.login_id, is_refused=True)
            return self._lacks_consent()
        if (
            _refusal(answer) == 403
            and self._may_widen
            and (scopes := _scopes_lacking(answer.challenge, tokens))
        ):
            self.records.update_tokens(user_id, tokens.login_id, lacking={**tokens.lacking, tool: scopes})
            return self._lacks_consent()
        return answer

    def _lacks_consent(self) -> Problem:
        return Problem(
            f"The user has not connected {self.server}.", Fate.NOT_RUN, lacks_consent=True, status=401
        )

    def _tokens(self, user_id: str) -> Tokens | None:
        try:
            return self.records.tokens(self.records.owner(user_id))
        except Undecryptable:
            return None

    def login_id(self, user_id: str) -> str:
        """The login that the user's tokens came from, or an empty string."""
        tokens = self._tokens(user_id)
        return tokens.login_id if tokens else ""

    def login_command(self, user_id: str) -> str:
        """It names the user, or else their account would be connected for the configured one."""
        return shlex.join(
            ["claw", "mcp", "login", self.name, "--user", user_id if user_id.isprintable() else "ID"]
        )

    def grant_id(self, user_id: str) -> str:
        return _GRANT_PREFIX + self.records.owner(user_id)

    def has_access(self, user_id: str, tool: str) -> Operation[bool]:
        yield from ()
        tokens = self._tokens(user_id)
        return tokens is not None and _is_active(tokens) and tool not in tokens.lacking

    def start_consent(self, user_id: str, callback_url: str | None) -> Operation[Consent]:
        """`callback_url` serves where no redirect URL is configured."""
        tokens = self._tokens(user_id)
        if tokens and _is_active(tokens) and not tokens.lacking:
            return Consent("", "granted")
        redirect_url = self._redirect_url or callback_url
        if redirect_url is None:
            raise ClawError(
                f"{self.server} has no redirect_url, so a browser would have nowhere to return to. "
                f"Set one, or run `{self.login_command(user_id)}`."
            )
        return (yield from self.start_login(user_id, redirect_url))

    def start_login(self, user_id: str, redirect_url: str) -> Operation[Consent]:
        """Make a link, whether or not the user is connected."""
        tokens, scopes = self._tokens(user_id), []
        if tokens and tokens.lacking:  # The new tokens replace the old, so they must cover those too.
            scopes = [*tokens.scopes, *(scope for lacking in tokens.lacking.values() for scope in lacking)]
        try:
            consent: Consent = yield Invoke(self._logins.start, user_id, redirect_url, scopes)
        except StoreError as error:
            raise OAuthError(str(error), transient=True) from None
        return consent

    def consent_state(self, consent_id: str) -> Operation[ConsentState]:
        yield from ()
        try:
            return self._logins.state(consent_id)
        except StoreError as error:  # The store may be back before the person is.
            raise OAuthError(str(error), transient=True) from None

    def finish_login(self, user_id: str, query: Mapping[str, str]) -> Operation[Confirmation]:
        confirmation: Confirmation = yield Invoke(self._logins.finish, query, user_id)
        return replace(confirmation, toolkit=self.name if confirmation.consent_id else None)

    def list_grants(self, user_id: str) -> Operation[list[AccessGrant]]:
        yield from ()
        try:
            tokens = self.records.tokens(self.records.owner(user_id))
        except Undecryptable:
            return [AccessGrant(self.grant_id(user_id), self.name, "unreadable")]
        if tokens is None:
            return []
        status = "active" if _is_active(tokens) else "expired"
        return [AccessGrant(self.grant_id(user_id), self.name, status, tuple(tokens.scopes))]

    def revoke(self, grant_id: str) -> Operation[bool]:
        at_issuer: bool = yield Invoke(self._revoke, grant_id.removeprefix(_GRANT_PREFIX))
        return at_issuer

    def revoke_all(self) -> list[bool]:
        """Disconnect every user. Gives, for each who had tokens, whether the issuer revoked them too."""
        at_issuer = []
        for owner in self.records.owners():
            if self.records.has_tokens(owner):
                at_issuer.append(self._revoke(owner))
            self.records.erase_owner(owner)
        return at_issuer

    def _revoke(self, owner: str) -> bool:
        try:
            tokens = self.records.tokens(owner)
        except Undecryptable:
            tokens = None
        self.records.erase_tokens(owner)  # First, so that an issuer that is down keeps nobody connected.
        return tokens is not None and self._token_endpoint.revoke(tokens)


def _refusal(answer: Answer) -> int | None:
    """The status with which a call was turned away. One that is refused half way must not be sent again."""
    return answer.status if isinstance(answer, Problem) and answer.fate is Fate.NOT_RUN else None


def _is_active(tokens: Tokens) -> bool:
    return not tokens.is_refused and (bool(tokens.refresh_token) or not has_expired(tokens))


def _scopes_lacking(challenge: str, tokens: Tokens) -> list[str]:
    from claw_core.providers.mcp.oauth.discovery import challenge_field

    if challenge_field(challenge, "error") != "insufficient_scope":
        return []
    asked = (challenge_field(challenge, "scope") or "").split()[:_MOST_SCOPES]
    return [scope for scope in asked if scope not in tokens.scopes]
