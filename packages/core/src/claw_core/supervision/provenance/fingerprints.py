"""The fingerprints that a session stores in place of the words and values of a result."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from claw_core.language.morphology import stem
from claw_core.language.tokenizer import lower_words

#: Opens the fingerprint of a stem. Change it with the stemmer. The first stemmer's fingerprints have no version.
_STEM_VERSION = "s2"
#: Longer words are mostly ids, which do not come again.
_LONGEST_CACHED = 15


def fingerprint(value: str) -> str:
    """What a session keeps in place of a value from a result."""
    return blake2b(value.encode(errors="replace"), digest_size=8).hexdigest()


def stem_fingerprints(words: Iterable[str]) -> list[str]:
    """Fingerprints by which a word of the user's is matched with any form of it in a result."""
    return [
        _cached_stem_fingerprint(word) if len(word) <= _LONGEST_CACHED else _stem_fingerprint(word)
        for word in words
    ]


def _stem_fingerprint(word: str) -> str:
    return _STEM_VERSION + fingerprint(stem(word))


_cached_stem_fingerprint = lru_cache(maxsize=16_384)(_stem_fingerprint)


def are_outdated(fingerprints: Iterable[str]) -> bool:
    """Whether stored fingerprints come from another stemmer. A failure to match them then proves nothing."""
    return not all(stored.startswith(_STEM_VERSION) for stored in fingerprints)


def shingles(text: str) -> list[str]:
    """Each run of three words."""
    parts = lower_words(text)
    return list(map(" ".join, zip(parts, parts[1:], parts[2:], strict=False)))
