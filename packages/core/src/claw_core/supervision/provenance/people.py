"""Which of the addresses that were seen belongs to a name."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from claw_core.supervision.intent import Name
from claw_core.supervision.provenance.fingerprints import fingerprint
from claw_core.supervision.provenance.index import FingerprintIndex


def _fingerprint_map() -> FingerprintIndex:
    """Its numbers are fingerprints too."""
    return FingerprintIndex(number_bytes=8)


@dataclass(slots=True)
class People:
    _name_words: FingerprintIndex = field(default_factory=_fingerprint_map)
    _by_name_word: FingerprintIndex = field(default_factory=_fingerprint_map)

    def add(self, address: str, name_words: list[str]) -> None:
        known = self._name_words.numbers(address)
        for word in name_words:
            if int(word, 16) not in known:
                self._name_words.add([address], int(word, 16))
                self._by_name_word.add([word], int(address, 16))

    def matches(self, names: Iterable[Name], address: str) -> list[set[str]]:
        """For each of the names that fits the address, all the addresses that it fits."""
        own = self._name_words.numbers(address)
        # A long session has many names, and few of them share a word with the address.
        near = (name for name in names if any(int(fingerprint(word), 16) in own for word in _leads(name)))
        groups = map(self._addresses_of, near) if own else ()
        return [group for group in groups if address in group]

    def _addresses_of(self, name: Name) -> set[str]:
        first, *joined = map(self._with_word, _leads(name))
        if len(name) == 1:
            return first
        # For Ada King: ada.king@, aking@, adaking@, and ada@ where no other surname goes with it.
        alone = (address for address in first if len(self._name_words.numbers(address)) == 1)
        return (first & self._with_word(name[1])).union(*joined, alone)

    def _with_word(self, word: str) -> set[str]:
        return {f"{address:016x}" for address in self._by_name_word.numbers(fingerprint(word))}


def _leads(name: Name) -> list[str]:
    """An address that fits the name has one of these words."""
    return [name[0], name[0][0] + name[1], name[0] + name[1]] if len(name) > 1 else [name[0]]
