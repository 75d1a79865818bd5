"""`toolbox.auth`: listing, making, choosing and revoking a user's connections."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from claw_core import sans_io
from claw_core.auth.consent import Access, Connection, Consents, Login
from claw_core.auth.identity import checked_user
from claw_core.auth.return_url import checked_return_url
from claw_core.auth.verification import Verification, verify_user
from claw_core.catalog.catalog import Catalog
from claw_core.catalog.entry import Entry
from claw_core.errors import ClawError
from claw_core.outcome import Denied, Failed
from claw_core.providers.base import Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation
from claw_core.store import Store
from claw_core.supervision.supervisor import Supervisor
from claw_core.text import squash
from claw_core.toolbox.consent_watch import answer_waits
from claw_core.toolbox.relisting import Relister, VersionWithdrawn
from claw_core.toolbox.users import Users

_CONNECTED_FRESH = 60.0

logger = logging.getLogger("claw")


class AuthOwner(Protocol):
    """What `Auth` needs of its toolbox."""

    users: Users
    relister: Relister
    return_url: str | None

    @property
    def providers(self) -> Sequence[Provider]: ...

    @property
    def supervisor(self) -> Supervisor: ...

    def catalog(self) -> Operation[Catalog]: ...


class Auth:
    """Lists, makes, chooses and revokes users' connections. You get it as `toolbox.auth`.

    Args:
        toolbox: The toolbox whose providers and users it works with.
    """

    def __init__(self, toolbox: AuthOwner) -> None:
        self._toolbox = toolbox

    def connections(self, *, user_id: str | None = None) -> list[Connection]:
        """List the accounts that a user has connected, at every provider.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return sans_io.run(self.list_connections(user_id))

    async def aconnections(self, *, user_id: str | None = None) -> list[Connection]:
        """Do the same as `connections`, without blocking the event loop.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self.list_connections(user_id))

    def status(self, tool: str, *, user_id: str | None = None) -> Access:
        """Say whether a user can call a tool now. This changes nothing.

        Args:
            tool: Either name of an allowed tool.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return sans_io.run(self._status(tool, user_id))

    async def astatus(self, tool: str, *, user_id: str | None = None) -> Access:
        """Do the same as `status`, without blocking the event loop.

        Args:
            tool: Either name of an allowed tool.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self._status(tool, user_id))

    def login(self, tool: str, *, user_id: str | None = None, return_url: str | None = None) -> Login:
        """Start consent for one tool, unless the user has given it.

        Args:
            tool: Either name of an allowed tool.
            user_id: The user, unless the toolbox or `acting_as` names one.
            return_url: Where the browser goes after consent. The default is the toolbox's.
        """
        return sans_io.run(self.login_to_tool(tool, user_id, return_url=return_url))

    async def alogin(self, tool: str, *, user_id: str | None = None, return_url: str | None = None) -> Login:
        """Do the same as `login`, without blocking the event loop.

        Args:
            tool: Either name of an allowed tool.
            user_id: The user, unless the toolbox or `acting_as` names one.
            return_url: Where the browser goes after consent. The default is the toolbox's.
        """
        return await sans_io.arun(self.login_to_tool(tool, user_id, return_url=return_url))

    def login_toolkit(
        self,
        toolkit: str,
        *,
        user_id: str | None = None,
        another: bool = False,
        return_url: str | None = None,
    ) -> Login:
        """Start consent for all the allowed tools of a toolkit, unless the user has given it.

        Args:
            toolkit: The name of a toolkit. If two providers have it, write it as "arcade:gmail".
            user_id: The user, unless the toolbox or `acting_as` names one.
            another: Whether to connect a further account. Only Composio keeps several.
            return_url: Where the browser goes after consent. The default is the toolbox's.
        """
        return sans_io.run(self.login_to_toolkit(toolkit, user_id, another=another, return_url=return_url))

    async def alogin_toolkit(
        self,
        toolkit: str,
        *,
        user_id: str | None = None,
        another: bool = False,
        return_url: str | None = None,
    ) -> Login:
        """Do the same as `login_toolkit`, without blocking the event loop.

        Args:
            toolkit: The name of a toolkit. If two providers have it, write it as "arcade:gmail".
            user_id: The user, unless the toolbox or `acting_as` names one.
            another: Whether to connect a further account. Only Composio keeps several.
            return_url: Where the browser goes after consent. The default is the toolbox's.
        """
        return await sans_io.arun(
            self.login_to_toolkit(toolkit, user_id, another=another, return_url=return_url)
        )

    def wait(self, login: Login, seconds: float = 600) -> Login:
        """Wait until the user has used or declined a login's link.

        Args:
            login: What `login` or `login_toolkit` returned.
            seconds: The longest time to wait.

        Returns:
            The login in its new state. It is still "pending" if the time ran out.
        """
        return sans_io.run(self._wait(login, seconds))

    async def await_login(self, login: Login, seconds: float = 600) -> Login:
        """Do the same as `wait`, without blocking the event loop.

        Args:
            login: What `login` or `login_toolkit` returned.
            seconds: The longest time to wait.
        """
        return await sans_io.arun(self._wait(login, seconds))

    def verify(self, query: Mapping[str, str], *, user_id: str, server: str | None = None) -> Verification:
        """Tell the vendor who is in the browser that it has sent to your verifier, and so finish their consent.

        Args:
            query: The request's query. Only Arcade's `flow_id` or Composio's `session_uri` is read. That is a
                secret, and works once.
            user_id: The user whom your own sign-in knows in this browser. Never take it from the query.
            server: The name of the MCP server whose `redirect_url` this is. The query is then that of OAuth.

        Raises:
            ClawError: The query is not from one of the toolbox's vendors, or the vendor cannot be reached.
        """
        return sans_io.run(self.verify_visitor(query, checked_user(user_id), server))

    async def averify(
        self, query: Mapping[str, str], *, user_id: str, server: str | None = None
    ) -> Verification:
        """Do the same as `verify`, without blocking the event loop.

        Args:
            query: The request's query.
            user_id: The user whom your own sign-in knows in this browser. Never take it from the query.
            server: The name of the MCP server whose `redirect_url` this is.
        """
        return await sans_io.arun(self.verify_visitor(query, checked_user(user_id), server))

    def revoke(self, connection_id: str, *, user_id: str | None = None) -> bool:
        """Remove one of a user's connections.

        Args:
            connection_id: The id of one of this user's connections.
            user_id: The user, unless the toolbox or `acting_as` names one.

        Returns:
            True if the grant was revoked at its service as well.
        """
        return sans_io.run(self.revoke_connection(connection_id, user_id))

    async def arevoke(self, connection_id: str, *, user_id: str | None = None) -> bool:
        """Do the same as `revoke`, without blocking the event loop.

        Args:
            connection_id: The id of one of this user's connections.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self.revoke_connection(connection_id, user_id))

    def use(self, connection_id: str, *, user_id: str | None = None) -> None:
        """Choose which of a user's accounts their calls to a toolkit go through.

        Args:
            connection_id: The id of one of this user's connections.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        sans_io.run(self._use(connection_id, user_id))

    async def ause(self, connection_id: str, *, user_id: str | None = None) -> None:
        """Do the same as `use`, without blocking the event loop.

        Args:
            connection_id: The id of one of this user's connections.
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        await sans_io.arun(self._use(connection_id, user_id))

    def notice_consent(self, *, user_id: str | None = None) -> list[str]:
        """Answer the paused calls for which a user has now given consent, and give their approvals' ids.

        Call it when the user comes back from a consent page. It asks the vendor, and takes nothing on trust.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return sans_io.run(self._notice_consent(user_id))

    async def anotice_consent(self, *, user_id: str | None = None) -> list[str]:
        """Do the same as `notice_consent`, without blocking the event loop.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        return await sans_io.arun(self._notice_consent(user_id))

    def _notice_consent(self, user_id: str | None) -> Operation[list[str]]:
        supervisor, user_id = self._toolbox.supervisor, self._toolbox.users.sole(user_id)
        if user_id is None:
            raise ClawError("notice_consent needs a user. Pass user_id=, or use acting_as().")
        waiting = [approval for approval in supervisor.pending(user_id) if approval.consent_toolkit]
        granted = []
        for tool in dict.fromkeys(approval.tool for approval in waiting):
            # The store may also hold the calls of another toolbox.
            is_own = not isinstance((yield from self._toolbox.catalog()).resolve(tool), Failed | Denied)
            if is_own and (yield from self._status(tool, user_id)).has_consent:
                granted += [approval.id for approval in waiting if approval.tool == tool]
        answer_waits(supervisor.approvals, granted, "granted")
        return granted

    # The operations behind them, which the discovery tools and chat commands share.

    def _consents(
        self,
        provider: Provider,
        user_id: str | None,
        store: Store | None = None,
        return_url: str | None = None,
    ) -> Consents:
        return Consents(
            store or self._toolbox.supervisor.store,
            provider,
            self._toolbox.users.required(provider, user_id),
            checked_return_url(return_url) or self._toolbox.return_url,
        )

    def verify_visitor(
        self, query: Mapping[str, str], user_id: str | None, server: str | None = None
    ) -> Operation[Verification]:
        """Give the operation behind `verify`, for claw's own use.

        Args:
            query: The request's query.
            user_id: The user who is signed in, or None for someone who may act as the toolbox's own user.
            server: The MCP server to whose redirect URL the browser has returned, or None for a vendor's verifier.
        """
        verification = yield from verify_user(
            self._toolbox.providers, query, lambda provider: self._consents(provider, user_id), server
        )
        if verification.state == "granted":
            yield from self.wake_paused_calls(user_id)
        return verification

    def wake_paused_calls(self, user_id: str | None) -> Operation[None]:
        """Do as `notice_consent` does, but only log a failure. This is for claw's own use.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        try:
            if self._toolbox.users.sole(user_id):
                yield from self._notice_consent(user_id)
        except ClawError as error:
            logger.warning("The calls that wait for this consent were not woken. %s", error)

    def list_connections(self, user_id: str | None, vendor: str | None = None) -> Operation[list[Connection]]:
        """Give the operation behind `connections`, for claw's own use.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
            vendor: The only vendor to look at, in lower case, or None for all.
        """
        found = []
        for provider in self._providers(user_id, vendor):
            found += yield from self._connections(provider, user_id)
        return found

    def _providers(self, user_id: str | None, vendor: str | None) -> list[Provider]:
        """Those at which there is a user. With none, all, so that the error names user_id."""
        providers = [p for p in self._toolbox.providers if vendor in (None, p.vendor.lower())]
        return [p for p in providers if self._toolbox.users.named(p, user_id)] or providers

    def _connections(
        self, provider: Provider, user_id: str | None, *, patient: bool = True
    ) -> Operation[list[Connection]]:
        consents = self._consents(provider, user_id)
        catalog = yield from self._toolbox.catalog()
        connections = []
        for grant in (yield from provider.list_grants(consents.user_id, patient=patient)):
            served = (
                e.definition.toolkit
                for e in catalog.connectable(provider)
                if provider.serves(grant, e.definition)
            )
            is_chosen = consents.account(grant.name) == grant.id
            connections.append(
                Connection(
                    grant.id,
                    provider.vendor,
                    grant.name,
                    grant.status,
                    tuple(dict.fromkeys(served)),
                    is_chosen,
                    grant.alias,
                )
            )
        consents.remember_connected([kit for c in connections if c.status == "active" for kit in c.toolkits])
        return connections

    def connected_toolkits(self, user_id: str | None) -> Operation[set[str]]:
        """Find the toolkits that a user has connected, for ranking search results.

        If the vendor gives no answer, the last known one is used.

        Args:
            user_id: The user, unless the toolbox or `acting_as` names one.
        """
        toolkits: set[str] = set()
        for provider in self._toolbox.providers:
            if self._toolbox.users.named(provider, user_id):
                consents = self._consents(provider, user_id)
                if consents.connected()[0] < time.time() - _CONNECTED_FRESH:
                    try:
                        yield from self._connections(provider, user_id, patient=False)
                    except VendorError:
                        consents.remember_connected(consents.connected()[1])
                toolkits.update(map(squash, consents.connected()[1]))
        return toolkits

    def _status(self, tool: str, user_id: str | None) -> Operation[Access]:
        entry = (yield from self._toolbox.catalog()).get(tool)[0]
        has_consent, missing = yield from entry.provider.access(
            entry.definition, self._toolbox.users.required(entry.provider, user_id)
        )
        return Access(entry.definition.provider_name, has_consent, tuple(missing))

    def login_to_tool(
        self, tool: str, user_id: str | None, store: Store | None = None, *, return_url: str | None = None
    ) -> Operation[Login]:
        """Give the operation behind `login`, for claw's own use.

        Args:
            tool: Either name of an allowed tool.
            user_id: The user, unless the toolbox or `acting_as` names one.
            store: Where to keep the link. The default is the supervisor's store.
            return_url: Where the browser goes after consent. The default is the toolbox's.
        """

        def login(catalog: Catalog) -> Operation[Login]:
            entry = catalog.get(tool)[0]
            consents = self._consents(entry.provider, user_id, store, return_url)
            return self._login(catalog, entry, consents, whole=False, another=False)

        return (yield from self._toolbox.relister.run(login, (yield from self._toolbox.catalog())))

    def login_to_toolkit(
        self,
        toolkit: str,
        user_id: str | None,
        *,
        another: bool = False,
        return_url: str | None = None,
        vendor: str | None = None,
        store: Store | None = None,
        callback_url: str | None = None,
    ) -> Operation[Login]:
        """Give the operation behind `login_toolkit`, for claw's own use.

        Args:
            toolkit: The name of a toolkit. If two providers have it, write it as "arcade:gmail".
            user_id: The user, unless the toolbox or `acting_as` names one.
            another: Whether to connect a further account. Only Composio keeps several.
            return_url: Where the browser goes after consent. The default is the toolbox's.
            vendor: The only vendor to look at, in lower case, or None for all.
            store: Where to keep the link. The default is the supervisor's store.
            callback_url: The redirect URL for an MCP server that has none.
        """
        catalog = yield from self._toolbox.catalog()
        named_vendor, _, toolkit = toolkit.rpartition(":")
        everything = [
            e
            for p in self._providers(user_id, squash(named_vendor) or vendor)
            for e in catalog.connectable(p)
        ]
        entries = [entry for entry in everything if entry.toolkit_key == squash(toolkit)]
        if not entries:
            names = ", ".join(sorted({entry.definition.toolkit for entry in everything})[:40])
            raise ClawError(
                f"No allowed tool belongs to a toolkit {toolkit[:60]!r}. The toolkits are: {names}."
            )
        if len(vendors := sorted({entry.provider.vendor.lower() for entry in entries})) > 1:
            choices = " or ".join(f"{name}:{toolkit}" for name in vendors)
            raise ClawError(f"More than one provider has {toolkit}. Say {choices}.")
        entry = next((entry for entry in entries if entry.definition.authorization is not None), entries[0])
        consents = self._consents(entry.provider, user_id, store, return_url)
        return (
            yield from self._login(
                catalog, entry, consents, whole=True, another=another, callback_url=callback_url
            )
        )

    def _login(
        self,
        catalog: Catalog,
        entry: Entry,
        consents: Consents,
        *,
        whole: bool,
        another: bool,
        callback_url: str | None = None,
    ) -> Operation[Login]:
        provider, tool = entry.provider, entry.definition
        granted = Login("granted", None, consents.user_id, tool.toolkit, provider)
        if another and not provider.picks_account:
            raise ClawError(
                f"{provider.label} keeps one account for each user and service. Revoke the old one first."
            )
        if tool.authorization is None:
            return granted
        # Composio would start a second account for a user who has one.
        if provider.picks_account and not another and (yield from provider.access(tool, consents.user_id))[0]:
            return granted
        offer = provider.consent_offers(tool, catalog.toolkit_of(entry))[-1 if whole else 0]
        try:
            link = yield from consents.link(
                tool.toolkit, replace(offer, callback_url=callback_url), anew=True
            )
        except VendorError as error:
            if error.problem.lacks_tool:
                raise VersionWithdrawn(error.problem, entry.name) from None
            raise
        return replace(granted, state="pending", link=link) if link else granted

    def _wait(self, login: Login, seconds: float) -> Operation[Login]:
        if login.state != "pending" or login.link is None:
            return login
        state = yield from self._consents(login.provider, login.user_id).wait([login.link], seconds)
        return login if state == "pending" else replace(login, state=state, link=None)

    def _owned(
        self, connection_id: str, user_id: str | None, vendor: str | None = None
    ) -> Operation[tuple[Provider, Connection]]:
        # The vendors' routes take an id and no user, so the check is claw's.
        for provider in self._providers(user_id, vendor):
            for connection in (yield from self._connections(provider, user_id)):
                if connection.id == connection_id.strip():
                    return provider, connection
        raise ClawError(f"This user has no connection {connection_id[:80]!r}.")

    def revoke_connection(
        self, connection_id: str, user_id: str | None, vendor: str | None = None
    ) -> Operation[bool]:
        """Give the operation behind `revoke`, for claw's own use.

        Args:
            connection_id: The id of one of this user's connections.
            user_id: The user, unless the toolbox or `acting_as` names one.
            vendor: The only vendor to look at, in lower case, or None for all.
        """
        provider, connection = yield from self._owned(connection_id, user_id, vendor)
        at_service = yield from provider.revoke(connection.id)
        consents = self._consents(provider, user_id)
        if connection.is_chosen:
            consents.forget_account(connection.name)
        consents.forget_connected()
        return at_service

    def _use(self, connection_id: str, user_id: str | None) -> Operation[None]:
        provider, connection = yield from self._owned(connection_id, user_id)
        if not provider.picks_account:
            raise ClawError(
                f"{provider.vendor} keeps one account for each user and service, so there is no choice."
            )
        if connection.status != "active":
            raise ClawError(f"The connection {connection.id} is {connection.status}. Choose an active one.")
        self._consents(provider, user_id).choose_account(connection.name, connection.id)
