"""Which of the addresses that were seen belongs to a name."""

from collections import defaultdict
from collections.abc import Iterable

from claw_core.supervision.intent import Name
from claw_core.supervision.provenance.fingerprints import fingerprint


class People:
    def __init__(self) -> None:
        self._name_words: dict[str, set[str]] = defaultdict(set)
        self._by_name_word: dict[str, set[str]] = defaultdict(set)

    def add(self, address: str, name_words: list[str]) -> None:
        self._name_words[address].update(name_words)
        for word in name_words:
            self._by_name_word[word].add(address)

    def matches(self, names: Iterable[Name], address: str) -> list[set[str]]:
        """For each of the names that fits the address, all the addresses that it fits."""
        groups = map(self._addresses_of, names) if self._name_words.get(address) else ()
        return [group for group in groups if address in group]

    def _addresses_of(self, name: Name) -> set[str]:
        first, *rest = map(self._with_word, name)
        if not rest:
            return first
        # For Ada King: ada.king@, aking@, adaking@, and ada@ where no other surname goes with it.
        joined = map(self._with_word, (name[0][0] + name[1], name[0] + name[1]))
        alone = (address for address in first if len(self._name_words[address]) == 1)
        return (first & rest[0]).union(*joined, alone)

    def _with_word(self, word: str) -> set[str]:
        return self._by_name_word.get(fingerprint(word), set())
