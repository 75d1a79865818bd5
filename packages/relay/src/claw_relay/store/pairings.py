"""What a store keeps about the relays that this one is paired with."""

from abc import ABC, abstractmethod

from msgspec import Struct


class Pairing(Struct, frozen=True):
    #: The other relay's name, and this one's.
    name: str
    own_name: str
    url: str = ""
    #: The certificates to trust, in PEM. If empty, the system's are trusted.
    authorities: str = ""
    #: What this relay proves itself with, and the digest of what the other does.
    sending_key: str = ""
    receiving_digest: str = ""
    #: An ended pairing is kept until its waiting mail has gone back to the senders.
    is_ended: bool = False

    def __repr__(self) -> str:
        return f"Pairing({self.name!r})"


def outbox_of(relay: str) -> str:
    """The mailbox in which messages wait for a relay. No agent can have this id."""
    return f"@{relay}"


class PairingStore(ABC):
    @abstractmethod
    async def all(self) -> dict[str, Pairing]:
        """By name, with the ended ones."""

    @abstractmethod
    async def save(self, pairing: Pairing) -> None:
        """In the same commit, its outbox starts to take mail, or stops if the pairing is ended."""

    @abstractmethod
    async def remove_if_finished(self, name: str) -> bool:
        """True if the pairing was ended and had no mail left."""

    @abstractmethod
    async def waiting(self, name: str) -> int:
        """How many messages are in its outbox."""
