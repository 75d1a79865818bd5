"""Looking up fingerprints, of which a session has one or two for each word that it has read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

#: The hexadecimal digits at the end of a fingerprint. What comes before them is a version.
_DIGITS = 16


@dataclass(slots=True)
class FingerprintIndex:
    """Maps each fingerprint to a set of numbers, and forgets none.

    An entry is the end of the fingerprint and then the number: 6 to 16 bytes, where a dictionary of sets takes
    300. The fingerprint's first digits choose the bucket that is searched for it.
    """

    key_bytes: int = 8
    number_bytes: int = 3
    bucket_digits: int = 1
    _buckets: dict[str, bytearray] = field(default_factory=dict)

    def add(self, fingerprints: Iterable[str], number: int = 0) -> None:
        buckets, packed = self._buckets, number.to_bytes(self.number_bytes)
        name_end, key_start = self.bucket_digits - _DIGITS, -2 * self.key_bytes
        for fingerprint in set(fingerprints):
            name = fingerprint[-_DIGITS:name_end]
            if name not in buckets:
                buckets[name] = bytearray()
            buckets[name] += bytes.fromhex(fingerprint[key_start:]) + packed

    def numbers(self, fingerprint: str) -> set[int]:
        bucket = self._buckets.get(fingerprint[-_DIGITS : self.bucket_digits - _DIGITS], b"")
        key, width = bytes.fromhex(fingerprint[-2 * self.key_bytes :]), self.key_bytes + self.number_bytes
        found = set()
        at = bucket.find(key)
        while at >= 0:
            if at % width == 0:  # Otherwise the bytes only happen to stand across two entries.
                found.add(int.from_bytes(bucket[at + self.key_bytes : at + width]))
            at = bucket.find(key, at + 1)
        return found

    def numbers_of_any(self, fingerprints: Iterable[str]) -> set[int]:
        return set().union(*map(self.numbers, fingerprints))

    def first(self, fingerprint: str) -> int | None:
        return min(self.numbers(fingerprint), default=None)

    def __contains__(self, fingerprint: str) -> bool:
        return bool(self.numbers(fingerprint))

    def __bool__(self) -> bool:
        return bool(self._buckets)


def word_index() -> FingerprintIndex:
    """Keeps 36 bits of each. To forge a match gains nothing, as an attacker may write the word itself.

    An address or an id needs all 64.
    """
    return FingerprintIndex(key_bytes=4)


def fingerprint_set() -> FingerprintIndex:
    return FingerprintIndex(number_bytes=0)
