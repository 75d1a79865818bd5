"""What every store does. Any method may raise StoreError, and each write is committed when it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from claw_relay.cluster import Cluster
from claw_relay.settings import RelayError
from claw_relay.store.pairings import PairingStore
from claw_relay.store.votes import VoteStore

DATA_VERSION = 2
#: Starts the id in a receipt that records a final refusal. See `Store.put`.
REFUSED = "!"


class StoreError(RelayError):
    """The store is failing. What was asked of it may or may not have happened."""


def check_version(found: object) -> None:
    """Refuse data that this release can neither read nor migrate."""
    if str(found) not in ("1", str(DATA_VERSION)):
        raise RelayError(
            f"The store holds relay data {found}, and this claw-relay reads {DATA_VERSION}. Upgrade claw-relay."
        )


class DirectMessage(NamedTuple):
    """A direct message whose sender wants it acknowledged."""

    client_id: str
    id: str
    ts: int
    to: list[str]
    ref: str | None
    body: bytes


class Receipt(NamedTuple):
    outcome: Literal["accepted", "repeated", "unknown_recipient", "mailbox_full"]
    id: str
    stored: bool
    # If accepted, those who get only a live copy. If refused, the one who is the reason.
    agents: list[str]


class Store(ABC):
    """A `budget` is in bytes: the message that uses it up is the last one returned."""

    def cluster(self) -> Cluster:
        return Cluster()

    @abstractmethod
    def votes(self) -> VoteStore: ...

    @abstractmethod
    def pairings(self) -> PairingStore: ...

    @abstractmethod
    async def register(self, agent: str, token_digest: str) -> bool:
        """False if the id is taken, or ever was."""

    @abstractmethod
    async def authenticate(self, token_digest: str) -> str | None: ...

    @abstractmethod
    async def revoke(self, agent: str) -> bool:
        """False if there is no such agent."""

    @abstractmethod
    async def revoked(self) -> set[str]: ...

    @abstractmethod
    async def registered(self) -> list[str]:
        """In the order of registration."""

    @abstractmethod
    async def use_mailbox(self, agent: str) -> None:
        """From now on, store this agent's messages even while it is online."""

    @abstractmethod
    async def put(self, sender: str, messages: Sequence[DirectMessage], online: set[str]) -> list[Receipt]:
        """In order, and in one transaction.

        If the sender is a paired relay, `@name`, a refusal is final: a repeat gets REFUSED and the outcome as its id.
        Otherwise a batch that is sent again could deliver a refused message after those that followed it.
        """

    @abstractmethod
    async def waiting(self, agent: str, after: int, limit: int, budget: int) -> list[tuple[int, str, bytes]]:
        """The position, id and body of the oldest messages beyond a position."""

    @abstractmethod
    async def acknowledge(self, agent: str, ids: list[str]) -> None: ...

    @abstractmethod
    async def gone(self, agent: str, ids: list[str]) -> list[str]:
        """Those of `ids` that are not in the mailbox."""

    @abstractmethod
    async def with_mail(self) -> set[str]: ...

    @abstractmethod
    async def replies(self, agent: str, refs: list[str], budget: int) -> list[bytes]:
        """Oldest first."""

    @abstractmethod
    async def history(self, agent: str, limit: int, since: int, budget: int) -> list[bytes]:
        """Newest first."""

    @abstractmethod
    async def prune(self, before: int) -> None:
        """Forget older history and receipts. Waiting messages are never pruned.

        The receipts of a paired relay's last batch stay too. It sends that batch again when a partition ends,
        however long the partition has lasted.
        """

    @abstractmethod
    async def aclose(self) -> None: ...
