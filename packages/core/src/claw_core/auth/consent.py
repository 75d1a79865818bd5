"""Getting a user's consent: handing out links, and noticing when one has been used."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from claw_core.errors import StoreError
from claw_core.outcome import ConsentLink
from claw_core.providers.base import ConsentOffer, ConsentState, Provider
from claw_core.providers.problem import VendorError
from claw_core.steps import Flow
from claw_core.store import DAY, Store
from claw_core.tool import digest

# Composio ends an unfinished attempt after ten minutes. A link is not handed out in its last one.
_LINK_LIFE = 9 * 60.0
_MEMORY = 365 * DAY

logger = logging.getLogger("claw")


@contextmanager
def _at_best() -> Iterator[None]:
    """Without the store a user gets a new link in place of the old one, which harms nobody."""
    try:
        yield
    except StoreError as error:
        logger.warning("%s", error)


class Consents:
    """One user's consents at one provider."""

    def __init__(self, store: Store, provider: Provider, user_id: str) -> None:
        self._store = store
        self._provider = provider
        self._user_id = user_id
        self._group = f"consent:{digest(provider.api.identity, user_id)}"

    def account(self, toolkit: str) -> str | None:
        """The account of the latest consent. An older one may be revoked and still look active."""
        if self._provider.picks_account:
            with _at_best():
                return self._store.get(self._group, f"account:{toolkit}")  # type: ignore[no-any-return]
        return None

    def forget_account(self, toolkit: str) -> None:
        with _at_best():
            self._store.delete(self._group, f"account:{toolkit}")

    def links(self, toolkit: str, offers: Sequence[ConsentOffer]) -> Flow[list[ConsentLink]]:
        """A link for each offer. None at all if the vendor says that the user has consented."""
        links: list[ConsentLink] = []
        for offer in offers:
            try:
                url = yield from self._link(toolkit, offer)
            except VendorError as error:
                if not links:
                    raise
                logger.warning("There is no link for %s. %s", offer.covers, error)
                continue
            if url is None:
                break
            links.append(ConsentLink(url, offer.covers))
        return links

    def _link(self, toolkit: str, offer: ConsentOffer) -> Flow[str | None]:
        key = f"link:{digest(offer.request)}"
        earlier = None
        with _at_best():
            earlier = self._store.get(self._group, key)
        if earlier:
            state = yield from self._state(earlier["id"])
            if state == "pending" and time.time() - earlier["made"] < _LINK_LIFE:
                return str(earlier["url"])
            with _at_best():
                self._store.delete(self._group, key)
                if state == "granted" and self._provider.picks_account:
                    self._store.put(self._group, f"account:{toolkit}", earlier["id"], _MEMORY)
                    return None
        consent = yield from self._provider.start_consent(offer, self._user_id)
        if consent.state == "granted":
            return None
        if consent.state == "ended" or not consent.url:
            raise VendorError(self._provider.api.unreadable())
        link = {"id": consent.id, "url": consent.url, "made": time.time()}
        with _at_best():
            if not self._store.add(self._group, key, link, 30 * DAY):
                link = self._store.get(self._group, key) or link  # Parallel calls all show the first link.
        return str(link["url"])

    def _state(self, consent_id: str) -> Flow[ConsentState]:
        try:
            return (yield from self._provider.consent_state(consent_id))
        except VendorError as error:
            if error.problem.transient:
                raise
            return "ended"
