"""Consent links, which both vendors hand out."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from .stamps import new_id

CONSENT_PATH = "/consent/"
LINK_LIFETIME_SECONDS = 600


class LinkState(StrEnum):
    PENDING = "pending"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"


@dataclass
class Link:
    vendor: str
    user_id: str
    toolkit: str
    scopes: list[str]
    on_allow: Callable[[], None]
    token: str = field(default_factory=lambda: new_id("lk"))
    deadline: float = field(default_factory=lambda: time.monotonic() + LINK_LIFETIME_SECONDS)
    outcome: LinkState | None = None

    @property
    def state(self) -> LinkState:
        return self.outcome or (LinkState.PENDING if time.monotonic() < self.deadline else LinkState.EXPIRED)

    def url(self, origin: str) -> str:
        return f"{origin}{CONSENT_PATH}{self.token}"


class Links:
    """Every method expects the caller to hold the lock."""

    def __init__(self, lock: threading.RLock) -> None:
        self._by_token: dict[str, Link] = {}
        self._settled = threading.Condition(lock)
        self._may_wait = True

    def open(
        self, vendor: str, user_id: str, toolkit: str, scopes: Iterable[str], on_allow: Callable[[], None]
    ) -> Link:
        link = Link(vendor, user_id, toolkit, sorted(set(scopes)), on_allow)
        self._by_token[link.token] = link
        return link

    def find(self, url: str) -> Link | None:
        return self._by_token.get(url.rpartition(CONSENT_PATH)[2])

    def settle(self, link: Link, outcome: LinkState) -> None:
        """Give a pending link its outcome. Any other link stays as it is."""
        if link.state is LinkState.PENDING:
            link.outcome = outcome
            if outcome is LinkState.ALLOWED:
                link.on_allow()
            self._settled.notify_all()

    def wait_for(self, link: Link, seconds: float) -> None:
        self._settled.wait_for(lambda: link.state is not LinkState.PENDING or not self._may_wait, seconds)

    def allow_waiting(self, allowed: bool) -> None:
        self._may_wait = allowed
        self._settled.notify_all()
