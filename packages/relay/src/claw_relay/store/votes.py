"""What every store keeps for voting. It knows no rule of the vote: it only makes a change atomic."""

from abc import ABC, abstractmethod
from typing import NamedTuple


class Head(NamedTuple):
    """The document's latest version, which is 0 at first, and the voters that the operator has fixed."""

    version: int
    voters: tuple[str, ...]


class Notice(NamedTuple):
    """A message from the relay for these agents' mailboxes. It leaves no receipt and no history."""

    id: str
    ts: int
    to: list[str]
    body: bytes


class Version(NamedTuple):
    #: Its entry in the history, as JSON.
    entry: bytes
    text: str


class Change(NamedTuple):
    """A proposal's next record, with all that must be committed together with it."""

    id: str
    #: How often the record had been written when it was read, so 0 for a new proposal.
    revision: int
    record: bytes
    #: If given, the document must still have this head.
    head: Head | None = None
    #: If given, this list must have fewer members than this number.
    quota: tuple[str, int] | None = None
    #: The lists that the proposal joins, each with the time by which it is sorted there.
    joins: tuple[tuple[str, int], ...] = ()
    leaves: tuple[str, ...] = ()
    notice: Notice | None = None
    version: Version | None = None


class VoteStore(ABC):
    @abstractmethod
    async def commit(self, change: Change) -> list[str] | None:
        """Give the agents whose mailboxes took the notice: all but those that are full or revoked.

        If the revision, the head or the quota is not as the change expects, write nothing and give None.
        """

    @abstractmethod
    async def load(self, proposal_id: str) -> tuple[int, bytes] | None:
        """The revision and the record."""

    @abstractmethod
    async def listed(self, name: str, until: int = 2**53) -> list[str]:
        """The ids in a list up to a time, earliest first."""

    @abstractmethod
    async def forget(self, name: str, ids: list[str]) -> None:
        """Delete proposals that are in this list alone."""

    @abstractmethod
    async def active(self, agents: list[str]) -> list[str]:
        """Those of the agents that are registered and not revoked, in the same order."""

    @abstractmethod
    async def head(self) -> Head: ...

    @abstractmethod
    async def fix_voters(self, voters: list[str]) -> None:
        """With none, each edit names its own."""

    @abstractmethod
    async def text(self, version: int) -> str:
        """Of a version from 1 to the latest."""

    @abstractmethod
    async def entries(self, first: int, last: int) -> list[bytes]:
        """The history of these versions, oldest first."""
