"""A list for the many records that a session keeps and seldom reads."""

import json
from dataclasses import dataclass, field
from typing import Any

from claw_core.store.base import encode

_OFFSET_BYTES = 5


@dataclass(slots=True)
class Rows:
    """JSON values that are only ever added. As text they take about a tenth of the room of Python's objects."""

    _text: bytearray = field(default_factory=bytearray)
    #: Where each row ends.
    _ends: bytearray = field(default_factory=bytearray)

    def __len__(self) -> int:
        return len(self._ends) // _OFFSET_BYTES

    def __getitem__(self, number: int) -> Any:
        if not 0 <= number < len(self):
            raise IndexError(number)
        start = self._end_of(number - 1) if number else 0
        return json.loads(self._text[start : self._end_of(number)].decode())

    def add(self, row: Any) -> int:
        """Add a row, and give its number."""
        self._text += encode(row).encode()
        self._ends += len(self._text).to_bytes(_OFFSET_BYTES)
        return len(self) - 1

    def _end_of(self, number: int) -> int:
        return int.from_bytes(self._ends[number * _OFFSET_BYTES : (number + 1) * _OFFSET_BYTES])
