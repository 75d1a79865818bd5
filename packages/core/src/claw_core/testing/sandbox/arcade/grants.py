"""Who has consented to what. A grant belongs to a user and a provider, which toolkits may share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..catalog import ServedTool
from ..consent import Link, Links, LinkState
from ..stamps import new_id


@dataclass
class Grant:
    user_id: str
    provider: str
    scopes: set[str] = field(default_factory=set)
    id: str = field(default_factory=lambda: new_id("ac"))
    connection_id: str = field(default_factory=lambda: new_id("uc"))
    token: str = field(default_factory=lambda: new_id("sandbox_provider_token"))


@dataclass
class Operation:
    """One request for consent."""

    provider: str
    link: Link
    id: str = field(default_factory=lambda: new_id("ar"))


class Grants:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._grants: dict[tuple[str, str], Grant] = {}
        self.flows: dict[str, Operation] = {}

    def all(self) -> list[Grant]:
        return list(self._grants.values())

    def with_id(self, grant_id: str) -> Grant | None:
        return next((grant for grant in self._grants.values() if grant.id == grant_id), None)

    def covering(self, user_id: str, provider: str, scopes: Iterable[str]) -> Grant | None:
        grant = self._grants.get((user_id, provider))
        return grant if grant and grant.scopes.issuperset(scopes) else None

    def ask(self, user_id: str, provider: str, toolkit: str, scopes: Iterable[str]) -> Operation:
        wanted = set(scopes)
        link = self._links.open(
            "Arcade", user_id, toolkit, wanted, lambda: self._add(user_id, provider, wanted)
        )
        flow = Operation(provider, link)
        self.flows[flow.id] = flow
        return flow

    def remove(self, user_id: str, provider: str) -> None:
        self._grants.pop((user_id, provider), None)

    def grant(self, user_id: str, tools: list[ServedTool]) -> None:
        for provider, scopes in _scopes_by_provider(tools).items():
            self._add(user_id, provider, scopes)
        for flow in self._flows_of(user_id):
            if self.covering(user_id, flow.provider, flow.link.scopes):
                self._links.settle(flow.link, LinkState.ALLOWED)

    def revoke(self, user_id: str, tools: list[ServedTool]) -> None:
        for provider in _scopes_by_provider(tools):
            self.remove(user_id, provider)

    def expire(self, user_id: str, tools: list[ServedTool]) -> None:
        self.revoke(user_id, tools)
        providers = _scopes_by_provider(tools)
        for flow in self._flows_of(user_id):
            if flow.provider in providers:
                self._links.settle(flow.link, LinkState.EXPIRED)

    def _add(self, user_id: str, provider: str, scopes: set[str]) -> None:
        self._grants.setdefault((user_id, provider), Grant(user_id, provider)).scopes |= scopes

    def _flows_of(self, user_id: str) -> list[Operation]:
        return [flow for flow in self.flows.values() if flow.link.user_id == user_id]


def _scopes_by_provider(tools: list[ServedTool]) -> dict[str, set[str]]:
    scopes: dict[str, set[str]] = {}
    for tool in tools:
        if tool.vendor == "arcade" and tool.provider:
            scopes.setdefault(tool.provider, set()).update(tool.scopes)
    return scopes
