"""A server that tells its users apart, as one toolbox sees it.

Tokens are in the toolbox's store, and the tools are listed as the toolbox's user. So each toolbox has a provider of
its own for such a server, and those that were made from one `Mcp` share its sessions.
"""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from typing import Any

from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Done
from claw_core.providers.base import AccessGrant, Consent, ConsentOffer, ConsentState, Listing
from claw_core.providers.mcp import sdk
from claw_core.providers.mcp.address import checked_headers
from claw_core.providers.mcp.content import read_result
from claw_core.providers.mcp.endpoint import Answer
from claw_core.providers.mcp.oauth.accounts import OAuthAccounts
from claw_core.providers.mcp.oauth.options import OAuthOptions
from claw_core.providers.mcp.oauth.records import OAuthRecords, Tokens
from claw_core.providers.mcp.provider import Mcp, define, own_name
from claw_core.providers.mcp.user_options import PerUser
from claw_core.providers.mcp.user_sessions import SessionKey
from claw_core.providers.problem import Problem, VendorError, with_retries
from claw_core.sans_io import Invoke, Operation
from claw_core.serialization import digest
from claw_core.store import Store
from claw_core.tool import ToolDefinition

logger = logging.getLogger("claw")

_NEEDS_OAUTH = {"type": "oauth"}


class McpForUsers(Mcp):
    """Sends each user's calls in their own session, with their own headers.

    `fixed_user` gives the user of all the toolbox's calls, if it has one.
    """

    per_user: PerUser
    #: The disk's copy is filed by server, and one user's tools must not be shown as another's.
    caches_listings = False

    def __init__(self, server: Mcp, fixed_user: Callable[["McpForUsers"], str | None]) -> None:
        vars(self).update(vars(server))
        self.server = server  # Its sessions end when it is collected.
        self._fixed_user = fixed_user

    @property
    def listing_user(self) -> str | None:
        """Never just any user: a listing may hold their data, or descriptions that they wrote for others' models."""
        return self.per_user.list_as or self._fixed_user(self)

    def send(self, tool: str | None, arguments: dict[str, Any], user_id: str) -> Operation[Answer]:
        """Call a tool as a user, once. With no tool, list them all."""
        return self._send_as(user_id, tool, arguments, None)

    def _send_as(
        self, user_id: str, tool: str | None, arguments: dict[str, Any], tokens: Tokens | None
    ) -> Operation[Answer]:
        headers = {}
        if self.per_user.find_headers:
            found = yield Invoke(self.per_user.find_headers, user_id)
            headers = checked_headers(self.label, found)
            if not headers:  # The server would take the request for one of the application's own.
                raise ClawError(f"The user_headers of {self.label} gave no header for {user_id[:80]!r}.")
        key, version = SessionKey(user_id), 0
        if tokens:
            headers["authorization"] = f"Bearer {tokens.access_token}"
            key, version = SessionKey(user_id, tokens.login_id), tokens.refreshes
        return (yield from self.per_user.sessions.send(key, headers, version, tool, arguments))

    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        answer = yield from self.send(own_name(tool), arguments, user_id)
        return answer if isinstance(answer, Problem) else read_result(self.label, answer)

    def list_tools(self, toolkit: str | None) -> Operation[Listing]:
        user_id = self.listing_user
        answer = yield from self._listing_as(user_id)
        if isinstance(answer, Problem):
            if user_id is None and answer.status is not None:
                answer = replace(answer, message=f"{answer.message} If it needs a user, name one in list_as.")
            raise VendorError(answer)
        return Listing.read(answer["tools"], partial(define, self.name), "name")

    def _listing_as(self, user_id: str | None) -> Operation[Answer]:
        send = partial(self.send, None, {}, user_id) if user_id else partial(self.api.send, None, {})
        return with_retries(send, self.api.retries, repeatable=True)

    def tools_version(self) -> int:
        user_id = self.listing_user
        endpoints = self.per_user.sessions.endpoints_of(user_id) if user_id else [self.api]
        for endpoint in endpoints:
            endpoint.look_again_if_down()
        return sum(endpoint.tools_version for endpoint in endpoints)


class McpWithOAuth(McpForUsers):
    """Also sends each user's own token, and asks those who have none for consent."""

    def __init__(
        self,
        server: Mcp,
        fixed_user: Callable[[McpForUsers], str | None],
        options: OAuthOptions,
        store: Store,
        configured_key: Callable[[], str | None],
    ) -> None:
        super().__init__(server, fixed_user)
        address = self.per_user.address
        records = OAuthRecords(store, digest(self.name, address.url), configured_key)
        self.accounts = OAuthAccounts(self.name, self.label, address, options, records)
        self.consent_links = options.redirect_url is not None
        self.offer = ConsentOffer(f"your account at {self.name}", {"server": self.name})
        self._logins_noticed = 0
        #: While the tools were listed without the listing user's token, the login of theirs that did not work.
        self._awaits_login_after: str | None = None

    def send(self, tool: str | None, arguments: dict[str, Any], user_id: str) -> Operation[Answer]:
        answer = yield from self.accounts.with_token(
            user_id, tool, partial(self._send_as, user_id, tool, arguments)
        )
        if tool and isinstance(answer, Problem) and answer.lacks_consent and not self.consent_links:
            logger.warning(
                "%s has no redirect_url, so it can give %r no link. Set one, or run `%s`.",
                *(self.label, user_id, self.accounts.login_command(user_id)),
            )
        return answer

    def list_tools(self, toolkit: str | None) -> Operation[Listing]:
        self.accounts.records.require_key()
        user_id = self.listing_user
        answer = yield from (self._listing_of(user_id) if user_id else self._open_listing())
        if not isinstance(answer, Problem):
            self.login_stand_in = None
            return Listing.read(answer["tools"], self._define, "name")
        if not answer.lacks_consent:
            raise VendorError(answer)
        self.login_stand_in = self._define({"name": "login", "inputSchema": {}})
        if user_id:
            fix = f"Connect {user_id!r} in the console, or with `{self.accounts.login_command(user_id)}`"
        else:
            fix = "Name a user of your own in list_as, and connect that user"
        return Listing(
            broken=[f"all those of {self.label}, which lists them only to a connected user. {fix}"]
        )

    def _listing_of(self, user_id: str) -> Operation[Answer]:
        """With the user's token, else as the server last gave it to them, else as it gives it to anyone."""
        records, login_id = self.accounts.records, self.accounts.login_id(user_id)
        answer = yield from self._listing_as(user_id)
        self._awaits_login_after = login_id if isinstance(answer, Problem) else None
        if not isinstance(answer, Problem):
            records.save_listing(user_id, answer)
            return answer
        saved: Answer | None = records.listing(user_id)
        if saved is None and (answer.lacks_consent or not login_id):
            return (yield from self._open_listing())
        return saved or answer

    def _open_listing(self) -> Operation[Answer]:
        answer = yield from self._listing_as(None)
        if isinstance(answer, Problem) and answer.status in (401, 403):
            return replace(answer, lacks_consent=True)
        return answer

    def _define(self, item: dict[str, Any]) -> ToolDefinition:
        return replace(define(self.name, item), authorization=_NEEDS_OAUTH)

    def tools_version(self) -> int:
        user_id, failed = self.listing_user, self._awaits_login_after
        if user_id is None:
            return 0 if self.login_stand_in else super().tools_version()
        try:
            # The user may have connected through any worker, or in a terminal.
            if failed is not None and self.accounts.login_id(user_id) not in ("", failed):
                self._awaits_login_after = None
                self._logins_noticed += 1
        except StoreError as error:
            logger.warning("%s", error)
        return hash((self._logins_noticed, super().tools_version()))

    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        return (yield from self.accounts.has_access(user_id, own_name(tool))), []

    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[AccessGrant]]:
        return self.accounts.list_grants(user_id)

    def serves(self, grant: AccessGrant, tool: ToolDefinition) -> bool:
        return True

    def consent_offers(self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]) -> list[ConsentOffer]:
        return [self.offer]

    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]:
        return self.accounts.start_consent(user_id, offer.callback_url)

    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        return self.accounts.consent_state(consent_id)

    def revoke(self, grant_id: str) -> Operation[bool]:
        # The session goes first, while its token still lets claw tell the server so.
        closing = self.per_user.sessions.close(lambda user_id: self.accounts.grant_id(user_id) == grant_id)
        yield Invoke(wait, closing, sdk.CLOSING_SECONDS)
        return (yield from self.accounts.revoke(grant_id))
