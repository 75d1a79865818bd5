"""Where each of many values was first seen."""

from collections.abc import Collection
from dataclasses import dataclass, field

from claw_core.supervision.provenance.index import FingerprintIndex
from claw_core.supervision.state.rows import Rows


@dataclass(slots=True)
class Origins:
    _origins: Rows = field(default_factory=Rows)
    _index: FingerprintIndex = field(default_factory=FingerprintIndex)

    def add(self, fingerprints: Collection[str], origin: str) -> None:
        if fingerprints:
            self._index.add(fingerprints, self._origins.add(origin))

    def get(self, fingerprint: str) -> str | None:
        number = self._index.first(fingerprint)
        return None if number is None else str(self._origins[number])

    def __contains__(self, fingerprint: str) -> bool:
        return fingerprint in self._index
