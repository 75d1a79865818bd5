"""Auth configs, and the accounts that users connect under them."""

import itertools
from dataclasses import dataclass, field

from ..catalog import ServedTool, Shelf
from ..consent import Link, Links, LinkState
from ..stamps import new_id, timestamp

_STATUS_OF_LINK = {
    LinkState.PENDING: "INITIATED",
    LinkState.ALLOWED: "ACTIVE",
    LinkState.DENIED: "FAILED",
    LinkState.EXPIRED: "EXPIRED",
}


@dataclass
class AuthConfig:
    toolkit: str
    managed: bool
    name: str
    id: str = field(default_factory=lambda: new_id("ac"))
    created_at: str = field(default_factory=timestamp)


@dataclass
class Account:
    id: str
    config: AuthConfig
    link: Link
    alias: str | None
    created_at: str = field(default_factory=timestamp)
    connection_order: int = 0
    final_status: str | None = None
    revoked_at_provider: bool = False

    @property
    def status(self) -> str:
        return self.final_status or _STATUS_OF_LINK[self.link.state]


class Accounts:
    def __init__(self, shelf: Shelf, links: Links) -> None:
        self._shelf = shelf
        self._links = links
        self._connections = itertools.count(1)
        self._by_owner: dict[tuple[str, str], list[Account]] = {}
        self.by_id: dict[str, Account] = {}
        self.configs: dict[str, AuthConfig] = {}

    def add_config(self, toolkit: str, *, managed: bool, name: str | None = None) -> AuthConfig:
        config = AuthConfig(toolkit, managed, name or f"{toolkit} auth")
        self.configs[config.id] = config
        return config

    def initiate(self, user_id: str, config: AuthConfig, alias: str | None = None) -> Account:
        def connect() -> None:
            account.connection_order = next(self._connections)

        scopes = {scope for tool in self._shelf.of_toolkit(config.toolkit) for scope in tool.scopes}
        link = self._links.open("Composio", user_id, config.toolkit, scopes, connect)
        account = Account(new_id("ca"), config, link, alias)
        self.by_id[account.id] = account
        self._by_owner.setdefault((user_id, config.toolkit), []).append(account)
        return account

    def remove(self, account: Account) -> None:
        self._links.settle(account.link, LinkState.EXPIRED)
        del self.by_id[account.id]
        self._owned(account.link.user_id, account.config.toolkit).remove(account)

    def default(self, user_id: str, toolkit: str) -> Account | None:
        """The account for a call that names none: an active one if possible, and the last connected."""
        usable = [a for a in self._owned(user_id, toolkit) if a.status in ("ACTIVE", "EXPIRED")]
        return max(usable, key=lambda a: (a.status == "ACTIVE", a.connection_order), default=None)

    def grant(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                self._links.settle(account.link, LinkState.ALLOWED)
            current = self.default(user_id, toolkit)
            if current is None or current.status != "ACTIVE" or current.revoked_at_provider:
                self._links.settle(self.initiate(user_id, self._config_for(toolkit)).link, LinkState.ALLOWED)

    def revoke(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                if account.status == "ACTIVE":
                    account.revoked_at_provider = True

    def expire(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                self._links.settle(account.link, LinkState.EXPIRED)
                if account.status == "ACTIVE":
                    account.final_status = "EXPIRED"

    def _owned(self, user_id: str, toolkit: str) -> list[Account]:
        return self._by_owner.get((user_id, toolkit), [])

    def _config_for(self, toolkit: str) -> AuthConfig:
        existing = [config for config in self.configs.values() if config.toolkit == toolkit]
        return existing[-1] if existing else self.add_config(toolkit, managed=True)


def _toolkits(tools: list[ServedTool]) -> list[str]:
    return sorted({tool.toolkit for tool in tools if tool.vendor == "composio" and tool.provider})
