"""What claw needs from a store."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from claw_core.errors import StoreError
from claw_core.store.index import IndexQuery

FORMAT_VERSION = 2
DAY = 86_400.0
#: How long claims, approvals and tasks are kept, and so how late a run can be resumed.
KEPT_FOR = 30 * DAY
SWEEP_EVERY = 3600.0
#: How many expired entries one operation deletes. It is few, because others wait meanwhile.
SWEPT_AT_ONCE = 200

encode = json.JSONEncoder(separators=(",", ":"), default=str, skipkeys=True).encode


def decode(text: str | bytes | None, unusable: Callable[[str], StoreError]) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError:
        raise unusable("one of its entries is damaged") from None


@dataclass(frozen=True, slots=True)
class StoreRequest:
    """A call of one of the store's methods, for `Store.batch`."""

    method: str
    arguments: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict)

    def run_on(self, store: object) -> Any:
        return getattr(store, self.method)(*self.arguments, **self.options)


class Predecessor(NamedTuple):
    """The entry that new ones are to follow."""

    key: str
    #: A random string within its value, which tells it from a later entry under the same key.
    stamp: str


class Store(Protocol):
    """JSON values under a group and a key, each kept for `ttl` seconds.

    Every method is atomic across threads and processes, and raises `StoreError` when it fails.
    """

    @property
    def location(self) -> str | None:
        """Its file, or its URL without the password and the options. None if it is in memory."""

    def get(self, group: str, key: str) -> Any:
        """The value, or None."""

    def items(self, group: str) -> dict[str, Any]:
        """All the values of a group, by their keys."""

    def since(self, group: str, key: str, limit: int | None = None) -> list[Any]:
        """The values from this key on, in the order of their keys. With `limit`, only the first so many."""

    def last(self, group: str) -> Any:
        """The value under the greatest key, or None."""

    def page(self, group: str, query: IndexQuery) -> dict[str, Any]:
        """The values of an indexed group that match, by their keys, in the order of their times."""

    def prolong(self, group: str, ttl: float) -> None:
        """Keep all of a group for `ttl` seconds from now."""

    def clear(self, group: str) -> None:
        """Delete all of a group."""

    def put(self, group: str, key: str, value: Any, ttl: float) -> None:
        """Put the value, in place of any other."""

    def put_all(self, group: str, values: Mapping[str, Any], ttl: float) -> None:
        """Put each of the values, in place of any other."""

    def add(self, group: str, key: str, value: Any, ttl: float, *, synced: bool = False) -> bool:
        """Put the value unless there is one. With `synced`, it survives a power cut once this returns."""

    def add_all(
        self, group: str, values: Mapping[str, Any], ttl: float, after: Predecessor | None = None
    ) -> bool:
        """Put all the values, or none if any of their keys has one, or if the group no longer has `after`."""

    def swap(self, group: str, key: str, old: Any, new: Any, ttl: float) -> bool:
        """Put `new` only if the value is still `old`."""

    def delete(self, group: str, key: str) -> None:
        """Delete the value, if there is one."""

    def erase(self, group: str, key: str) -> None:
        """Delete a secret, expired or not, and leave no copy of it where the store can help that."""

    def batch(self, requests: Sequence[StoreRequest]) -> list[Any]:
        """Run the requests in order, in one round trip, and give their results.

        Each request is atomic, and the batch need not be. After a `StoreError`, any of them may have run.
        """
