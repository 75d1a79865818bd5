"""The bounded caches."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class LruCache(OrderedDict[K, V]):
    """A dictionary that drops the entry that was set longest ago, once it holds more than `max_size`.

    It takes no lock. To keep an entry that is in use, set it again.

    Args:
        max_size: The most entries that it holds.
    """

    def __init__(self, max_size: int) -> None:
        super().__init__()
        self.max_size = max_size

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self.max_size:
            self.popitem(last=False)


class SizedCache(Generic[K, V]):
    """Drops the entries that were put longest ago, once their sizes add up to more than `max_size`.

    The latest entry stays, however large it is. It takes no lock.
    """

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.size = 0
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        return self._entries[key][0] if key in self._entries else None

    def put(self, key: K, value: V, size: int) -> None:
        self.discard(key)
        self._entries[key] = value, size
        self.size += size
        while self.size > self.max_size and len(self._entries) > 1:
            self.discard(next(iter(self._entries)))

    def discard(self, key: K) -> None:
        if key in self._entries:
            self.size -= self._entries.pop(key)[1]
