"""Getting a user's consent by links, and what the application is told of the access that they gave."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from claw_core.auth.polling import PollPace
from claw_core.errors import StoreError
from claw_core.outcome import ConsentLink
from claw_core.providers.base import ConsentOffer, ConsentState, Provider
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation, Sleep
from claw_core.serialization import digest
from claw_core.store import DAY, Store, note_holding

# Composio ends an unfinished attempt after ten minutes. A link is not handed out in its last one.
_LINK_LIFE = 9 * 60.0
_LONGEST_POLL = 20.0
_KEPT_FOR = 365 * DAY
# A link's ten minutes, ten more at the verifier, and room to spare.
_STARTED_LIFE = 3_600.0

logger = logging.getLogger("claw")


@contextmanager
def _best_effort() -> Iterator[None]:
    """Without the store a user gets a new link in place of the old one, which harms nobody."""
    try:
        yield
    except StoreError as error:
        logger.warning("%s", error)


@dataclass(frozen=True, slots=True)
class StartedConsent:
    """What a verifier needs to know of a link, as the vendor tells it little."""

    id: str
    toolkit: str
    return_url: str | None
    made: float


class Consents:
    """One user's consents at one provider. The links that it makes lead back to `return_url`."""

    def __init__(self, store: Store, provider: Provider, user_id: str, return_url: str | None = None) -> None:
        self._store = store
        self._provider = provider
        self.user_id = user_id
        self.return_url = return_url
        self._group = f"consent:{digest(provider.api.identity, user_id)}"

    def _get(self, key: str) -> Any:
        with _best_effort():
            return self._store.get(self._group, key)

    def _all(self, prefix: str) -> dict[str, Any]:
        with _best_effort():
            return {
                key: value for key, value in self._store.items(self._group).items() if key.startswith(prefix)
            }
        return {}

    def _put(self, key: str, value: object, ttl: float = _KEPT_FOR) -> None:
        note_holding(self._store, self.user_id, self._group, None, _KEPT_FOR)
        self._store.put(self._group, key, value, ttl)

    def account(self, toolkit: str) -> str | None:
        """The account that the user chose, else that of their latest consent: an older one may be revoked."""
        pinned = self._get(f"account:{toolkit}") if self._provider.picks_account else None
        return str(pinned["id"]) if pinned else None

    def choose_account(self, toolkit: str, account: str) -> None:
        self._put(f"account:{toolkit}", {"id": account, "chosen": True})

    def has_chosen(self, toolkit: str) -> bool:
        return bool((self._get(f"account:{toolkit}") or {}).get("chosen"))

    def forget_account(self, toolkit: str) -> None:
        with _best_effort():
            self._store.delete(self._group, f"account:{toolkit}")

    def connected(self) -> tuple[float, list[str]]:
        """When the vendor was last asked, and the toolkits that were connected then."""
        known = self._get("connected") or {"at": 0, "toolkits": []}
        return known["at"], known["toolkits"]

    def remember_connected(self, toolkits: list[str], at: float | None = None) -> None:
        with _best_effort():
            self._put("connected", {"at": time.time() if at is None else at, "toolkits": toolkits})

    def forget_connected(self) -> None:
        self.remember_connected(self.connected()[1], at=0)

    def links(self, toolkit: str, offers: Sequence[ConsentOffer]) -> Operation[list[ConsentLink]]:
        """A link for each offer. None at all if the vendor says that the user has consented."""
        links: list[ConsentLink] = []
        for offer in offers:
            try:
                link = yield from self.link(toolkit, offer)
            except VendorError as error:
                if not links:
                    raise
                logger.warning("There is no link for %s. %s", offer.covers, error)
                continue
            if link is None:
                break
            links.append(link)
        return links

    def link(self, toolkit: str, offer: ConsentOffer, *, anew: bool = False) -> Operation[ConsentLink | None]:
        """None if the user has consented. With `anew`, a link that was used earlier does not show that."""
        prefix = f"link:{digest(offer.request)}"
        key = f"{prefix}:{digest(self.return_url)}" if self.return_url else prefix
        # A link that leads back elsewhere is never shown, but it may have made the account that the call needs.
        seeks_account = self._provider.picks_account and not anew
        reusable = None
        for earlier_key, earlier in self._all(prefix).items():
            if earlier_key != key and not seeks_account:
                continue
            state = yield from self._state(earlier["id"], 0)
            if state == "pending" and time.time() - earlier["made"] < _LINK_LIFE:
                if earlier_key == key:
                    reusable = ConsentLink(earlier["url"], offer.covers, earlier["id"])
                continue
            with _best_effort():
                self._store.delete(self._group, earlier_key)
                if state == "granted" and seeks_account and self._adopt_account(toolkit, earlier):
                    return None
        return reusable or (yield from self._new_link(toolkit, offer, key, anew=anew))

    def _adopt_account(self, toolkit: str, link: dict[str, Any]) -> bool:
        is_chosen = self.has_chosen(toolkit)
        # A link from before the user's choice was for another account.
        if is_chosen and link.get("replaces") != self.account(toolkit):
            return False
        self._put(f"account:{toolkit}", {"id": link["id"], "chosen": is_chosen})
        return True

    def _new_link(
        self, toolkit: str, offer: ConsentOffer, key: str, *, anew: bool
    ) -> Operation[ConsentLink | None]:
        offer = replace(offer, return_url=self.return_url)
        consent = yield from self._provider.start_consent(offer, self.user_id)
        if consent.state == "granted":
            return None
        if consent.state == "ended" or not consent.url:
            raise VendorError(self._provider.api.unreadable())
        link = {
            "id": consent.id,
            "url": consent.url,
            "made": time.time(),
            "replaces": None if anew else self.account(toolkit),
        }
        started = StartedConsent(consent.id, toolkit, self.return_url, time.time())
        with _best_effort():
            self._put(f"started:{digest(consent.id)}", asdict(started), _STARTED_LIFE)
            if not self._store.add(self._group, key, link, 30 * DAY):
                link = self._store.get(self._group, key) or link  # Parallel calls all show the first link.
        return ConsentLink(str(link["url"]), offer.covers, str(link["id"]))

    def started(self) -> list[StartedConsent]:
        """The links of the last hour, whatever became of them."""
        return [StartedConsent(**fields) for fields in self._all("started:").values()]

    def wait(self, links: Sequence[ConsentLink], seconds: float) -> Operation[ConsentState]:
        """Until one of the links is used, declined or expired, or the time is up."""
        state = yield from self.poll(links, seconds)
        if state != "pending":
            self.forget_connected()
        return state

    def poll(self, links: Sequence[ConsentLink], seconds: float) -> Operation[ConsentState]:
        """Ask the vendor about the links until one is no longer pending, or the time is up."""
        began = time.monotonic()
        deadline = began + seconds
        with PollPace(self._provider.api.identity, len(links)) as pace:
            while True:
                started = time.monotonic()
                for link in links:
                    # With two links, neither may be held open while the other is clicked.
                    hold = 0 if len(links) > 1 else min(deadline - started, _LONGEST_POLL)
                    with suppress(VendorError):  # The vendor may be back before the person is.
                        state = yield from self._state(link.consent_id, hold)
                        if state != "pending":
                            return state
                if time.monotonic() >= deadline:
                    return "pending"
                next_round = min(started + pace.interval(started - began), deadline)
                yield Sleep(max(next_round - time.monotonic(), 0))

    def _state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        try:
            return (yield from self._provider.consent_state(consent_id, hold))
        except VendorError as error:
            if error.problem.transient:
                raise
            if error.problem.status in (401, 403):
                logger.warning("A consent link counts as ended, since its state cannot be read. %s", error)
            return "ended"


@dataclass(frozen=True, slots=True)
class Connection:
    """An account that a user has connected at a vendor.

    Attributes:
        id: The id to pass to `Auth.revoke` or `Auth.use`.
        vendor: The vendor that holds it: "Arcade", "Composio", or "Mcp" for an MCP server.
        name: The name of the toolkit, or at Arcade of the OAuth provider.
        status: The vendor's status in lower case. It is "active" while the connection works.
        toolkits: The allowed toolkits that it serves.
        is_chosen: Whether the user's calls name this account.
        alias: The account's alias at Composio, or an empty string.
    """

    id: str
    vendor: str
    name: str
    status: str
    toolkits: tuple[str, ...]
    is_chosen: bool = False
    alias: str = ""


@dataclass(frozen=True, slots=True)
class Access:
    """Whether a user can call one tool now.

    Attributes:
        tool: The vendor's name for the tool.
        has_consent: Whether the user has given the consent that the tool needs.
        missing_secrets: The secrets that the tool needs and the vendor's project lacks. No consent supplies
            them.
    """

    tool: str
    has_consent: bool
    missing_secrets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Login:
    """An attempt to get a user's consent. Pass it to `Auth.wait` to learn how it ends.

    Attributes:
        state: It is "granted", "pending", or "ended" if the user declined or the link expired.
        link: The link that the user must open, while the state is "pending".
        user_id: The user who is asked.
        toolkit: The toolkit that the consent is for.
        provider: The provider that gave the link.
    """

    state: Literal["granted", "pending", "ended"]
    link: ConsentLink | None
    user_id: str
    toolkit: str
    provider: Provider = field(repr=False)
